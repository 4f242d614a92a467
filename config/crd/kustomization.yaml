apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
- bases/widerow.dev_backends.yaml
- bases/widerow.dev_cubedefinitions.yaml
- bases/widerow.dev_eventstreams.yaml
- bases/widerow.dev_timeseriesstores.yaml
- bases/widerow.dev_sessionassemblers.yaml
- bases/widerow.dev_attributionmodels.yaml
- bases/widerow.dev_identitygraphs.yaml
- bases/widerow.dev_tracestores.yaml
- bases/widerow.dev_documentstores.yaml
