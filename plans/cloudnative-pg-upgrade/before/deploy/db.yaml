apiVersion: postgresql.cnpg.io/v1
kind: Cluster
metadata:
  name: payments
spec:
  instances: 2
  imageName: ghcr.io/cloudnative-pg/postgresql:16.10-standard-bookworm
  storage:
    size: 10Gi
  backup:
    barmanObjectStore:
      destinationPath: s3://backups/payments
      serverName: payments-16
      s3Credentials:
        inheritFromIAMRole: true
