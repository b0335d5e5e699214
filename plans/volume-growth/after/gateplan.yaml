targets:
  - name: events
    namespace: events
    sources:
      - path: deploy
