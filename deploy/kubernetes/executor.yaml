apiVersion: apps/v1
kind: Deployment
metadata:
  name: rflow-executor
spec:
  replicas: 2
  selector:
    matchLabels: &labels {app.kubernetes.io/name: rflow, app.kubernetes.io/component: executor}
  template:
    metadata:
      labels: *labels
      annotations: {prometheus.io/scrape: "true", prometheus.io/port: "8402"}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: executor
          image: rflow
          args: [executor, --host, 0.0.0.0, --env-file, .env, --env-file, keys/keys.env]
          ports: [{name: http, containerPort: 8402}]
          volumeMounts:
            - {name: env, mountPath: /project/.env, subPath: .env, readOnly: true}
            - {name: keys, mountPath: /project/keys, readOnly: true}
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
        - {name: env, secret: {secretName: rflow-env}}
        - {name: keys, secret: {secretName: rflow-keys}} # no other pod gets these
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: rflow-executor
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/name: rflow, app.kubernetes.io/component: executor}
