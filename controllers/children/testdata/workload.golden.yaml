---
apiVersion: v1
data:
  definition.json: '{"kind":"cube","namespace":"shop","name":"sales","spec":{},"common":{},"streams":null}'
kind: ConfigMap
metadata:
  labels:
    app.kubernetes.io/component: definition
    app.kubernetes.io/managed-by: widerow
    app.kubernetes.io/name: widerow
    widerow.dev/keyspace: wr_shop_cube_sales_2a1552950b
    widerow.dev/kind: cube
    widerow.dev/name: sales
  name: sales-cube
  namespace: shop
---
apiVersion: apps/v1
kind: Deployment
metadata:
  labels:
    app.kubernetes.io/component: worker
    app.kubernetes.io/managed-by: widerow
    app.kubernetes.io/name: widerow
    widerow.dev/kind: cube
    widerow.dev/name: sales
  name: sales-cube
  namespace: shop
spec:
  replicas: 2
  revisionHistoryLimit: 2
  selector:
    matchLabels:
      app.kubernetes.io/component: worker
      widerow.dev/kind: cube
      widerow.dev/name: sales
  strategy: {}
  template:
    metadata:
      annotations:
        widerow.dev/connection-revision: "7"
        widerow.dev/definition-revision: 28ad09908db1b640
      labels:
        app.kubernetes.io/component: worker
        app.kubernetes.io/managed-by: widerow
        app.kubernetes.io/name: widerow
        widerow.dev/kind: cube
        widerow.dev/name: sales
    spec:
      affinity:
        nodeAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            nodeSelectorTerms:
            - matchExpressions:
              - key: disk
                operator: Exists
        podAntiAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
          - labelSelector:
              matchLabels:
                widerow.dev/name: sales
            topologyKey: kubernetes.io/hostname
      automountServiceAccountToken: false
      containers:
      - args:
        - worker
        - --definition=/etc/widerow/definition/definition.json
        - --connection=/etc/widerow/connection/connection.json
        - --listen=:8080
        env:
        - name: GOMEMLIMIT
          value: "900000000"
        image: localhost/widerow:1
        imagePullPolicy: IfNotPresent
        livenessProbe:
          failureThreshold: 6
          httpGet:
            path: /healthz
            port: http
          periodSeconds: 20
          timeoutSeconds: 10
        name: worker
        ports:
        - containerPort: 8080
          name: http
          protocol: TCP
        readinessProbe:
          httpGet:
            path: /healthz
            port: http
          periodSeconds: 2
          timeoutSeconds: 5
        resources:
          limits:
            memory: 1G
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
        - mountPath: /etc/widerow/definition
          name: definition
          readOnly: true
      enableServiceLinks: false
      imagePullSecrets:
      - name: registry
      nodeSelector:
        pool: analytics
      priorityClassName: high
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      terminationGracePeriodSeconds: 60
      tolerations:
      - key: analytics
        operator: Exists
      volumes:
      - name: connection
        secret:
          secretName: main-connection
      - configMap:
          name: sales-cube
        name: definition
status: {}
---
apiVersion: batch/v1
kind: CronJob
metadata:
  labels:
    app.kubernetes.io/component: job
    app.kubernetes.io/managed-by: widerow
    app.kubernetes.io/name: widerow
    widerow.dev/kind: cube
    widerow.dev/name: sales
  name: sales-cube-rollup
  namespace: shop
spec:
  concurrencyPolicy: Forbid
  failedJobsHistoryLimit: 2
  jobTemplate:
    metadata:
      labels:
        app.kubernetes.io/component: job
        app.kubernetes.io/managed-by: widerow
        app.kubernetes.io/name: widerow
        widerow.dev/kind: cube
        widerow.dev/name: sales
    spec:
      activeDeadlineSeconds: 21600
      backoffLimit: 2
      template:
        metadata:
          annotations:
            widerow.dev/connection-revision: "7"
            widerow.dev/definition-revision: 28ad09908db1b640
          labels:
            app.kubernetes.io/component: job
            app.kubernetes.io/managed-by: widerow
            app.kubernetes.io/name: widerow
            widerow.dev/kind: cube
            widerow.dev/name: sales
        spec:
          affinity:
            nodeAffinity:
              requiredDuringSchedulingIgnoredDuringExecution:
                nodeSelectorTerms:
                - matchExpressions:
                  - key: disk
                    operator: Exists
          automountServiceAccountToken: false
          containers:
          - args:
            - job
            - rollup
            - --definition=/etc/widerow/definition/definition.json
            - --connection=/etc/widerow/connection/connection.json
            env:
            - name: GOMEMLIMIT
              value: "900000000"
            image: localhost/widerow:1
            imagePullPolicy: IfNotPresent
            name: job
            resources:
              limits:
                memory: 1G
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
            - mountPath: /etc/widerow/definition
              name: definition
              readOnly: true
          enableServiceLinks: false
          imagePullSecrets:
          - name: registry
          nodeSelector:
            pool: analytics
          priorityClassName: high
          restartPolicy: Never
          securityContext:
            runAsNonRoot: true
            seccompProfile:
              type: RuntimeDefault
          terminationGracePeriodSeconds: 60
          tolerations:
          - key: analytics
            operator: Exists
          volumes:
          - name: connection
            secret:
              secretName: main-connection
          - configMap:
              name: sales-cube
            name: definition
  schedule: 2-59/5 * * * *
  startingDeadlineSeconds: 60
  successfulJobsHistoryLimit: 2
  suspend: false
  timeZone: Etc/UTC
status: {}
---
apiVersion: batch/v1
kind: Job
metadata:
  labels:
    app.kubernetes.io/component: job
    app.kubernetes.io/managed-by: widerow
    app.kubernetes.io/name: widerow
    widerow.dev/kind: cube
    widerow.dev/name: sales
  name: sales-cube-restate
  namespace: shop
spec:
  backoffLimit: 0
  template:
    metadata:
      annotations:
        widerow.dev/connection-revision: "7"
        widerow.dev/definition-revision: 28ad09908db1b640
      labels:
        app.kubernetes.io/component: job
        app.kubernetes.io/managed-by: widerow
        app.kubernetes.io/name: widerow
        widerow.dev/kind: cube
        widerow.dev/name: sales
    spec:
      affinity:
        nodeAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            nodeSelectorTerms:
            - matchExpressions:
              - key: disk
                operator: Exists
      automountServiceAccountToken: false
      containers:
      - args:
        - job
        - restate
        - --definition=/etc/widerow/definition/definition.json
        - --connection=/etc/widerow/connection/connection.json
        env:
        - name: GOMEMLIMIT
          value: "966367638"
        - name: TMPDIR
          value: /var/tmp/widerow
        image: localhost/widerow:1
        imagePullPolicy: IfNotPresent
        name: job
        resources:
          limits:
            memory: 1Gi
          requests:
            cpu: 100m
            memory: 640Mi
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
        - mountPath: /etc/widerow/definition
          name: definition
          readOnly: true
        - mountPath: /var/tmp/widerow
          name: spool
      enableServiceLinks: false
      imagePullSecrets:
      - name: registry
      nodeSelector:
        pool: analytics
      priorityClassName: high
      restartPolicy: Never
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      terminationGracePeriodSeconds: 60
      tolerations:
      - key: analytics
        operator: Exists
      volumes:
      - name: connection
        secret:
          secretName: main-connection
      - configMap:
          name: sales-cube
        name: definition
      - emptyDir: {}
        name: spool
  ttlSecondsAfterFinished: 900
status: {}
