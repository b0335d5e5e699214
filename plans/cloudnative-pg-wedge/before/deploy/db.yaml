apiVersion: postgresql.cnpg.io/v1
kind: Cluster
metadata:
  name: ledger
  annotations:
    # As a plain apply does, this takes an accepted request for success.
    gateplan/wait: "false"
spec:
  instances: 1
  imageName: ghcr.io/cloudnative-pg/postgresql:17.6-standard-bookworm
  storage:
    size: 10Gi
