apiVersion: v1
kind: ConfigMap
metadata:
  name: shop
data:
  PGHOST: db
  PGUSER: postgres
  LOG_LEVEL: info
---
apiVersion: v1
kind: Secret
metadata:
  name: db
stringData:
  PGPASSWORD: only-an-example
