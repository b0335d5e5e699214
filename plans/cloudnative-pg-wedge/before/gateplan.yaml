targets:
  - name: ledger
    namespace: ledger
    sources:
      - path: deploy
