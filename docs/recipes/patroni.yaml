# PostgreSQL under Patroni 4, rolled with its primary last. See ../how-to/roll-a-replicated-database.md.
# Put in an image of your own that has PostgreSQL, Patroni and curl, and the user that it runs as.
# It needs a Secret named pg, with the keys password and replication-password. Patroni's API is open to the cluster here.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: pg
  annotations:
    gateplan/primary: role=primary
spec:
  replicas: 3
  serviceName: pg-members
  selector:
    matchLabels: { app: pg }
  template:
    metadata:
      labels: { app: pg, cluster-name: pg }
    spec:
      serviceAccountName: pg
      securityContext: { runAsUser: 999, runAsGroup: 999, fsGroup: 999, fsGroupChangePolicy: OnRootMismatch }
      terminationGracePeriodSeconds: 120
      containers:
        - name: patroni
          image: registry.example/patroni:4.1.6
          command: [patroni, /etc/patroni/patroni.yaml]
          env:
            - { name: PATRONI_NAME, valueFrom: { fieldRef: { fieldPath: metadata.name } } }
            - { name: PATRONI_KUBERNETES_NAMESPACE, valueFrom: { fieldRef: { fieldPath: metadata.namespace } } }
            - { name: POD_IP, valueFrom: { fieldRef: { fieldPath: status.podIP } } }
            - { name: PATRONI_POSTGRESQL_CONNECT_ADDRESS, value: "$(POD_IP):5432" }
            - { name: PATRONI_RESTAPI_CONNECT_ADDRESS, value: "$(POD_IP):8008" }
            - { name: PATRONI_SUPERUSER_PASSWORD, valueFrom: { secretKeyRef: { name: pg, key: password } } }
            - {
                name: PATRONI_REPLICATION_PASSWORD,
                valueFrom: { secretKeyRef: { name: pg, key: replication-password } },
              }
          readinessProbe:
            httpGet: { path: /readiness, port: 8008 }
            periodSeconds: 2
            timeoutSeconds: 5
          volumeMounts:
            - { name: data, mountPath: /data }
            - { name: config, mountPath: /etc/patroni }
      volumes: [{ name: config, configMap: { name: pg-patroni } }]
  volumeClaimTemplates:
    - metadata: { name: data }
      spec:
        accessModes: [ReadWriteOnce]
        resources: { requests: { storage: 10Gi } }
---
# It is the primary, or a replica that streams and is less than 1 MB behind.
apiVersion: batch/v1
kind: Job
metadata:
  name: pg-caught-up
  annotations:
    gateplan/member-check: StatefulSet/pg
spec:
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: check
          image: registry.example/patroni:4.1.6
          command: [sh, -ec]
          args:
            - |
              api=http://$GATEPLAN_POD.pg-members:8008
              curl -sf "$api/primary" || curl -sSf "$api/replica?lag=1MB" | grep '"replication_state": "streaming"'
---
apiVersion: batch/v1
kind: Job
metadata:
  name: pg-switchover
  annotations:
    gateplan/switchover: StatefulSet/pg
spec:
  backoffLimit: 3
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: switchover
          image: registry.example/patroni:4.1.6
          command: [sh, -ec]
          args:
            - |
              api=http://$GATEPLAN_POD.pg-members:8008
              curl -sf "$api/replica" || curl -sS --fail-with-body -d "{\"leader\": \"$GATEPLAN_POD\"}" "$api/switchover"
---
apiVersion: v1
kind: ConfigMap
metadata: { name: pg-patroni }
data:
  patroni.yaml: |
    scope: pg
    kubernetes:
      labels: {app: pg}
    restapi:
      listen: 0.0.0.0:8008
    bootstrap:
      dcs:
        loop_wait: 2
        # A commit is acknowledged only once one of the replicas has it.
        synchronous_mode: quorum
      initdb: [data-checksums, {encoding: UTF8}]
    postgresql:
      listen: 0.0.0.0:5432
      data_dir: /data/pg
      pgpass: /tmp/pgpass
      use_pg_rewind: true
      authentication:
        superuser: {username: postgres}
        replication: {username: replicator}
      pg_hba:
        - host all all all scram-sha-256
        - host replication replicator all scram-sha-256
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: { name: pg }
spec:
  maxUnavailable: 1
  selector:
    matchLabels: { app: pg }
---
apiVersion: v1
kind: Service
metadata: { name: pg-members }
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector: { app: pg }
---
apiVersion: v1
kind: Service
metadata: { name: pg }
spec:
  selector: { app: pg, role: primary }
  ports: [{ name: postgres, port: 5432 }]
---
apiVersion: v1
kind: ServiceAccount
metadata: { name: pg }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: { name: pg }
rules:
  - { apiGroups: [""], resources: [pods], verbs: [get, list, watch, patch] }
  - { apiGroups: [""], resources: [configmaps], verbs: [get, list, watch, create, patch, update, delete] }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: { name: pg }
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: Role, name: pg }
subjects: [{ kind: ServiceAccount, name: pg }]
