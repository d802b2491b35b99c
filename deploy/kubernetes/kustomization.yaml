# An engine and its standby. docs/guides/kubernetes-engine.md says which Secrets they need, and how to name your image.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - rbac.yaml
  - engine.yaml
