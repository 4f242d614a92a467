kind: EventStream
metadata: {name: fragments}
spec: {keyField: pageViewId, idField: messageId, tenantField: site, partitions: 3}
---
kind: SessionAssembler
metadata: {name: pageviews}
spec:
  input: {streamRef: {name: fragments}}
  outputRef: {name: pageviews}
  inactivityGap: 3s
  maxDuration: 4s
  allowedLateness: 4s
  closeWhen: 'event.type == "leave"'
  workers: {flushInterval: 200ms}
  fields:
  - {name: visitor, type: first}
  - {name: category, type: first}
  - name: ads
    type: group
    field: ad.id
    fields:
    - {name: campaign, type: first, field: ad.campaign}
    - {name: visibleSeconds, type: sum, field: ad.visibleSeconds}
---
kind: EventStream
metadata: {name: pageviews}
spec: {keyField: visitor, tenantField: tenant, partitions: 3}
---
kind: CubeDefinition
metadata: {name: audience}
spec:
  input: {streamRef: {name: pageviews}}
  dimensions: [{name: category}]
  metrics: [{name: pageViews, type: count}]
  workers: {flushInterval: 200ms}
---
kind: TimeSeriesStore
metadata: {name: traffic}
spec:
  input: {streamRef: {name: pageviews}}
  dimensions: [{name: category}]
  metrics: [{name: pageViews, type: count}]
  resolutions: [{step: 1m, retention: 14d}]
  workers: {flushInterval: 200ms}
---
kind: EventStream
metadata: {name: purchases}
spec: {idField: orderId, tenantField: site, partitions: 2}
---
kind: IdentityGraph
metadata: {name: people}
spec:
  tenancy: Shared
  input: {streamRef: {name: purchases}}
  left: {name: cookie, field: visitor}
  right: {name: customer, field: customerId}
  maxDegree: 50
  workers: {flushInterval: 200ms}
---
kind: AttributionModel
metadata: {name: ads}
spec:
  tenancy: Shared
  touches:
    streamRef: {name: pageviews}
    explode: ads
    visitorField: visitor
    timeField: ads.timestamp
    fields:
    - {name: campaign, field: ads.campaign}
    - {name: visibleSeconds, field: ads.visibleSeconds}
  conversions: {streamRef: {name: purchases}, visitorField: visitor, valueField: revenue}
  identity: {graphRef: {name: people}, side: cookie}
  lookback: 3d
  settleDelay: 11s
  outputRef: {name: credits}
  workers: {flushInterval: 200ms}
  models:
  - {name: last-ad, type: lastTouch}
  - {name: last-seen-ad, type: lastTouch, eligible: "touch.visibleSeconds > 20"}
  - {name: decay, type: timeDecay, halfLife: 1d}
  - {name: by-attention, type: weighted, weight: "touch.visibleSeconds"}
---
kind: EventStream
metadata: {name: credits}
spec: {tenantField: tenant, partitions: 2}
---
kind: CubeDefinition
metadata: {name: revenue}
spec:
  tenancy: Shared
  input: {streamRef: {name: credits}}
  dimensions: [{name: model, required: true}, {name: campaign, field: touch.campaign}]
  metrics: [{name: conversions, type: sum, field: credit}, {name: revenue, type: sum, field: value}]
  workers: {flushInterval: 200ms}
