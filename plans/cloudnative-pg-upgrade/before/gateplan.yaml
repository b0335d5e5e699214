targets:
  - name: payments
    namespace: payments
    sources:
      - path: deploy
