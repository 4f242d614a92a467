---
apiVersion: v1
kind: ServiceAccount
metadata:
  labels:
    app.kubernetes.io/component: api
    app.kubernetes.io/managed-by: widerow
    app.kubernetes.io/name: widerow
    widerow.dev/kind: backend
    widerow.dev/name: main
  name: main-api
  namespace: shop
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  labels:
    app.kubernetes.io/component: api
    app.kubernetes.io/managed-by: widerow
    app.kubernetes.io/name: widerow
    widerow.dev/kind: backend
    widerow.dev/name: main
  name: main-api
  namespace: shop
rules:
- apiGroups:
  - ""
  resourceNames:
  - main-api-catalog
  resources:
  - configmaps
  verbs:
  - list
  - watch
- apiGroups:
  - ""
  resourceNames:
  - main-api-access
  resources:
  - secrets
  verbs:
  - list
  - watch
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  labels:
    app.kubernetes.io/component: api
    app.kubernetes.io/managed-by: widerow
    app.kubernetes.io/name: widerow
    widerow.dev/kind: backend
    widerow.dev/name: main
  name: main-api
  namespace: shop
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: main-api
subjects:
- kind: ServiceAccount
  name: main-api
  namespace: shop
---
apiVersion: v1
kind: Service
metadata:
  labels:
    app.kubernetes.io/component: api
    app.kubernetes.io/managed-by: widerow
    app.kubernetes.io/name: widerow
    widerow.dev/kind: backend
    widerow.dev/name: main
  name: main-api
  namespace: shop
spec:
  ports:
  - name: http
    port: 8080
    protocol: TCP
    targetPort: http
  selector:
    app.kubernetes.io/component: api
    widerow.dev/kind: backend
    widerow.dev/name: main
status:
  loadBalancer: {}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  labels:
    app.kubernetes.io/component: api
    app.kubernetes.io/managed-by: widerow
    app.kubernetes.io/name: widerow
    widerow.dev/kind: backend
    widerow.dev/name: main
  name: main-api
  namespace: shop
spec:
  replicas: 2
  revisionHistoryLimit: 2
  selector:
    matchLabels:
      app.kubernetes.io/component: api
      widerow.dev/kind: backend
      widerow.dev/name: main
  strategy: {}
  template:
    metadata:
      annotations:
        widerow.dev/connection-revision: "7"
      labels:
        app.kubernetes.io/component: api
        app.kubernetes.io/managed-by: widerow
        app.kubernetes.io/name: widerow
        widerow.dev/kind: backend
        widerow.dev/name: main
    spec:
      automountServiceAccountToken: true
      containers:
      - args:
        - api
        - --backend=shop/main
        - --connection=/etc/widerow/connection/connection.json
        - --listen=:8080
        - --metrics-listen=:9090
        image: localhost/widerow:1
        imagePullPolicy: IfNotPresent
        lifecycle:
          preStop:
            sleep:
              seconds: 5
        livenessProbe:
          failureThreshold: 6
          httpGet:
            path: /healthz
            port: http
          periodSeconds: 20
          timeoutSeconds: 10
        name: api
        ports:
        - containerPort: 8080
          name: http
          protocol: TCP
        - containerPort: 9090
          name: metrics
          protocol: TCP
        readinessProbe:
          httpGet:
            path: /healthz
            port: http
          periodSeconds: 2
          timeoutSeconds: 5
        resources:
          requests:
            cpu: 100m
            memory: 256Mi
        securityContext:
          allowPrivilegeEscalation: false
          capabilities:
            drop:
            - ALL
          readOnlyRootFilesystem: true
        terminationMessagePolicy: FallbackToLogsOnError
        volumeMounts:
        - mountPath: /etc/widerow/connection
          name: connection
          readOnly: true
      enableServiceLinks: false
      imagePullSecrets:
      - name: registry
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      serviceAccountName: main-api
      terminationGracePeriodSeconds: 60
      volumes:
      - name: connection
        secret:
          secretName: main-connection
status: {}
---
apiVersion: v1
kind: Secret
metadata:
  labels:
    app.kubernetes.io/component: connection
    app.kubernetes.io/managed-by: widerow
    app.kubernetes.io/name: widerow
    widerow.dev/kind: backend
    widerow.dev/name: main
  name: main-connection
  namespace: shop
stringData:
  connection.json: '{"cassandra":{"hosts":["cassandra.db.svc:9042"],"localDatacenter":"dc1","replication":{"dc1":3},"usernameFile":"cassandra.username","passwordFile":"cassandra.password","tls":{"caFile":"cassandra.tls.ca","serverName":"cassandra.example"}},"kafka":{"brokers":["kafka.db.svc:9093"],"saslMechanism":"SCRAM-SHA-512","external":true,"usernameFile":"kafka.sasl.username","passwordFile":"kafka.sasl.password","tls":{}}}'
