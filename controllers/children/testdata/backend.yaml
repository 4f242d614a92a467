metadata:
  namespace: shop
  name: main
  labels: {app.kubernetes.io/instance: not-for-children}
spec:
  imagePullSecrets: [{name: registry}]
  cassandra:
    hosts: [cassandra.db.svc:9042]
    localDatacenter: dc1
    replication: {dc1: 3}
    username: {value: not-for-children}
    password:
      secretKeyRef: {name: cassandra, key: password}
    tls:
      serverName: cassandra.example
      ca:
        configMapKeyRef: {name: authority, key: ca.crt}
  kafka:
    management: External
    brokers: [kafka.db.svc:9093]
    sasl:
      mechanism: SCRAM-SHA-512
      username: {value: not-for-children}
      password: {value: not-for-children}
    tls: {}
  api:
    replicas: 2
