apiVersion: apps/v1
kind: Deployment
metadata:
  name: api
  annotations:
    gateplan/after: Job/migrate-1-4-0
spec:
  replicas: 2
  selector:
    matchLabels: {app: api}
  template:
    metadata:
      labels: {app: api}
    spec:
      containers:
        - name: api
          image: registry.example.com/shop/api:1.4.0
          envFrom:
            - configMapRef: {name: shop}
            - secretRef: {name: db}
          readinessProbe:
            httpGet: {path: /healthz, port: 8080}
---
apiVersion: v1
kind: Service
metadata:
  name: api
spec:
  selector: {app: api}
  ports:
    - {name: http, port: 80, targetPort: 8080}
