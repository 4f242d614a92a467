{{- with .Values.serviceMonitor }}
{{- if .enabled }}
apiVersion: v1
kind: Service
metadata:
  name: {{ include "widerow.name" $ }}
  namespace: {{ $.Release.Namespace | quote }}
  labels: {{- include "widerow.labels" $ | nindent 4 }}
spec:
  clusterIP: None
  selector: {{- include "widerow.selector" $ | nindent 4 }}
  ports: [{name: metrics, port: 8080, targetPort: metrics}]
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: {{ include "widerow.name" $ }}
  namespace: {{ $.Release.Namespace | quote }}
  labels: {{ merge (include "widerow.labels" $ | fromYaml) .labels | toJson }}
spec:
  selector:
    matchLabels: {{- include "widerow.selector" $ | nindent 6 }}
  endpoints: [{port: metrics, interval: {{ .interval }}}]
{{- $monitor := . }}
{{- range $component, $port := dict "api" "metrics" "sql" "metrics" "worker" "http" }}
---
# No Service has these ports.
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: {{ $.Release.Name }}-{{ $component }}
  namespace: {{ $.Release.Namespace | quote }}
  labels: {{ merge (include "widerow.labels" $ | fromYaml) $monitor.labels | toJson }}
spec:
  namespaceSelector: {{ empty $.Values.watchNamespaces | ternary (dict "any" true) (dict "matchNames" $.Values.watchNamespaces) | toJson }}
  selector:
    matchLabels: {app.kubernetes.io/managed-by: widerow, app.kubernetes.io/component: {{ $component }}}
  podMetricsEndpoints: [{port: {{ $port }}, interval: {{ $monitor.interval }}}]
{{- end }}
{{- end }}
{{- end }}
{{- with .Values.alerts }}
{{- if .enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: {{ $.Release.Name }}
  namespace: {{ $.Release.Namespace | quote }}
  labels: {{ merge (include "widerow.labels" $ | fromYaml) .labels | toJson }}
spec: {{ $.Files.Get "monitoring/alerts.yaml" | replace "> 300 # alerts.lagSeconds" (printf "> %d" (int .lagSeconds)) | fromYaml | toJson }}
{{- end }}
{{- end }}
{{- with .Values.dashboard }}
{{- if .enabled }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ $.Release.Name }}-dashboard
  namespace: {{ $.Release.Namespace | quote }}
  labels: {{ merge (include "widerow.labels" $ | fromYaml) .labels | toJson }}
data:
  widerow.json: {{ $.Files.Get "monitoring/dashboard.json" | toJson }}
{{- end }}
{{- end }}
