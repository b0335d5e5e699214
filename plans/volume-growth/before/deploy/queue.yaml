apiVersion: v1
kind: Service
metadata:
  name: queue
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector: {app: queue}
  ports:
    - {name: client, port: 4222}
    - {name: cluster, port: 6222}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: queue
spec:
  serviceName: queue
  replicas: 3
  podManagementPolicy: Parallel
  selector:
    matchLabels: {app: queue}
  template:
    metadata:
      labels: {app: queue}
    spec:
      containers:
        - name: nats
          image: nats:2.11.8
          args:
            - --name=$(POD_NAME)
            - --jetstream
            - --store_dir=/data
            - --http_port=8222
            - --cluster_name=queue
            - --cluster=nats://0.0.0.0:6222
            - --routes=nats://queue-0.queue:6222,nats://queue-1.queue:6222,nats://queue-2.queue:6222
          env:
            - name: POD_NAME
              valueFrom:
                fieldRef: {fieldPath: metadata.name}
          readinessProbe:
            httpGet: {path: /healthz, port: 8222}
          volumeMounts:
            - {name: data, mountPath: /data}
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests:
            storage: 10Gi
