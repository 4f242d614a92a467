# Readings of many sensors, such as:
# {"timestamp":"2024-03-09T10:00:07Z","building":"north","sensor":"t-114","temperature":21.5,"battery":87}
apiVersion: widerow.dev/v1alpha1
kind: EventStream
metadata:
  name: readings
spec:
  keyField: sensor
---
apiVersion: widerow.dev/v1alpha1
kind: TimeSeriesStore
metadata:
  name: sensors
spec:
  input:
    streamRef: {name: readings}
  dimensions:
  - name: building
  - name: sensor
  metrics:
  - {name: readings, type: count}
  - {name: temperature, type: avg}
  - {name: peak, type: max, field: temperature}
  - {name: battery, type: last}
  # With a grouping of its own, a building's chart reads one slice and not one for each sensor.
  groupings:
  - {name: sensors, dimensions: [building, sensor]}
  - {name: buildings, dimensions: [building]}
  resolutions:
  - {step: 1m, retention: 30d}
  - {step: 1h}
---
apiVersion: widerow.dev/v1alpha1
kind: EventArchive
metadata:
  name: readings
spec:
  input:
    streamRef: {name: readings}
  retention: 400d
