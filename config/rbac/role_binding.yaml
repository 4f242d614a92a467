apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: widerow-operator
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: widerow}
subjects:
- {kind: ServiceAccount, name: widerow-operator}
