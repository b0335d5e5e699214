targets:
  - name: shop
    namespace: shop
    sources:
      - path: deploy
