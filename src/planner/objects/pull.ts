// Images are pulled before a stop, so that a mistyped tag costs no downtime, and a large image costs less.

import { listOf } from '../../base/wording.js';
import { PULL_SECONDS } from '../../gates/pulled.js';
import { type Container, Kinds, type PodSpec } from '../../kube/kinds.js';
import { shortened } from '../../kube/marks.js';
import { keyOf, type ObjectRef } from '../../kube/object.js';
import { valueAt, withValuesFrom } from '../../kube/path.js';
import { containersOf } from '../../kube/pods.js';
import type { Selector } from '../../plan/model.js';
import { referencesOf } from '../desired/references.js';
import { gateOn, selectedBy, selectorOf } from '../procedure/gate-parts.js';
import { Rank } from '../procedure/placement.js';
import { type Procedure, step } from '../procedure/procedure.js';

const MOST_PODS = 16;
const LIMIT_SECONDS = 2 * PULL_SECONDS;
export const ON_ONE_NODE = 'kubernetes.io/hostname';
/** What decides where a pod may run, whether it is admitted, and with which credentials it pulls. */
const COPIED = [['imagePullSecrets'], ['serviceAccountName'], ['nodeSelector'], ['tolerations'], ['securityContext']];

export interface Pull {
  /** The spec of the pods that will need the images, and their number. */
  spec: PodSpec | undefined;
  pods: number;
  /** Selects the pods that run now, whose nodes will need the images. */
  running: Selector;
  /** Images that need no pull. */
  present: string[];
}

export function pullStep({ namespace, kind, name }: ObjectRef, pull: Pull): Procedure | undefined {
  const { spec, pods, running, present } = pull;
  const byImage = new Map(containersOf(spec).map((container) => [container.image, container]));
  const containers = [...byImage.values()].filter(({ image }) => image && !present.includes(image));
  if (containers.length === 0 || pods === 0) return undefined;

  const ref = { ...Kinds.Job, namespace, name: shortened(`gateplan-pull-${kind.toLowerCase()}-${name}`, 63) };
  const self = { ...Kinds.Job, metadata: { namespace, name: ref.name } };
  const pod = pullingPod(spec, containers, running, selectorOf(self));
  const size = Math.min(pods, MOST_PODS);
  // After a kill, the deadline and the TTL remove the Job.
  const limits = { backoffLimit: 1000, activeDeadlineSeconds: LIMIT_SECONDS, ttlSecondsAfterFinished: LIMIT_SECONDS };
  const manifest = { ...self, spec: { completions: size, parallelism: size, ...limits, template: { spec: pod } } };
  return step('pull', ref, {
    title: `Pull ${listOf(containers.map(({ image }) => String(image)))} ahead of the stop`,
    after: referencesOf(manifest).map((needed) => ({
      key: keyOf(needed.ref),
      until: 'written',
      reason: needed.reason,
      rank: Rank.reference,
    })),
    action: { type: 'create', manifest, generated: true, probe: true },
    gate: gateOn(ref, { type: 'pulled' }, 'no pull has failed', {
      queries: { pods: selectedBy(self) },
      essential: true,
      timeoutSeconds: LIMIT_SECONDS,
    }),
    wayOut: 'Nothing has been stopped. Correct the image in git, or push it, and apply again.',
  });
}

/** The pods prefer the nodes of those that run now, and avoid each other. */
function pullingPod(spec: PodSpec | undefined, containers: Container[], running: Selector, own: Selector): object {
  const near = (labelSelector: Selector, weight: number): object => ({
    preferredDuringSchedulingIgnoredDuringExecution: [
      { weight, podAffinityTerm: { labelSelector, topologyKey: ON_ONE_NODE } },
    ],
  });
  return {
    ...withValuesFrom({}, spec, COPIED),
    affinity: {
      nodeAffinity: valueAt(spec, ['affinity', 'nodeAffinity']),
      podAffinity: near(running, 50),
      podAntiAffinity: near(own, 100),
    },
    automountServiceAccountToken: false,
    restartPolicy: 'OnFailure',
    terminationGracePeriodSeconds: 1,
    containers: containers.map((container, index) => ({
      ...withValuesFrom({}, container, [['image'], ['imagePullPolicy'], ['securityContext']]),
      name: `image-${index}`,
      // No image has this program, so none of their own code runs.
      command: ['/gateplan-only-pulls'],
    })),
  };
}
