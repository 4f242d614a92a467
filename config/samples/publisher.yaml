# Readership reports for a publisher with several sites. `widerow demo` runs this file.
apiVersion: widerow.dev/v1alpha1
kind: EventStream
metadata:
  name: pageviews
spec:
  keyField: visitor
  tenantField: tenant # each site sees only its own figures
---
apiVersion: widerow.dev/v1alpha1
kind: CubeDefinition
metadata:
  name: audience
spec:
  input:
    streamRef: {name: pageviews}
  timeZone: Europe/Stockholm
  dimensions:
  - name: category
  - name: author
  - name: device
  - name: url
  metrics:
  - {name: pageViews, type: count}
  - {name: visitors, type: distinct, field: visitor}
  - {name: engagedSeconds, type: sum}
  - {name: medianScroll, type: quantile, field: scrollDepth, quantile: "0.5"}
  - {name: reads, type: count, filter: "event.scrollDepth >= 75"}
  - {name: readRate, type: ratio, numerator: reads, denominator: pageViews}
  # URLs are many, so they are not multiplied by the other dimensions.
  groupings:
  - {name: editorial, dimensions: [category, author, device]}
  - {name: pages, dimensions: [url]}
  retention: {hour: 90d, day: 730d}
---
apiVersion: widerow.dev/v1alpha1
kind: TimeSeriesStore
metadata:
  name: traffic
spec:
  input:
    streamRef: {name: pageviews}
  dimensions:
  - name: category
  - name: device
  metrics:
  - {name: pageViews, type: count}
  - {name: engagedSeconds, type: avg}
  resolutions:
  - {step: 1m, retention: 14d}
  - {step: 1h}
