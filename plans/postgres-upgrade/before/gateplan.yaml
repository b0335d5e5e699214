targets:
  - name: orders
    namespace: orders
    sources:
      - path: deploy
