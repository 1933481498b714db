apiVersion: apps/v1
kind: Deployment
metadata:
  name: rflow-functions
spec:
  replicas: 2
  selector:
    matchLabels: &labels {app.kubernetes.io/name: rflow, app.kubernetes.io/component: functions}
  template:
    metadata:
      labels: *labels
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: functions
          image: rflow
          args: [functions, --host, 0.0.0.0, --env-file, functions.env]
          ports: [{name: http, containerPort: 8404}]
          volumeMounts: [{name: project, mountPath: /project, readOnly: true}]
          startupProbe: {httpGet: {path: /health, port: http}, periodSeconds: 2, failureThreshold: 60}
          livenessProbe: {httpGet: {path: /health, port: http}, periodSeconds: 15, timeoutSeconds: 10}
          readinessProbe: {httpGet: {path: /ready, port: http}, periodSeconds: 5, timeoutSeconds: 5}
          resources:
            requests: {cpu: 500m, memory: 256Mi}
            limits: {memory: 1Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
      volumes:
        - name: project
          projected:
            sources: [{configMap: {name: rflow-project}}, {secret: {name: rflow-functions}}]
---
apiVersion: v1
kind: Service
metadata:
  name: rflow-functions
spec:
  selector: {app.kubernetes.io/name: rflow, app.kubernetes.io/component: functions}
  ports: [{name: http, port: 8404, targetPort: http}]
