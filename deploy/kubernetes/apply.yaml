# A Job cannot be edited, so this one removes itself, and the next `kubectl apply` makes it anew.
apiVersion: batch/v1
kind: Job
metadata:
  name: rflow-apply
spec:
  backoffLimit: 3
  ttlSecondsAfterFinished: 300
  template:
    spec:
      restartPolicy: Never
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: apply
          image: rflow
          command: [sh, -c, rflow migrate && rflow apply]
          volumeMounts: [{name: project, mountPath: /project, readOnly: true}]
          resources:
            requests: {cpu: 100m, memory: 256Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
      volumes:
        - name: project
          projected:
            sources: [{configMap: {name: rflow-project}}, {secret: {name: rflow-env}}]
