# Its observed generation is only on its conditions.
version: 1
apiVersion: monitoring.coreos.com/v1
kind: Prometheus
wants: Available and Reconciled, for this generation
ready: |-
  spec.?paused.orValue(false) || ['Available', 'Reconciled'].all(wanted, status.conditions.exists(c,
    c.type == wanted && c.status == 'True' && c.observedGeneration == metadata.generation))
progress: |-
  !has(status.conditions) ? 'no status yet' : status.conditions.map(c, c.type + ' is ' + c.status
    + (c.?observedGeneration.orValue(0) < metadata.generation ? ' for an earlier generation' : '')).join(', ')
rules:
  - when: status.conditions.exists(c, c.type == 'Reconciled' && c.status == 'False' && c.observedGeneration == metadata.generation)
    state: stalled
    why: "'it cannot be reconciled: ' + status.conditions.filter(c, c.type == 'Reconciled')[0].?message.orValue('')"
storage:
  claims: |-
    !spec.?storage.?volumeClaimTemplate.hasValue() ? [] : [{
      'names': spec.storage.volumeClaimTemplate.?metadata.?name.orValue('prometheus-' + metadata.name + '-db')
        + '-prometheus-' + metadata.name + '(-shard-[0-9]+)?-[0-9]+',
      'count': spec.?replicas.orValue(1) * spec.?shards.orValue(1),
      'size': spec.storage.volumeClaimTemplate.spec.resources.requests.storage}]
  grownBy: "'hand'"
  route: |-
    Take the operator's documented route:
    1. Raise each claim's spec.resources.requests.storage with kubectl patch.
    2. Commit the new size together with spec.paused: true, and apply.
    3. Delete its StatefulSets, leaving their pods: kubectl delete statefulset -l operator.prometheus.io/name=NAME --cascade=orphan
    4. Remove spec.paused, and apply.
