# All that an engine needs in order to run nodes as pods in the namespace batchhub.
apiVersion: v1
kind: Namespace
metadata:
  name: batchhub
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: batchhub-engine
  namespace: batchhub
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: batchhub-engine
  namespace: batchhub
rules:
  - apiGroups: [""]
    resources: [pods]
    verbs: [create, list, delete]
  # Each Secret is owned by its pod, so Kubernetes removes it.
  - apiGroups: [""]
    resources: [secrets]
    verbs: [create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: batchhub-engine
  namespace: batchhub
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: batchhub-engine
subjects:
  - kind: ServiceAccount
    name: batchhub-engine
    namespace: batchhub
