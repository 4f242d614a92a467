# The operator, and a team's resources. Put this repository and the team's in place of git.example.
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata: {name: widerow, namespace: argocd}
spec:
  project: default
  source:
    repoURL: https://git.example/widerow.git
    targetRevision: main
    path: charts/widerow
    helm:
      valuesObject:
        image: {repository: registry.example/widerow}
  destination: {server: "https://kubernetes.default.svc", namespace: widerow-system}
  syncPolicy:
    automated: {selfHeal: true}
    syncOptions: [CreateNamespace=true, ServerSideApply=true]
---
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata: {name: analytics, namespace: argocd}
spec:
  project: default
  source: {repoURL: "https://git.example/analytics.git", targetRevision: main, path: manifests}
  destination: {server: "https://kubernetes.default.svc", namespace: analytics}
  syncPolicy:
    automated: {prune: true, selfHeal: true}
    # The CRDs may come later than this.
    syncOptions: [CreateNamespace=true, SkipDryRunOnMissingResource=true]
    retry: {limit: 10}
