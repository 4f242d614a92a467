# A Backend on a K8ssandra cluster and a Strimzi cluster, both called "main". Copy the Secrets that they
# make into this namespace first. `widerow dev` validates a Backend and otherwise ignores it.
apiVersion: widerow.dev/v1alpha1
kind: Backend
metadata:
  name: default
spec:
  cassandra:
    hosts: [main-dc1-service.cassandra.svc:9042]
    localDatacenter: dc1
    replication: {dc1: 3}
    username:
      secretKeyRef: {name: main-superuser, key: username}
    password:
      secretKeyRef: {name: main-superuser, key: password}
  kafka:
    management: External # topics are declared to Strimzi; `widerow plan` lists them
    brokers: [main-kafka-bootstrap.kafka.svc:9093]
    sasl:
      mechanism: SCRAM-SHA-512
      username: {value: widerow}
      password:
        secretKeyRef: {name: widerow, key: password}
    tls:
      ca:
        secretKeyRef: {name: main-cluster-ca-cert, key: ca.crt}
  api:
    replicas: 2
    tokens:
    # One site's dashboard can query its own share of one cube, and nothing else.
    - name: acme-dashboard
      scopes: [query]
      resources: [cube/audience]
      tenant: acme
      secretKeyRef: {name: acme, key: token}
