image:
  # The operator, workers, jobs and API pods all run this image. Build it with `make image` or the Dockerfile.
  repository: localhost/widerow
  # Defaults to the chart's appVersion.
  tag: ""
  pullPolicy: IfNotPresent

# For the operator's own pod, such as [{name: registry}]. Other pods use their Backend's spec.imagePullSecrets.
imagePullSecrets: []

# One replica leads, and the others stand by.
replicas: 1

# Confines the operator and its permissions to these namespaces. Empty, it serves the whole cluster.
watchNamespaces: []

# How often a settled resource is looked at again, and so how fresh its lag is.
resync: 15s

# How long a resource under `deletionPolicy: Delete` waits for its data to be dropped, before the data is kept.
deletionDeadline: 5m

crds:
  # Turn off for all but one release in a cluster. The CRDs outlive `helm uninstall`.
  install: true

resources:
  requests: {cpu: 50m, memory: 128Mi}
  limits: {memory: 512Mi}

nodeSelector: {}
tolerations: []
affinity: {}
topologySpreadConstraints: []
priorityClassName: ""
podAnnotations: {}
podLabels: {}
