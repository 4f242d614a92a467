# Teaches Argo CD to judge every kind of this group:
#   kubectl --namespace argocd patch configmap argocd-cm --patch-file health.yaml
data:
  resource.customizations: |
    "widerow.dev/*":
      health.lua: |
        local status = obj.status or {}
        if status.observedGeneration == obj.metadata.generation then
          for _, condition in ipairs(status.conditions or {}) do
            if condition.status == "True" then
              local health = {Ready = "Healthy", Reconciling = "Progressing", Stalled = "Degraded"}
              if condition.reason == "Suspended" then
                health.Ready = "Suspended"
              end
              return {status = health[condition.type], message = condition.message}
            end
          end
        end
        return {status = "Progressing", message = "The operator has not seen this spec yet"}
