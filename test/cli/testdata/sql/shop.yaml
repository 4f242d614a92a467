# Two tenants' orders, with a table of every kind. Ad costs and rates have no tenants.
apiVersion: widerow.dev/v1alpha1
kind: EventStream
metadata: {name: orders}
spec:
  tenantField: shop
  idField: order
  timeZone: Europe/Stockholm
  derive: [{name: large, expression: event.revenue > 50.0}]
---
apiVersion: widerow.dev/v1alpha1
kind: CubeDefinition
metadata: {name: sales}
spec:
  input: {streamRef: {name: orders}}
  timeZone: Europe/Stockholm
  dimensions: [{name: country}, {name: device}]
  metrics:
  - {name: orders, type: count}
  - {name: revenue, type: sum}
  - {name: least, type: min, field: revenue}
  - {name: mean, type: avg, field: revenue}
  - {name: buyers, type: distinct, field: customer}
  - {name: basket, type: ratio, numerator: revenue, denominator: orders}
---
apiVersion: widerow.dev/v1alpha1
kind: TimeSeriesStore
metadata: {name: pulse}
spec:
  input: {streamRef: {name: orders}}
  dimensions: [{name: country}, {name: device}]
  metrics:
  - {name: orders, type: count}
  - {name: revenue, type: sum}
  - {name: least, type: min, field: revenue}
  - {name: mean, type: avg, field: revenue}
  - {name: buyers, type: distinct, field: customer}
  - {name: basket, type: ratio, numerator: revenue, denominator: orders}
  resolutions: [{step: 1h}, {step: 1d}]
---
apiVersion: widerow.dev/v1alpha1
kind: CubeDefinition
metadata: {name: by-device}
spec:
  input: {streamRef: {name: orders}}
  dimensions: [{name: device, required: true}]
  metrics: [{name: orders, type: count}]
---
apiVersion: widerow.dev/v1alpha1
kind: EventArchive
metadata: {name: orders}
spec: {input: {streamRef: {name: orders}}}
---
apiVersion: widerow.dev/v1alpha1
kind: IdentityGraph
metadata: {name: people}
spec:
  input: {streamRef: {name: orders}}
  left: {name: cookie}
  right: {name: customer}
---
apiVersion: widerow.dev/v1alpha1
kind: DocumentStore
metadata: {name: latest}
spec:
  sources: [{name: orders, idField: customer, input: {streamRef: {name: orders}}}]
---
apiVersion: widerow.dev/v1alpha1
kind: EventStream
metadata: {name: costs}
---
apiVersion: widerow.dev/v1alpha1
kind: CubeDefinition
metadata: {name: costs}
spec:
  input: {streamRef: {name: costs}}
  timeZone: Europe/Stockholm
  dimensions: [{name: country}]
  metrics: [{name: cost, type: sum}]
---
apiVersion: widerow.dev/v1alpha1
kind: EventArchive
metadata: {name: costs}
spec: {input: {streamRef: {name: costs}}}
