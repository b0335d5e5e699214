version: 1
apiVersion: elasticsearch.k8s.elastic.co/v1
kind: Elasticsearch
wants: Ready and not red, for this generation
ready: status.observedGeneration == metadata.generation && status.phase == 'Ready' && status.health in ['green', 'yellow']
progress: "status.?phase.orValue('no phase yet') + ', health ' + status.?health.orValue('unknown')"
rules:
  - when: status.phase == 'Invalid'
    state: failed
    why: "'its spec is Invalid'"
  - when: status.observedGeneration == metadata.generation && status.phase == 'Stalled'
    state: stalled
    seconds: 120
    why: "'it is Stalled: the shards of a node that is leaving have nowhere to go'"
destroysData: spec.?volumeClaimDeletePolicy.orValue('') != 'DeleteOnScaledownOnly'
storage:
  claims: |-
    spec.nodeSets.map(set, set.?volumeClaimTemplates.orValue([]).map(template, {
      'names': template.metadata.name + '-' + metadata.name + '-es-' + set.name + '-[0-9]+',
      'count': set.count,
      'size': template.spec.resources.requests.storage}))
