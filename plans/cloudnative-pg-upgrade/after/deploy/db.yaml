apiVersion: postgresql.cnpg.io/v1
kind: Cluster
metadata:
  name: payments
spec:
  instances: 2
  imageName: ghcr.io/cloudnative-pg/postgresql:17.6-standard-bookworm
  storage:
    size: 10Gi
  backup:
    barmanObjectStore:
      destinationPath: s3://backups/payments
      serverName: payments-17
      s3Credentials:
        inheritFromIAMRole: true
