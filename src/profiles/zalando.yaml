# It has no conditions and no observed generation.
version: 1
apiVersion: acid.zalan.do/v1
kind: postgresql
wants: Running, with every pod ready
owns:
  pods: "{'application': 'spilo', 'cluster-name': metadata.name}"
doubt: { seconds: 10 }
destroysData: "true"
ready: status.PostgresClusterStatus == 'Running'
progress: status.?PostgresClusterStatus.orValue('no status yet')
rules:
  # It may be left from the spec before, which the operator has not yet looked past.
  - when: status.PostgresClusterStatus in ['CreateFailed', 'UpdateFailed', 'SyncFailed', 'Invalid']
    state: stalled
    seconds: 15
    why: status.PostgresClusterStatus
  - when: |-
      pods.exists(p, has(p.metadata.deletionTimestamp)
        || !p.?status.?conditions.orValue([]).exists(c, c.type == 'Ready' && c.status == 'True'))
    state: waiting
    why: "'not every pod is ready'"
storage:
  claims: "[{'names': 'pgdata-' + metadata.name + '-[0-9]+', 'count': spec.numberOfInstances, 'size': spec.volume.size}]"
