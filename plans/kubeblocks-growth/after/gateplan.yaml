targets:
  - name: stock
    namespace: stock
    members: { east: member1, west: member2, north: member3 }
    sources:
      - path: deploy
