{{- /* With one replica, a budget could only hold up a drain. */}}
{{- if gt (int .Values.replicas) 1 }}
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: {{ include "widerow.name" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "widerow.labels" . | nindent 4 }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {{- include "widerow.selector" . | nindent 6 }}
{{- end }}
