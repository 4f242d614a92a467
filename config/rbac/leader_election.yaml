apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: widerow-operator-leader-election
rules:
- {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [create]}
- {apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: [widerow-operator], verbs: [get, update]}
- {apiGroups: ["", events.k8s.io], resources: [events], verbs: [create, patch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: widerow-operator-leader-election
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: widerow-operator-leader-election}
subjects:
- {kind: ServiceAccount, name: widerow-operator}
