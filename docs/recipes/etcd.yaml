# etcd, rolled with its leader last. It can also be scaled, and rebuilt on other storage. See ../how-to/roll-a-replicated-database.md.
# Put in an image of your own that has etcd, etcdctl, a shell and curl: the makers' image has no shell.
# It has no TLS and no authentication. Add both before it holds anything that matters.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: etcd
  annotations:
    gateplan/primary: role=leader
spec:
  replicas: 3
  serviceName: etcd
  podManagementPolicy: Parallel
  selector:
    matchLabels: { app: etcd }
  template:
    metadata:
      labels: { app: etcd }
    spec:
      serviceAccountName: etcd
      # Kubernetes would set ETCD_CLIENT_PORT and the like, and etcd reads every variable that begins so.
      enableServiceLinks: false
      containers:
        - name: etcd
          image: registry.example/etcd:3.4.16
          command: [sh, -ec]
          args:
            - |
              self=http://$HOSTNAME.etcd:2380
              members() { etcdctl --endpoints=etcd-client:2379 --command-timeout=2s member "$@"; }
              state=new
              cluster=etcd-0=http://etcd-0.etcd:2380,etcd-1=http://etcd-1.etcd:2380,etcd-2=http://etcd-2.etcd:2380
              # With no data, and a cluster that answers, this member is new or is being rebuilt.
              if [ ! -d /data/member ] && members list >/dev/null; then
                state=existing
                former=$(members list | grep "$self, http" | cut -d, -f1)
                while [ -n "$former" ] && members list | grep -q "^$former"; do members remove "$former" || sleep 1; done
                until members list | grep -q "$self"; do members add "$HOSTNAME" --peer-urls="$self" || sleep 1; done
                cluster=$(members list | sed -E 's|.*(http://([^.]+)\.etcd:2380).*|\2=\1|' | xargs | tr ' ' ,)
              fi
              exec etcd --name="$HOSTNAME" --data-dir=/data --pre-vote \
                --initial-cluster="$cluster" --initial-cluster-state=$state \
                --listen-peer-urls=http://0.0.0.0:2380 --initial-advertise-peer-urls="$self" \
                --listen-client-urls=http://0.0.0.0:2379 --advertise-client-urls="http://$HOSTNAME.etcd:2379"
          readinessProbe:
            httpGet: { path: /health, port: 2379 }
            periodSeconds: 2
            timeoutSeconds: 5
          volumeMounts: [{ name: data, mountPath: /data }]
        # etcd labels no pod, so this does.
        - name: role
          image: registry.example/etcd:3.4.16
          command: [sh, -c]
          args:
            - |
              trap exit TERM
              account=/var/run/secrets/kubernetes.io/serviceaccount
              while sleep 1; do
                role=follower
                curl -sf -m 2 localhost:2379/metrics | grep -q '^etcd_server_is_leader 1' && role=leader
                [ $role = "$written" ] || {
                  curl -sSf -m 5 -o /dev/null --cacert $account/ca.crt -H "Authorization: Bearer $(cat $account/token)" \
                    -X PATCH -H 'Content-Type: application/merge-patch+json' \
                    -d "{\"metadata\": {\"labels\": {\"role\": \"$role\"}}}" \
                    "https://kubernetes.default.svc/api/v1/namespaces/$(cat $account/namespace)/pods/$HOSTNAME" && written=$role
                }
              done
  volumeClaimTemplates:
    - metadata: { name: data }
      spec:
        accessModes: [ReadWriteOnce]
        resources: { requests: { storage: 10Gi } }
---
# A read that needs a quorum succeeds only once this member has caught up.
apiVersion: batch/v1
kind: Job
metadata:
  name: etcd-caught-up
  annotations:
    gateplan/member-check: StatefulSet/etcd
spec:
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: check
          image: registry.example/etcd:3.4.16
          command: [etcdctl, "--endpoints=$(GATEPLAN_POD).etcd:2379", endpoint, health]
---
# To the lowest other ordinal, which also stays in a scale-down.
apiVersion: batch/v1
kind: Job
metadata:
  name: etcd-move-leader
  annotations:
    gateplan/switchover: StatefulSet/etcd
spec:
  backoffLimit: 2
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: move
          image: registry.example/etcd:3.4.16
          command: [sh, -ec]
          args:
            - |
              ask() { etcdctl --endpoints="$GATEPLAN_POD.etcd:2379" "$@"; }
              status=$(ask endpoint status)
              [ "$(echo "$status" | cut -d, -f5)" = ' true' ] || exit 0
              next=etcd-0
              [ "$GATEPLAN_ORDINAL" != 0 ] || next=etcd-1
              ask move-leader "$(ask member list | grep ", $next," | cut -d, -f1)"
---
apiVersion: batch/v1
kind: Job
metadata:
  name: etcd-remove-member
  annotations:
    gateplan/before-scale-down: StatefulSet/etcd
spec:
  backoffLimit: 3
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: remove
          image: registry.example/etcd:3.4.16
          command: [sh, -ec]
          args:
            - |
              members=$(etcdctl --endpoints=etcd-0.etcd:2379 member list)
              id=$(echo "$members" | grep "//$GATEPLAN_POD\." | cut -d, -f1)
              [ -z "$id" ] || etcdctl --endpoints=etcd-0.etcd:2379 member remove "$id"
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: { name: etcd }
spec:
  maxUnavailable: 1
  selector:
    matchLabels: { app: etcd }
---
apiVersion: v1
kind: Service
metadata: { name: etcd }
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector: { app: etcd }
  ports: [{ name: peer, port: 2380 }]
---
apiVersion: v1
kind: Service
metadata: { name: etcd-client }
spec:
  selector: { app: etcd }
  ports: [{ name: client, port: 2379 }]
---
apiVersion: v1
kind: ServiceAccount
metadata: { name: etcd }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: { name: etcd }
rules:
  - { apiGroups: [""], resources: [pods], verbs: [patch] }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: { name: etcd }
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: Role, name: etcd }
subjects: [{ kind: ServiceAccount, name: etcd }]
