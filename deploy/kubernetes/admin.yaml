apiVersion: apps/v1
kind: Deployment
metadata:
  name: rflow-admin
spec:
  replicas: 2
  selector:
    matchLabels: &labels {app.kubernetes.io/name: rflow, app.kubernetes.io/component: admin}
  template:
    metadata:
      labels: *labels
      annotations: {prometheus.io/scrape: "true", prometheus.io/port: "8400"}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: admin
          image: rflow
          args: [admin, --host, 0.0.0.0]
          ports: [{name: http, containerPort: 8400}]
          volumeMounts: [{name: env, mountPath: /project/.env, subPath: .env, readOnly: true}]
          startupProbe: {httpGet: {path: /health, port: http}, periodSeconds: 2, failureThreshold: 60}
          livenessProbe: {httpGet: {path: /health, port: http}, periodSeconds: 15, timeoutSeconds: 10}
          readinessProbe: {httpGet: {path: /ready, port: http}, periodSeconds: 5, timeoutSeconds: 5}
          resources:
            requests: {cpu: 100m, memory: 256Mi}
            limits: {memory: 512Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
      volumes: [{name: env, secret: {secretName: rflow-env}}]
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: rflow-admin
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/name: rflow, app.kubernetes.io/component: admin}
---
apiVersion: v1
kind: Service
metadata:
  name: rflow-admin
spec:
  selector: {app.kubernetes.io/name: rflow, app.kubernetes.io/component: admin}
  ports: [{name: http, port: 8400, targetPort: http}]
