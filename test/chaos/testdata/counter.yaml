apiVersion: widerow.dev/v1alpha1
kind: EventStream
metadata: {name: events}
spec: {useArrivalTime: true, idField: id}
---
apiVersion: widerow.dev/v1alpha1
kind: CubeDefinition
metadata: {name: events}
spec:
  input: {streamRef: {name: events}}
  dimensions: [{name: request}]
  metrics: [{name: events, type: count}, {name: noise, type: distinct}]
  workers: {flushInterval: 100ms}
