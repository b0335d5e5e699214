# A Cluster has no observed generation: straight after an apply, its old healthy status is still there.
# So it is ready only when the effects of its spec can be seen.
version: 1
apiVersion: postgresql.cnpg.io/v1
kind: Cluster
operation: cloudnative-pg
wants: healthy, with the image, the major version on disk and the instances that git asks for
owns:
  jobs: "{'cnpg.io/cluster': metadata.name}"
  pods: "{'cnpg.io/cluster': metadata.name}"
  claims: "{'cnpg.io/cluster': metadata.name}"
doubt:
  seconds: 10
  unless: [imageName, imageCatalogRef, instances, storage, walStorage]
destroysData: "true"
operator:
  image: (^|/)cloudnative-pg$
  seen: status.cloudNativePGOperatorHash
restarts:
  fields:
    - imageName|imageCatalogRef|imagePullPolicy|resources|affinity|topologySpreadConstraints|priorityClassName|schedulerName
    - env|envFrom|projectedVolumeTemplate|ephemeralVolumeSource|ephemeralVolumesSizeLimit|plugins|probes
    - seccompProfile|securityContext|podSecurityContext|logLevel|startDelay|stopDelay|livenessProbeTimeout
    - postgresql\.(shared_preload_libraries|extensions)
    # PostgreSQL reads these only when it starts. So may an extension read its own, which have a dot.
    - postgresql\.parameters\["\w+\.\w+"\]
    - postgresql\.parameters\.(shared_buffers|huge_pages?(_size)?|\w+_buffers|\w*shared_memory\w*|io_(method|max_concurrency))
    - postgresql\.parameters\.max_(connections|files_per_process|prepared_transactions|(pred_)?locks_per_transaction)
    - postgresql\.parameters\.max_(wal_senders|replication_slots|worker_processes|logical_replication_workers|active_replication_origins)
    - postgresql\.parameters\.(autovacuum_(max_workers|worker_slots|(multixact_)?freeze_max_age)|(superuser_)?reserved_connections)
    - postgresql\.parameters\.(wal_level|wal_log_hints|track_commit_timestamp|track_activity_query_size|old_snapshot_threshold)
  downtime: "true"
  how: |-
    metadata.?annotations[?'cnpg.io/hibernation'].orValue('') == 'on' ? ''
      : spec.instances > 1 && spec.?primaryUpdateMethod.orValue('') == 'switchover'
        ? 'restarts its replicas and switches over, and takes no writes during the switchover'
        : 'restarts its primary, and takes no writes meanwhile. One open connection can add '
          + string(spec.?smartShutdownTimeout.orValue(180)) + 's to that: a lower spec.smartShutdownTimeout shortens it'

ready: |-
  metadata.?annotations[?'cnpg.io/hibernation'].orValue('') == 'on'
    ? status.conditions.exists(c, c.type == 'cnpg.io/hibernation' && c.reason == 'Hibernated')
      && !pods.exists(p, p.metadata.labels[?'cnpg.io/podRole'].orValue('') == 'instance')
    : status.phase == 'Cluster in healthy state'
      && !status.?conditions.orValue([]).exists(c, c.type == 'cnpg.io/hibernation')
      && status.instances == spec.instances && status.readyInstances == spec.instances
      && status.currentPrimary != '' && status.currentPrimary == status.targetPrimary
progress: |-
  status.?phase.orValue('no phase yet') + ', ' + string(status.?readyInstances.orValue(0)) + '/'
    + string(spec.instances) + ' instances ready' + (has(status.phaseReason) ? ': ' + status.phaseReason : '')

