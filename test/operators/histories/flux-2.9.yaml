# What flux-2.9 did in the stories of ../stories. Written by npm run test:operators.

a stop under a suspended Kustomization:
  suspend:
    - { application: ready, answered: "true", replicas: "2" }
    - { application: suspended, answered: "false", replicas: "2" }
    - { application: suspended, answered: "true", replicas: "2" }
  scale to 0:
    - { application: suspended, answered: "true", replicas: "2" }
    - { application: suspended, answered: "true", replicas: "0" }
  resume:
    - { application: suspended, answered: "true", replicas: "0" }
    - { application: at work, answered: "false", replicas: "0" }
    - { application: at work, answered: "false", replicas: "2" }
    - { application: ready, answered: "false", replicas: "2" }
    - { application: ready, answered: "true", replicas: "2" }
a new image in a Kustomization:
  merge:
    - { application: ready, image: postgres:16 }
    - { application: at work, image: postgres:16 }
    - { application: ready, image: postgres:16 }
    - { application: at work, image: postgres:16 }
    - { application: at work, image: postgres:17 }
    - { application: ready, image: postgres:17 }
a larger size in a Kustomization:
  merge:
    - { application: ready, size: 10Gi }
    - { application: at work, size: 10Gi }
    - { application: failed, size: 10Gi }
a Kustomization that leaves git:
  merge:
    - { application: ready, size: 10Gi }
    - { application: at work, size: 10Gi }
    - { application: ready, size: 10Gi }
    - { application: terminating, size: 10Gi }
    - { application: terminating, size: none }
    - { application: none, size: none }
a suspended Kustomization that leaves git:
  suspend:
    - { application: ready, size: 10Gi }
    - { application: suspended, size: 10Gi }
  merge:
    - { application: suspended, size: 10Gi }
    - { application: terminating, size: 10Gi }
    - { application: none, size: 10Gi }
a larger size in a HelmRelease:
  merge:
    - { application: ready, size: 10Gi }
    - { application: at work, size: 10Gi }
    - { application: failed, size: 10Gi }
    - { application: stalled, size: 10Gi }
a new image in a HelmRelease:
  merge:
    - { application: ready, image: postgres:16 }
    - { application: at work, image: postgres:16 }
    - { application: at work, image: postgres:17 }
    - { application: ready, image: postgres:17 }
a stop under a suspended HelmRelease:
  suspend:
    - { application: ready, answered: "true", replicas: "2" }
    - { application: suspended, answered: "false", replicas: "2" }
    - { application: suspended, answered: "true", replicas: "2" }
  scale to 0:
    - { application: suspended, answered: "true", replicas: "2" }
    - { application: suspended, answered: "true", replicas: "0" }
  resume:
    - { application: suspended, answered: "true", replicas: "0" }
    - { application: at work, answered: "false", replicas: "0" }
    - { application: at work, answered: "false", replicas: "2" }
    - { application: at work, answered: "true", replicas: "2" }
    - { application: ready, answered: "true", replicas: "2" }
a larger size under force:
  merge:
    - { application: ready, size: 10Gi }
    - { application: at work, size: 10Gi }
    - { application: at work, size: none }
    - { application: at work, size: 11Gi }
    - { application: ready, size: 11Gi }
a HelmRelease that leaves git:
  merge:
    - { application: ready, size: 10Gi }
    - { application: terminating, size: 10Gi }
    - { application: terminating, size: none }
    - { application: none, size: none }
a suspended HelmRelease that leaves git:
  suspend:
    - { application: ready, size: 10Gi }
    - { application: suspended, size: 10Gi }
  merge:
    - { application: suspended, size: 10Gi }
    - { application: terminating, size: 10Gi }
    - { application: none, size: 10Gi }
