# A cube over Wikipedia's edits, in the form of the sample that comes with Apache Druid's tutorial:
# {"time":"2015-09-12T00:46:58.771Z","channel":"#en.wikipedia","page":"Jazz","user":"a","added":36,"deleted":0,"delta":36}
apiVersion: widerow.dev/v1alpha1
kind: EventStream
metadata:
  name: edits
spec:
  timeField: time
---
apiVersion: widerow.dev/v1alpha1
kind: CubeDefinition
metadata:
  name: edits
spec:
  input:
    streamRef: {name: edits}
  dimensions:
  - name: channel
  - name: namespace
  - name: page
  - {name: country, field: countryName}
  - {name: robot, field: isRobot}
  metrics:
  - {name: edits, type: count}
  - {name: added, type: sum}
  - {name: deleted, type: sum}
  - {name: meanDelta, type: avg, field: delta}
  - {name: editors, type: distinct, field: user}
  groupings:
  - {name: overview, dimensions: [channel, namespace, robot]}
  - {name: countries, dimensions: [channel, country]}
  - {name: pages, dimensions: [channel, page]}
---
apiVersion: widerow.dev/v1alpha1
kind: EventArchive
metadata:
  name: edits
spec:
  input:
    streamRef: {name: edits}
