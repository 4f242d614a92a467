apiVersion: apps/v1
kind: Deployment
metadata:
  name: widerow-operator
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: widerow, app.kubernetes.io/component: operator}
  template:
    metadata:
      labels: {app.kubernetes.io/name: widerow, app.kubernetes.io/component: operator}
    spec:
      serviceAccountName: widerow-operator
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      containers:
      - name: operator
        image: localhost/widerow:0.1.0
        args: [operator, --image=$(IMAGE), "--metrics-listen=:8080", "--health-listen=:8081"]
        env:
        - {name: IMAGE, value: "localhost/widerow:0.1.0"}
        ports:
        - {name: metrics, containerPort: 8080}
        - {name: health, containerPort: 8081}
        readinessProbe:
          httpGet: {path: /readyz, port: health}
          periodSeconds: 2
          timeoutSeconds: 5
        livenessProbe:
          httpGet: {path: /healthz, port: health}
          periodSeconds: 20
          timeoutSeconds: 10
        resources:
          requests: {cpu: 50m, memory: 128Mi}
          limits: {memory: 512Mi}
        terminationMessagePolicy: FallbackToLogsOnError
        securityContext:
          allowPrivilegeEscalation: false
          readOnlyRootFilesystem: true
          capabilities: {drop: [ALL]}
