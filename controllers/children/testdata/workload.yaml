workers:
  autoscaling: {minReplicas: 2, maxReplicas: 8}
  resources:
    limits: {memory: 1000M}
  nodeSelector: {pool: analytics}
  tolerations: [{key: analytics, operator: Exists}]
  priorityClassName: high
  affinity:
    nodeAffinity:
      requiredDuringSchedulingIgnoredDuringExecution:
        nodeSelectorTerms:
        - matchExpressions: [{key: disk, operator: Exists}]
    podAntiAffinity:
      requiredDuringSchedulingIgnoredDuringExecution:
      - topologyKey: kubernetes.io/hostname
        labelSelector:
          matchLabels: {widerow.dev/name: sales}
