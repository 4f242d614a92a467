apiVersion: widerow.dev/v1alpha1
kind: EventStream
metadata:
  name: views
spec: {tenantField: site, STREAM_SETTINGS}
---
apiVersion: widerow.dev/v1alpha1
kind: CubeDefinition
metadata:
  name: audience
spec:
  input:
    streamRef: {name: views}
  dimensions:
  - name: category
  - name: author
  - name: device
  - name: country
  - name: referrer
  - name: url
  metrics:
  - {name: views, type: count}
  - {name: engaged, type: sum, field: engagedSeconds}
  - {name: revenue, type: sum}
  - {name: scroll, type: max, field: scrollDepth}
  - {name: visitors, type: distinct, field: visitor}
  groupings:
  - {name: categories, dimensions: [category, device]}
  - {name: authors, dimensions: [author, device]}
  - {name: sources, dimensions: [country, referrer]}
  - {name: pages, dimensions: [url]}
  # Roll-ups run when the benchmark asks, and what they replace is gone by the next one.
  rollup: {schedule: "0 0 1 1 *", gracePeriod: 1s}
