{{- define "widerow.name" -}}
{{ .Release.Name }}-operator
{{- end }}

{{- define "widerow.image" -}}
{{ .Values.image.repository }}:{{ .Values.image.tag | default .Chart.AppVersion }}
{{- end }}

{{- define "widerow.selector" -}}
app.kubernetes.io/name: widerow
app.kubernetes.io/component: operator
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "widerow.labels" -}}
{{ include "widerow.selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end }}
