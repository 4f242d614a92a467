# One Cassandra node and one Kafka broker for a trial. They have no passwords, and their data goes with their pods.
apiVersion: v1
kind: Namespace
metadata:
  name: widerow-servers
---
apiVersion: v1
kind: Service
metadata: {name: cassandra, namespace: widerow-servers}
spec:
  clusterIP: None
  selector: {app: cassandra}
  ports:
  - {name: cql, port: 9042}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: cassandra, namespace: widerow-servers}
spec:
  serviceName: cassandra
  selector:
    matchLabels: {app: cassandra}
  template:
    metadata:
      labels: {app: cassandra}
    spec:
      enableServiceLinks: false
      containers:
      - name: cassandra
        image: docker.io/library/cassandra:5.0
        env:
        - {name: MAX_HEAP_SIZE, value: 1G}
        - {name: HEAP_NEWSIZE, value: 256M}
        - {name: JVM_EXTRA_OPTS, value: -Dcassandra.skip_wait_for_gossip_to_settle=0}
        resources:
          requests: {memory: 1536Mi}
        readinessProbe:
          tcpSocket: {port: 9042}
          periodSeconds: 5
---
apiVersion: v1
kind: Service
metadata: {name: kafka, namespace: widerow-servers}
spec:
  selector: {app: kafka}
  ports:
  - {name: kafka, port: 9092}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: kafka, namespace: widerow-servers}
spec:
  serviceName: kafka
  selector:
    matchLabels: {app: kafka}
  template:
    metadata:
      labels: {app: kafka}
    spec:
      # The image reads every variable that starts with KAFKA_ as a setting.
      enableServiceLinks: false
      containers:
      - name: kafka
        image: docker.io/apache/kafka:4.1.0
        env:
        - {name: KAFKA_HEAP_OPTS, value: -Xmx512m}
        - {name: KAFKA_NODE_ID, value: "1"}
        - {name: KAFKA_PROCESS_ROLES, value: "broker,controller"}
        - {name: KAFKA_LISTENERS, value: "PLAINTEXT://:9092,CONTROLLER://localhost:9093"}
        - {name: KAFKA_ADVERTISED_LISTENERS, value: "PLAINTEXT://kafka.widerow-servers.svc:9092"}
        - {name: KAFKA_LISTENER_SECURITY_PROTOCOL_MAP, value: "PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT"}
        - {name: KAFKA_CONTROLLER_LISTENER_NAMES, value: CONTROLLER}
        - {name: KAFKA_CONTROLLER_QUORUM_VOTERS, value: "1@localhost:9093"}
        - {name: KAFKA_AUTO_CREATE_TOPICS_ENABLE, value: "false"}
        - {name: KAFKA_GROUP_INITIAL_REBALANCE_DELAY_MS, value: "0"}
        - {name: KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR, value: "1"}
        - {name: KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR, value: "1"}
        - {name: KAFKA_TRANSACTION_STATE_LOG_MIN_ISR, value: "1"}
        resources:
          requests: {memory: 768Mi}
        readinessProbe:
          tcpSocket: {port: 9092}
          periodSeconds: 5
