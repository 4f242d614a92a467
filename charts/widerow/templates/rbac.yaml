{{- $name := include "widerow.name" . -}}
{{- $labels := include "widerow.labels" . | fromYaml | toJson -}}
{{- $subjects := list (dict "kind" "ServiceAccount" "name" $name "namespace" .Release.Namespace) | toJson -}}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{ $labels }}
{{- /* One ClusterRole, or a Role in each watched namespace. */}}
{{- $kind := empty .Values.watchNamespaces | ternary "ClusterRole" "Role" }}
{{- range $namespace := .Values.watchNamespaces | default (list "") }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}
metadata:
  name: {{ $name }}
  {{- with $namespace }}
  namespace: {{ quote . }}
  {{- end }}
  labels: {{ $labels }}
rules:
{{ ($.Files.Get "generated/role.yaml" | fromYaml).rules | toYaml }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}Binding
metadata:
  name: {{ $name }}
  {{- with $namespace }}
  namespace: {{ quote . }}
  {{- end }}
  labels: {{ $labels }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: {{ $kind }}, name: {{ $name }}}
subjects: {{ $subjects }}
{{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: {{ $name }}-leader-election
  namespace: {{ .Release.Namespace | quote }}
  labels: {{ $labels }}
rules:
- {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [create]}
- {apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: [widerow-operator], verbs: [get, update]}
- {apiGroups: ["", events.k8s.io], resources: [events], verbs: [create, patch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: {{ $name }}-leader-election
  namespace: {{ .Release.Namespace | quote }}
  labels: {{ $labels }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ $name }}-leader-election}
subjects: {{ $subjects }}
