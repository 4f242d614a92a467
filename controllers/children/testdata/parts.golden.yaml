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
      backoffLimitPerIndex: 2
      completionMode: Indexed
      completions: 4
      parallelism: 4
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
          automountServiceAccountToken: false
          containers:
          - args:
            - job
            - rollup
            - --part=$(JOB_COMPLETION_INDEX)
            - --definition=/etc/widerow/definition/definition.json
            - --connection=/etc/widerow/connection/connection.json
            image: localhost/widerow:1
            imagePullPolicy: IfNotPresent
            name: job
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
            - mountPath: /etc/widerow/definition
              name: definition
              readOnly: true
          enableServiceLinks: false
          imagePullSecrets:
          - name: registry
          restartPolicy: Never
          securityContext:
            runAsNonRoot: true
            seccompProfile:
              type: RuntimeDefault
          terminationGracePeriodSeconds: 60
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
