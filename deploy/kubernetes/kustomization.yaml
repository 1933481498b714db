apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [apply.yaml, admin.yaml, indexer.yaml, executor.yaml, monitor.yaml] # and functions.yaml, for Python steps
images:
  - {name: rflow, newName: registry.example.com/rflow, newTag: 0.1.0}
configMapGenerator:
  - name: rflow-project
    files: [rflow.yaml] # and the ABI files and the module that it names
