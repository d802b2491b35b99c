# Gives each engine a name of its own: batchhub-0.engines.batchhub.svc and batchhub-1.engines.batchhub.svc.
# It has no address that balances between them, since a standby turns every call away.
apiVersion: v1
kind: Service
metadata:
  name: engines
  namespace: batchhub
spec:
  clusterIP: None
  # Callers ask /healthz themselves, and need not wait for a probe to do so.
  publishNotReadyAddresses: true
  selector:
    app.kubernetes.io/name: batchhub
    app.kubernetes.io/component: engine
  ports:
    - name: https
      port: 8443
---
# Uploaded files, blobs and the token. Both engines mount it, so its storage class must offer ReadWriteMany.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: batchhub-shared
  namespace: batchhub
spec:
  accessModes: [ReadWriteMany]
  resources:
    requests:
      storage: 50Gi
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: batchhub
  namespace: batchhub
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: batchhub
      app.kubernetes.io/component: engine
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: batchhub
  namespace: batchhub
spec:
  serviceName: engines
  replicas: 2
  # Either engine can lead, so neither waits for the other to start.
  podManagementPolicy: Parallel
  minReadySeconds: 10
  selector:
    matchLabels:
      app.kubernetes.io/name: batchhub
      app.kubernetes.io/component: engine
  template:
    metadata:
      labels:
        app.kubernetes.io/name: batchhub
        app.kubernetes.io/component: engine
    spec:
      serviceAccountName: batchhub-engine
      # A Service's variables could pass for settings, whose names also begin with BATCHHUB_.
      enableServiceLinks: false
      # The pod's pause process then reaps what the tasks of local nodes leave behind.
      shareProcessNamespace: true
      # A stop may wait 30 seconds for changes, and as long again for downloads.
      terminationGracePeriodSeconds: 90
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile:
          type: RuntimeDefault
      affinity:
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
            - weight: 100
              podAffinityTerm:
                topologyKey: kubernetes.io/hostname
                labelSelector:
                  matchLabels:
                    app.kubernetes.io/name: batchhub
                    app.kubernetes.io/component: engine
            - weight: 50
              podAffinityTerm:
                topologyKey: topology.kubernetes.io/zone
                labelSelector:
                  matchLabels:
                    app.kubernetes.io/name: batchhub
                    app.kubernetes.io/component: engine
      containers:
        - name: engine
          image: batchhub
          command: [batchhub, serve]
          args:
            - --listen=:8443
            - --advertise=$(POD_NAME).engines.$(POD_NAMESPACE).svc
            - --shared-dir=/mnt/shared/files
            - --tls-cert=/etc/batchhub/tls/tls.crt
            - --tls-key=/etc/batchhub/tls/tls.key
            - --tls-ca=/etc/batchhub/tls/ca.crt
            - --log-format=json
          env:
            - name: POD_NAME
              valueFrom:
                fieldRef:
                  fieldPath: metadata.name
            - name: POD_NAMESPACE
              valueFrom:
                fieldRef:
                  fieldPath: metadata.namespace
            # Each folder lies below its volume's top, which belongs to root. As a variable, this one also serves "kubectl exec".
            - name: BATCHHUB_DATA_DIR
              value: /mnt/own/data
            - name: BATCHHUB_DATABASE
              valueFrom:
                secretKeyRef:
                  name: batchhub
                  key: database
            - name: BATCHHUB_TOKEN
              valueFrom:
                secretKeyRef:
                  name: batchhub
                  key: token
          ports:
            - name: https
              containerPort: 8443
          # Not /healthz: a standby answers 503 there, so it would never be ready, and a rollout would wait for it for ever.
          # An engine listens only once it has its database and its files. There is no liveness probe, as the lease replaces a silent leader.
          readinessProbe:
            tcpSocket:
              port: https
            periodSeconds: 5
          resources:
            requests:
              cpu: 250m
              memory: 512Mi
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          terminationMessagePolicy: FallbackToLogsOnError
          volumeMounts:
            - name: own
              mountPath: /mnt/own
            - name: shared
              mountPath: /mnt/shared
            - name: tls
              mountPath: /etc/batchhub/tls
              readOnly: true
            - name: tmp
              mountPath: /tmp
      volumes:
        - name: shared
          persistentVolumeClaim:
            claimName: batchhub-shared
        - name: tls
          secret:
            secretName: batchhub-tls
            defaultMode: 0440
        - name: tmp
          emptyDir: {}
  # An engine's data directory, which has its part of the audit log.
  volumeClaimTemplates:
    - metadata:
        name: own
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests:
            storage: 5Gi
