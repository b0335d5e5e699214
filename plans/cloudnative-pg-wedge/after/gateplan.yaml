targets:
  - name: ledger
    namespace: ledger
    allow: ["repair:Cluster/ledger"]
    sources:
      - path: deploy
