apiVersion: widerow.dev/v1alpha1
kind: EventStream
metadata:
  name: fragments
spec: {keyField: id, tenantField: site, topic: INPUT_TOPIC}
---
apiVersion: widerow.dev/v1alpha1
kind: EventStream
metadata:
  name: pageviews
spec: {tenantField: tenant}
---
apiVersion: widerow.dev/v1alpha1
kind: SessionAssembler
metadata:
  name: pageviews
spec:
  input:
    streamRef: {name: fragments}
  outputRef: {name: pageviews}
  inactivityGap: 4m
  allowedLateness: 1m
  fields:
  - {name: url, type: first}
  - {name: category, type: first}
  - {name: author, type: first}
  - {name: device, type: first}
  - {name: visitor, type: first}
  - {name: engagedSeconds, type: sum}
  - {name: revenue, type: sum}
  - {name: scrollDepth, type: max}
