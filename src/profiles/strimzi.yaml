version: 1
apiVersion: kafka.strimzi.io/v1
kind: Kafka
wants: Ready, for this generation
ready: |-
  status.observedGeneration == metadata.generation
    && status.conditions.exists(c, c.type in ['Ready', 'ReconciliationPaused'] && c.status == 'True')
progress: "'not Ready yet'"
rules:
  - when: status.?observedGeneration.orValue(0) < metadata.generation
    state: waiting
    why: "'the operator has not seen generation ' + string(metadata.generation) + ' yet'"
  - when: status.conditions.exists(c, c.?reason.orValue('') == 'KafkaStorage')
    state: failed
    why: "'it ignores the change to its storage: ' + status.conditions.filter(c, c.?reason.orValue('') == 'KafkaStorage')[0].message"
  # Its word for an error, which it keeps retrying.
  - when: status.conditions.exists(c, c.type == 'NotReady' && c.status == 'True' && c.?reason.orValue('') != 'Creating')
    state: stalled
    seconds: 120
    why: "'NotReady: ' + status.conditions.filter(c, c.type == 'NotReady')[0].?message.orValue('')"
destroysData: |-
  spec.kafka.storage.?deleteClaim.orValue(false)
    || spec.kafka.storage.?volumes.orValue([]).exists(v, v.?deleteClaim.orValue(false))
storage:
  # Before node pools, the sizes were here.
  claims: |-
    !has(spec.kafka.storage) || !has(spec.kafka.replicas) ? [] : (spec.kafka.storage.type == 'jbod'
      ? spec.kafka.storage.volumes.map(v, {'prefix': 'data-' + string(v.id), 'volume': v})
      : [{'prefix': 'data', 'volume': spec.kafka.storage}])
    .filter(one, one.volume.type == 'persistent-claim')
    .map(one, {'names': one.prefix + '-' + metadata.name + '-kafka-[0-9]+', 'count': spec.kafka.replicas, 'size': one.volume.size})
---
# A pool has no Ready condition: its Kafka has. What can be checked here is its claims.
version: 1
apiVersion: kafka.strimzi.io/v1
kind: KafkaNodePool
wants: no warning about its storage
ready: "true"
rules:
  - when: status.conditions.exists(c, c.?reason.orValue('') == 'KafkaStorage')
    state: failed
    why: "'it ignores the change to its storage: ' + status.conditions.filter(c, c.?reason.orValue('') == 'KafkaStorage')[0].message"
destroysData: spec.storage.?deleteClaim.orValue(false) || spec.storage.?volumes.orValue([]).exists(v, v.?deleteClaim.orValue(false))
storage:
  claims: |-
    (spec.storage.type == 'jbod'
      ? spec.storage.volumes.map(v, {'prefix': 'data-' + string(v.id), 'volume': v})
      : [{'prefix': 'data', 'volume': spec.storage}])
    .filter(one, one.volume.type == 'persistent-claim')
    .map(one, {
      'names': one.prefix + '-' + metadata.labels['strimzi.io/cluster'] + '-' + metadata.name + '-[0-9]+',
      'count': spec.replicas,
      'size': one.volume.size})
