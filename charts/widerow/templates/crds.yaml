{{- /* Templates, since Helm never upgrades crds/. Kept, since deleting a CRD deletes every resource of its kind. */}}
{{- if .Values.crds.install }}
{{- range $path, $_ := .Files.Glob "generated/widerow.dev_*.yaml" }}
{{- $crd := $.Files.Get $path | fromYaml }}
{{- $_ := set $crd.metadata.annotations "helm.sh/resource-policy" "keep" }}
---
{{ toYaml $crd }}
{{- end }}
{{- end }}
