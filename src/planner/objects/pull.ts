// Before a stop, pods like the new ones are scheduled and pull their images. So a mistyped tag or a cordoned node costs
// no downtime, and a large image costs less.

import { groupBy } from '../../base/grouping.js';
import { listOf } from '../../base/wording.js';
import { PULL_SECONDS } from '../../gates/pulled.js';
import { canonicalJson } from '../../kube/json.js';
import {
  type Container,
  itemsOf,
  Kinds,
  type LabelSelector,
  type PodSpec,
  type PodTemplate,
} from '../../kube/kinds.js';
import { shortened } from '../../kube/marks.js';
import { keyOf, type ObjectRef } from '../../kube/object.js';
import { valueAt, withValuesFrom } from '../../kube/path.js';
import { inAll, type NodeTerms, nodeAffinityFor, REQUIRED, termsOfPod } from '../../kube/placement.js';
import { containersOf } from '../../kube/pods.js';
import { podUsage } from '../../kube/quotas.js';
import { selects } from '../../kube/selector.js';
import type { Check, Selector } from '../../plan/model.js';
import { MASK } from '../../plan/secrets.js';
import { referencesOf } from '../desired/references.js';
import { gateOn, selectedBy, selectorOf } from '../procedure/gate-parts.js';
import { Rank } from '../procedure/placement.js';
import { type Procedure, sideBySide, step } from '../procedure/procedure.js';

const MOST_PODS = 16;
const LIMIT_SECONDS = 12 * PULL_SECONDS;
export const ON_ONE_NODE = 'kubernetes.io/hostname';
/** What decides where a pod may run, whether it is admitted, and with which credentials it pulls. */
const COPIED = [
  ...['imagePullSecrets', 'serviceAccountName', 'securityContext'],
  ...['tolerations', 'runtimeClassName', 'schedulerName'],
].map((field) => [field]);
const PLACED: Check = { type: 'placed' };

export interface Pull {
  template: PodTemplate | undefined;
  /** For each pod that is to come: the nodes that reach its volumes. */
  pods: NodeTerms[];
  /** Selects the pods that run now, whose nodes will need the images. */
  running: Selector;
  /** The spec of the pods that go down first, and leave their room to the new ones. */
  replaces?: PodSpec;
  /** Images that need no pull. */
  present: string[];
}

/** One Job for the pods of each zone, or of each node where volumes are local. */
export function pullSteps(owner: ObjectRef, pull: Pull): Procedure | undefined {
  const places = [...groupBy(pull.pods, (nodes) => canonicalJson(nodes ?? null)).values()].slice(0, MOST_PODS);
  return sideBySide(places.map((pods, at) => pullStep(owner, { ...pull, pods }, at > 0 ? `-${at + 1}` : '')));
}

function pullStep({ namespace, kind, name }: ObjectRef, pull: Pull, suffix: string): Procedure | undefined {
  const { template, pods, present, replaces } = pull;
  const all = [...new Map(containersOf(template?.spec).map((container) => [container.image, container])).values()];
  const pulled = all.filter(({ image }) => image && !present.includes(image));
  const containers = pulled.length > 0 || !replaces ? pulled : all.filter(({ image }) => image !== MASK).slice(0, 1);
  if (containers.length === 0) return undefined;

  const ref = { ...Kinds.Job, namespace, name: shortened(`gateplan-pull-${kind.toLowerCase()}-${name}${suffix}`, 63) };
  const self = { ...Kinds.Job, metadata: { namespace, name: ref.name } };
  const pod = pullingPod(pull, containers, selectorOf(self));
  const size = Math.min(pods.length, MOST_PODS);
  // After a kill, the deadline and the TTL remove the Job.
  const limits = { backoffLimit: 1000, activeDeadlineSeconds: LIMIT_SECONDS, ttlSecondsAfterFinished: PULL_SECONDS };
  const manifest = { ...self, spec: { completions: size, parallelism: size, ...limits, template: { spec: pod } } };
  const images = listOf(pulled.map(({ image }) => String(image)));
  const check: Check = images ? { type: 'all', checks: [PLACED, { type: 'pulled' }] } : PLACED;
  return step('pull', ref, {
    title: images ? `Pull ${images} ahead of the stop` : `Find a node for ${kind}/${name} ahead of the stop`,
    after: referencesOf(manifest).map((needed) => ({
      key: keyOf(needed.ref),
      until: 'written',
      reason: needed.reason,
      rank: Rank.reference,
    })),
    action: { type: 'create', manifest, generated: true, probe: true },
    gate: gateOn(ref, check, `a node for each pod${images && ', and no pull has failed'}`, {
      queries: { pods: selectedBy(self) },
      essential: true,
      graceSeconds: PULL_SECONDS,
    }),
    wayOut: `Nothing has been stopped. ${images && 'Correct the image in git, or push it. '}If no node fits, uncordon or add one, or correct the pod template. Then apply again.`,
  });
}

/** The pods prefer the nodes of those that run now, and avoid each other. */
function pullingPod({ template, pods, running, replaces }: Pull, containers: Container[], own: Selector): object {
  const { spec, metadata } = template ?? {};
  const near = (side: string, labelSelector: Selector, weight: number): object => {
    const terms = itemsOf(valueAt(spec, ['affinity', side, REQUIRED]) as { labelSelector?: LabelSelector }[]);
    // What the pods ask of their own kind, these ask of each other. The old pods will be gone.
    const required = terms.map((term) =>
      term.labelSelector && selects(term.labelSelector, metadata?.labels) ? { ...term, labelSelector: own } : term,
    );
    return {
      [REQUIRED]: required.length > 0 ? required : undefined,
      preferredDuringSchedulingIgnoredDuringExecution: [
        { weight, podAffinityTerm: { labelSelector, topologyKey: ON_ONE_NODE } },
      ],
    };
  };
  // A pod that names its node goes past the scheduler and its taints, and nothing would check it against its volumes.
  const named = spec?.nodeName
    ? [{ matchFields: [{ key: 'metadata.name', operator: 'In', values: [spec.nodeName] }] }]
    : undefined;
  const requests = replaces && addedRequests(replaces, spec);
  return {
    ...withValuesFrom({}, spec, [...COPIED, ...(requests ? [['priorityClassName']] : [])]),
    ...(named && { tolerations: [{ operator: 'Exists' }] }),
    affinity: {
      nodeAffinity: nodeAffinityFor(inAll([termsOfPod(spec), named, pods[0]])),
      podAffinity: near('podAffinity', running, 50),
      podAntiAffinity: near('podAntiAffinity', own, 100),
    },
    automountServiceAccountToken: false,
    restartPolicy: 'OnFailure',
    terminationGracePeriodSeconds: 1,
    containers: containers.map((container, index) => ({
      ...withValuesFrom({}, container, [['image'], ['imagePullPolicy'], ['securityContext']]),
      name: `image-${index}`,
      // No image has this program, so none of their own code runs.
      command: ['/gateplan-only-pulls'],
      resources: index === 0 && requests ? { requests } : undefined,
    })),
  };
}

/** A node needs room only for what a pod asks beyond the one that it replaces. */
function addedRequests(old: PodSpec, spec: PodSpec | undefined): Record<string, string> | undefined {
  const added = ['cpu', 'memory'].flatMap((resource) => {
    const thousandths = (podUsage(spec, resource) - podUsage(old, resource)) / 10n ** 6n;
    return thousandths > 0n ? [[resource, resource === 'cpu' ? `${thousandths}m` : `${thousandths / 1000n}`]] : [];
  });
  return added.length > 0 ? Object.fromEntries(added) : undefined;
}
