# Goes with servers.yaml, in whichever namespace holds the streams and cubes.
apiVersion: widerow.dev/v1alpha1
kind: Backend
metadata:
  name: default
spec:
  cassandra:
    hosts: [cassandra.widerow-servers.svc:9042]
  kafka:
    brokers: [kafka.widerow-servers.svc:9092]
