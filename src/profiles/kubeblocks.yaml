# Its claims may be in other clusters, and may lack their labels: the operation finds them, by name.
version: 1
apiVersion: apps.kubeblocks.io/v1
kind: Cluster
operation: kubeblocks-cluster
wants: the operator converged, with every component running and up to date
destroysData: "true"
storage:
  grownBy: "'gateplan'"
ready: |-
  status.observedGeneration == metadata.generation && status.phase in ['Running', 'Stopped']
    && (status.phase == 'Running' || spec.?componentSpecs.orValue([]).all(c, c.?stop.orValue(false)))
    && [status.?components.orValue({}), status.?shardings.orValue({})].all(parts,
      parts.all(name, parts[name].?phase.orValue('') in ['Running', 'Stopped'] && parts[name].?upToDate.orValue(true)))
progress: |-
  'the operator has not converged: ' + (status.?phase.orValue('') == 'Running'
    ? 'a component is not up to date' : 'its phase is ' + status.?phase.orValue('not set'))
rules:
  - when: status.?observedGeneration.orValue(0) < metadata.generation
    state: waiting
    why: "'the operator has not converged: it has not seen generation ' + string(metadata.generation) + ' yet'"
  # These phases are worked out anew each time, and can clear.
  - when: status.phase in ['Failed', 'Abnormal']
    state: stalled
    seconds: 120
    why: "'its phase is ' + status.phase + (has(status.message) ? ': ' + status.message : '')"
---
version: 1
apiVersion: operations.kubeblocks.io/v1alpha1
kind: OpsRequest
operation: kubeblocks-ops
wants: the phase Succeed
ready: status.phase == 'Succeed'
progress: "'its phase is ' + status.?phase.orValue('not set') + (has(status.progress) ? ', at ' + status.progress : '')"
rules:
  - when: status.phase in ['Failed', 'Cancelled', 'Aborted']
    state: failed
    why: |-
      'its phase is ' + status.phase + (size(status.?conditions.orValue([])) > 0
        ? ': ' + status.conditions[size(status.conditions) - 1].?message.orValue('') : '')
