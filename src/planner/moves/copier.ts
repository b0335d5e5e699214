// The Jobs that look at a new volume, and fill it.

import { requestOf } from '../../kube/claims.js';
import { type Claim, itemsOf, Kinds, type PodSpec, type Workload } from '../../kube/kinds.js';
import type { KubeObject, ObjectRef } from '../../kube/object.js';
import { valueAt, withValuesFrom } from '../../kube/path.js';
import { belongsTo, isActive, mountedClaims, podTemplateOf } from '../../kube/pods.js';
import { parseQuantity } from '../../kube/quantity.js';
import { selects } from '../../kube/selector.js';
import { exceedsQuota, lacksPermission, reasonOf, webhookCannotAnswer } from '../compare/refusals.js';
import type { Facts } from '../facts/facts.js';
import type { Transfer } from '../facts/move.js';
import { orNone } from '../facts/or-none.js';
import { ON_ONE_NODE } from '../objects/pull.js';
import { selectorOf } from '../procedure/gate-parts.js';
import { block, type Remarks } from '../procedure/object-plan.js';
import { COPY_SCRIPT, type CopyPhase } from './copy-script.js';
import { departureOf } from './departures.js';
import { jobRefOf } from './staged.js';

const DEFAULT_COPY_IMAGE = 'docker.io/library/debian:13-slim';

/** How a Job's pod gets past the namespace's rules, and to the workload's volumes. */
export interface Copier {
  /** The temporary claim of the new volume. */
  staged: ObjectRef;
  pod: object;
  container: object;
  /** The labels of the pod that runs on the claim now. A volume that is attached to its node goes to no other. */
  beside?: Record<string, string>;
  /** An earlier try has found the volume empty, and has begun to fill it. */
  isUsed?: boolean;
}

const FROM_WORKLOAD = [
  ...['imagePullSecrets', 'serviceAccountName', 'nodeSelector', 'tolerations', 'priorityClassName'].map((one) => [one]),
  ['affinity', 'nodeAffinity'],
  ['securityContext', 'seLinuxOptions'],
];
const RESTRICTED = {
  runAsNonRoot: true,
  allowPrivilegeEscalation: false,
  capabilities: { drop: ['ALL'] },
  seccompProfile: { type: 'RuntimeDefault' },
};
const LIMITED = { requests: { cpu: '100m', memory: '128Mi' }, limits: { cpu: '1', memory: '512Mi' } };
/** A mesh's proxy never ends, so neither would the Job. */
const NO_MESH = { labels: { 'sidecar.istio.io/inject': 'false' }, annotations: { 'linkerd.io/inject': 'disabled' } };

/** The first copier whose pod the namespace admits. */
export async function copierFor(
  facts: Facts,
  transfer: Transfer,
  staged: ObjectRef,
  user: Workload | undefined,
): Promise<Remarks & { copier: Copier }> {
  const { claim } = transfer.source;
  const { asRoot, asUser } = identitiesFor(claim, user && podTemplateOf(user)?.spec);
  const namespace = facts.reader.live({ ...Kinds.Namespace, name: claim.metadata.namespace ?? '' });
  const isRestricted = namespace?.metadata.labels?.['pod-security.kubernetes.io/enforce'] === 'restricted';
  const beside = await podOn(facts, claim, user);
  const candidates = (isRestricted ? [asUser] : [asRoot, asUser]).flatMap(({ pod, container }) => [
    { staged, pod, container, beside },
    { staged, pod, container: { ...container, resources: LIMITED }, beside },
  ]);

  let reason = '';
  for (const copier of candidates) {
    const { metadata, spec: job } = jobFor(facts, transfer, copier, 'copy');
    const { template } = job as { template: KubeObject };
    const sample = { ...Kinds.Pod, ...template, metadata: { ...template.metadata, ...metadata } };
    const result = await facts.reader.dryRun({ type: 'create', object: sample });
    const refusal = result && 'refused' in result ? result.refused : undefined;
    if (!refusal || [lacksPermission, exceedsQuota, webhookCannotAnswer].some((is) => is(refusal))) return { copier };
    reason = reasonOf(refusal, facts.reader.redact);
  }
  const message = `The pod that fills its new volumes would be refused: ${reason}`;
  const next =
    'If the rule is about images, set copyImage in gateplan.yaml. Otherwise make an exception for the pods of Jobs named gateplan-new-* and gateplan-copy-*.';
  return { ...block('pod-refused', transfer.subject, message, next), copier: { staged, ...asUser } };
}

/** Root keeps every owner. Where the namespace will not have that, the workload's own user can keep its own files. */
function identitiesFor(claim: Claim, spec: PodSpec | undefined): Record<'asRoot' | 'asUser', Omit<Copier, 'staged'>> {
  const pod = withValuesFrom({}, spec, FROM_WORKLOAD);
  const own = valueAt(spec, ['securityContext']) as object | undefined;
  return {
    asRoot: { pod, container: { securityContext: { runAsUser: 0, runAsGroup: 0 } } },
    asUser: {
      pod: { ...pod, securityContext: { ...own, fsGroupChangePolicy: 'OnRootMismatch' } },
      container: { securityContext: { ...userOf(spec, claim), ...RESTRICTED } },
    },
  };
}

