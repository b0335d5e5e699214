# Its observed generation is only on its conditions.
version: 1
apiVersion: cert-manager.io/v1
kind: Certificate
wants: issued, for this generation
ready: status.conditions.exists(c, c.type == 'Ready' && c.status == 'True' && c.observedGeneration == metadata.generation)
progress: |-
  !has(status.conditions) ? 'no status yet'
    : status.conditions.map(c, c.type + ' is ' + c.status + (has(c.reason) ? ' (' + c.reason + ')' : '')).join(', ')
rules:
  # A failed renewal leaves the certificate valid, and so does not count.
  - when: |-
      !status.conditions.exists(c, c.type == 'Ready' && c.status == 'True')
        && status.conditions.exists(c, c.type == 'Issuing' && c.status == 'False' && c.reason != 'Issued'
          && c.observedGeneration == metadata.generation)
    state: failed
    why: "'issuing failed: ' + status.conditions.filter(c, c.type == 'Issuing')[0].?message.orValue('')"
