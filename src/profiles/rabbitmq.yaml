version: 1
apiVersion: rabbitmq.com/v1beta1
kind: RabbitmqCluster
wants: reconciled, with every replica ready
ready: |-
  status.observedGeneration == metadata.generation
    && (spec.?replicas.orValue(1) == 0 ? ['ReconcileSuccess'] : ['ReconcileSuccess', 'AllReplicasReady', 'ClusterAvailable'])
      .all(wanted, status.conditions.exists(c, c.type == wanted && c.status == 'True'))
progress: "!has(status.conditions) ? 'no status yet' : status.conditions.map(c, c.type + ' is ' + c.status).join(', ')"
rules:
  # Its observed generation advances only on success, so a failure has to be believed while that lags.
  - when: status.conditions.exists(c, c.type == 'ReconcileSuccess' && c.status == 'False')
    state: stalled
    why: "'it cannot be reconciled: ' + status.conditions.filter(c, c.type == 'ReconcileSuccess')[0].?message.orValue('')"
destroysData: "true"
storage:
  claims: |-
    [{'names': 'persistence-' + metadata.name + '-server-[0-9]+',
      'count': spec.?replicas.orValue(1),
      'size': spec.?persistence.?storage.orValue('10Gi')}].filter(group, quantity(group.size) > 0.0)