/** The user and group of the container that writes the data. */
function userOf(spec: PodSpec | undefined, { metadata: { name: claim } }: Claim): object {
  const volume = itemsOf(spec?.volumes).find((one) => one.persistentVolumeClaim?.claimName === claim)?.name;
  const writer = itemsOf(spec?.containers).find(({ volumeMounts }) =>
    itemsOf(volumeMounts).some(
      ({ name, readOnly }) => !readOnly && (volume ? name === volume : claim.startsWith(`${name}-`)),
    ),
  );
  return withValuesFrom({}, valueAt(writer, ['securityContext']), [['runAsUser'], ['runAsGroup']]);
}

async function podOn(facts: Facts, claim: Claim, user: Workload | undefined): Promise<Copier['beside']> {
  if (!user || (await departureOf(facts, claim, user))) return undefined;
  // A foreign pod on the claim, such as a copier that a kill has left, is no sign that the workload runs.
  const pods = orNone(await facts.reader.list(Kinds.Pod, claim.metadata.namespace)).filter(({ metadata }) =>
    selects(selectorOf(user), metadata.labels),
  );
  const pod = pods.find(
    (one) => isActive(one) && valueAt(one, ['spec', 'nodeName']) && mountedClaims(one).includes(claim.metadata.name),
  );
  if (!pod) return undefined;
  const isMember = belongsTo(pod, { kind: Kinds.StatefulSet.kind, name: user.metadata.name });
  return isMember ? { 'statefulset.kubernetes.io/pod-name': pod.metadata.name } : selectorOf(user).matchLabels;
}

export function isShareable({ spec }: Claim): boolean {
  return !itemsOf(spec?.accessModes).includes('ReadWriteOncePod');
}

export function bytesOf(claim: Claim): number {
  return Number((parseQuantity(requestOf(claim)) ?? 0n) / 10n ** 9n);
}

export function jobFor(
  { copyImage = DEFAULT_COPY_IMAGE }: Facts,
  { source, to }: Transfer,
  copier: Copier,
  phase: CopyPhase,
): KubeObject {
  const hasSource = phase === 'copy' || !copier.beside || isShareable(source.claim);
  const from = { name: 'from', persistentVolumeClaim: { claimName: source.claim.metadata.name, readOnly: true } };
  const container = {
    image: copyImage,
    // The kubelet would take $(...) for a variable of its own.
    command: ['sh', '-c', COPY_SCRIPT.replaceAll('$', '$$$$'), 'copier'],
    args: [
      phase === 'check' && copier.isUsed ? 'recheck' : phase,
      hasSource ? '/from' : '',
      '/to',
      '/work',
      String(bytesOf(to)),
    ],
    volumeMounts: [
      ...(hasSource ? [{ name: 'from', mountPath: '/from', readOnly: true }] : []),
      { name: 'to', mountPath: '/to' },
      { name: 'work', mountPath: '/work' },
    ],
  };
  const volumes = [...(hasSource ? [from] : []), { name: 'work', emptyDir: {} }];
  return jobOnNewVolume(phase === 'copy' ? { ...copier, beside: undefined } : copier, container, volumes);
}

/** The scheduler has all the claims of a pod provisioned, also those that it does not mount. This pod runs nothing. */
export function bindingJobFor(
  { copyImage = DEFAULT_COPY_IMAGE }: Facts,
  copier: Copier,
  staged: string[],
  image = copyImage,
): KubeObject {
  const others = staged.slice(1).map((claimName, at) => ({ name: `to-${at}`, persistentVolumeClaim: { claimName } }));
  return jobOnNewVolume(copier, { image, command: ['/gateplan-only-binds'] }, others);
}

function jobOnNewVolume({ staged, pod, container, beside }: Copier, own: object, volumes: object[]): KubeObject {
  const { name, namespace } = jobRefOf(staged);
  const term = { labelSelector: { matchLabels: beside }, topologyKey: ON_ONE_NODE };
  const affinity = {
    nodeAffinity: valueAt(pod, ['affinity', 'nodeAffinity']),
    podAffinity: beside && { requiredDuringSchedulingIgnoredDuringExecution: [term] },
  };
  const spec = {
    ...pod,
    affinity,
    automountServiceAccountToken: false,
    restartPolicy: 'Never',
    terminationGracePeriodSeconds: 1,
    containers: [{ name: 'copier', ...container, ...own }],
    volumes: [{ name: 'to', persistentVolumeClaim: { claimName: staged.name } }, ...volumes],
  };
  return {
    ...Kinds.Job,
    metadata: { name, namespace },
    spec: { backoffLimit: 0, template: { metadata: NO_MESH, spec } },
  };
}
