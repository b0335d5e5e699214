apiVersion: batch/v1
kind: Job
metadata:
  name: migrate-1-4-0
  annotations:
    gateplan/after: StatefulSet/db
spec:
  backoffLimit: 2
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: migrate
          image: registry.example.com/shop/api:1.4.0
          args: [migrate]
          envFrom:
            - configMapRef: {name: shop}
            - secretRef: {name: db}
