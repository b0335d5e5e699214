apiVersion: apps.kubeblocks.io/v1
kind: Cluster
metadata:
  name: stock
  annotations:
    apps.kubeblocks.io/multi-cluster-placement: east,west,north
spec:
  terminationPolicy: DoNotTerminate
  componentSpecs:
    - name: mysql
      componentDef: mysql-8.0
      replicas: 3
      enableInstanceAPI: true
      volumeClaimTemplates:
        - name: data
          spec:
            accessModes: [ReadWriteOnce]
            resources:
              requests:
                storage: 10Gi