rules:
  - when: |-
      jobs.exists(j, j.metadata.labels[?'cnpg.io/jobRole'].orValue('') == 'major-upgrade')
        && pods.exists(p, p.metadata.labels[?'cnpg.io/podRole'].orValue('') == 'instance'
          && imageOf(p, 'postgres') != status.image)
    state: failed
    why: |-
      'the major-upgrade Job was started beside an old server, which may still be writing (CloudNativePG #10297).'
        + ' Check the data against a backup before you trust it'
  - when: |-
      (has(spec.imageCatalogRef) ? spec.imageCatalogRef.major : imageMajor(spec.imageName))
        > status.pgDataImageInfo.majorVersion
        && jobs.exists(j, j.metadata.labels[?'cnpg.io/jobRole'].orValue('') == 'major-upgrade'
          && j.?status.?conditions.orValue([]).exists(c, c.type in ['Failed', 'FailureTarget'] && c.status == 'True'))
    state: failed
    why: "'the major-upgrade Job failed'"
  # A healthy bootstrap passes through this state too.
  - when: |-
      status.?currentPrimary.orValue('') == '' && status.?phase.orValue('') in ['', 'Setting up primary']
        && size(jobs) == 0 && size(pods) == 0
        && metadata.?annotations[?'cnpg.io/hibernation'].orValue('') != 'on'
        && metadata.?annotations[?'cnpg.io/reconciliationLoop'].orValue('') != 'disabled'
        && claims.exists(c, c.metadata.?annotations[?'cnpg.io/pvcStatus'].orValue('initializing') == 'initializing')
    state: stalled
    seconds: 30
    code: bootstrap-wedged
    meanwhile: "'its first PVC exists, and the operator has not created its Job yet'"
    why: |-
      'its bootstrap is wedged: the PVC '
        + claims.filter(c, c.metadata.?annotations[?'cnpg.io/pvcStatus'].orValue('initializing') == 'initializing')[0].metadata.name
        + ' exists, but the operator never created its Job, after a conflicting status write (CloudNativePG #11036).'
        + ' Upgrade the operator to 1.28.4, 1.29.2 or 1.30.0, or plan again with --allow repair.'
        + ' Do not delete the PVC alone: that makes it unrecoverable'
  - when: |-
      status.phase in ['Cluster is unrecoverable and needs manual intervention', 'Invalid cluster definition',
        'Cluster cannot execute instance online upgrade due to missing architecture binary']
    state: stalled
    # The phase may be left from the spec before, which the operator has not yet looked past.
    seconds: 10
    why: "status.phase + (has(status.phaseReason) ? ': ' + status.phaseReason : '')"
  - when: |-
      status.phase in ['Waiting for user action', 'Cluster has incomplete or invalid image catalog',
        'Unable to create required cluster objects'] || status.phase.startsWith('Cluster cannot proceed')
    state: stalled
    seconds: 120
    why: "status.phase + (has(status.phaseReason) ? ': ' + status.phaseReason : '')"
  - when: has(spec.imageName) && has(status.image) && status.image != spec.imageName
    state: waiting
    why: "'the operator has not taken up the image ' + spec.imageName + ' yet'"
  - when: |-
      metadata.?annotations[?'cnpg.io/hibernation'].orValue('') != 'on'
        && (has(spec.imageCatalogRef) ? spec.imageCatalogRef.major : imageMajor(spec.imageName))
          != status.pgDataImageInfo.majorVersion
    state: waiting
    why: |-
      'the data on disk is still of major version ' + string(status.pgDataImageInfo.majorVersion)
        + ' (' + status.?phase.orValue('no phase') + ')'
  - when: |-
      pods.exists(p, p.metadata.labels[?'cnpg.io/podRole'].orValue('') == 'instance'
        && has(p.metadata.deletionTimestamp))
    state: waiting
    why: |-
      pods.filter(p, has(p.metadata.deletionTimestamp))[0].metadata.name + ' is shutting down, which waits up to '
        + string(spec.?smartShutdownTimeout.orValue(180)) + 's for open connections to close'
  - when: pods.exists(p, p.metadata.labels[?'cnpg.io/podRole'].orValue('') == 'instance' && imageOf(p, 'postgres') != status.image)
    state: waiting
    why: "'not every instance runs ' + status.image + ' yet (' + status.?phase.orValue('no phase') + ')'"

storage:
  claims: |-
    ([{'suffix': '', 'storage': spec.storage}]
      + (has(spec.walStorage) ? [{'suffix': '-wal', 'storage': spec.walStorage}] : [])
      + spec.?tablespaces.orValue([]).map(t, {
          'suffix': '-tbs-' + (t.name.startsWith('_') ? '1' + t.name.substring(1) : t.name)
            .split('_').join('-').split('$').join('-').lowerAscii(),
          'storage': t.storage}))
    .map(v, {
      'names': metadata.name + '-[0-9]+' + v.suffix,
      'count': spec.instances,
      'primary': status.?currentPrimary.orValue('') + v.suffix,
      'size': v.storage.?size.orValue('') != '' ? v.storage.size : v.storage.pvcTemplate.resources.requests.storage})
  labels: "{'cnpg.io/cluster': metadata.name}"
  # With a full disk, the operator never gets as far as resizing.
  grownBy: |-
    status.?phase.orValue('') == 'Not enough disk space' ? 'gateplan'
      : spec.storage.?resizeInUseVolumes.orValue(true) ? 'operator' : 'hand'
  route: With resizeInUseVolumes false, the operator leaves its claims alone. Set it to true, or recreate the instances one at a time.
---
version: 1
apiVersion: postgresql.cnpg.io/v1
kind: Backup
wants: completed
ready: status.phase == 'completed'
progress: status.?phase.orValue('not started')
rules:
  - when: status.phase in ['failed', 'walArchivingFailing', 'invalid backup definition']
    state: failed
    why: "status.phase + (has(status.error) ? ': ' + status.error : '')"
