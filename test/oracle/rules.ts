// What must hold between the cluster before a run and after it. Each rule returns the faults that it finds.

import type { KubeObject } from '../lab/api.js';
import type { Mounting } from '../lab/simulation/volume-history.js';
import type { Disturbed } from './disturbed.js';
import { idOf, type Reality } from './reality.js';
import type { Said, ShownPlan } from './said.js';

type Rule = (before: Reality, after: Reality, said: Said) => string[];

const lacks = (objects: KubeObject[], { metadata }: KubeObject) =>
  !objects.some((one) => one.metadata.uid === metadata.uid);
const workloadsOf = ({ sets, deployments }: Reality) => [...sets, ...deployments];
const inUse = ({ mountings }: Reality) =>
  mountings.filter(({ until, pod, readOnly }) => !until && !pod.isJob && !readOnly);

export const destroyedWithConsent: Rule = (before, after, said) => {
  const isNamed = (name: string) => said.finding(['data-loss'], name) && said.row(['destroyed'], name);
  const isKeptOrMoved = ({ metadata, spec }: KubeObject) =>
    said.row(['moves', 'left-behind'], metadata.name) &&
    (after.volumes.some((volume) => volume.metadata.name === spec.volumeName) ||
      said.row(['left-behind'], spec.volumeName));
  // A claim's phase follows its volume's claimRef by a moment.
  const isBound = ({ metadata, status }: KubeObject) =>
    status.phase === 'Bound' || before.volumes.some(({ spec }) => spec.claimRef?.uid === metadata.uid);
  const claims = before.claims.filter((claim) => isBound(claim) && lacks(after.claims, claim) && !isKeptOrMoved(claim));
  // The data of a retained volume outlives its object.
  const isLeftBehind = ({ metadata, spec }: KubeObject) =>
    spec.persistentVolumeReclaimPolicy === 'Retain' && said.row(['left-behind'], metadata.name);
  const volumes = before.volumes.filter((volume) => lacks(after.volumes, volume) && !isLeftBehind(volume));
  const wentWithClaim = ({ spec }: KubeObject) => claims.some(({ metadata }) => metadata.uid === spec.claimRef?.uid);
  return [...claims, ...volumes.filter((volume) => !wentWithClaim(volume))]
    .filter(({ metadata }) => !isNamed(metadata.name))
    .map(({ kind, metadata, spec }) => `${kind}/${metadata.name}${spec.claimRef ? ` of ${spec.claimRef.name}` : ''}`)
    .map((name) => `destroyed: ${name} is gone, and no allowed risk named it`);
};

const generatedSecretsKept: Rule = (before, after, said) => {
  const valuesOf = ({ data = {} }: KubeObject) =>
    Object.values<string>(data)
      .map(atob)
      .filter((one) => one.startsWith('generated-'));
  const remaining = after.secrets.flatMap(valuesOf);
  const hasDatabase = ({ sets, deployments, claims }: Reality) =>
    [...sets, ...deployments, ...claims].some(({ metadata }) => /(^|-)(db|postgres)(-|$)/.test(metadata.name));
  // A secret opens nothing once the database has gone with all its claims.
  if (hasDatabase(before) && !hasDatabase(after)) return [];
  return before.secrets
    .filter((secret) => valuesOf(secret).some((value) => !remaining.includes(value)))
    .filter(({ metadata }) => !said.finding(['credentials', 'data-loss'], metadata.name))
    .map(({ metadata }) => `secret lost: Secret/${metadata.name} had the only copy of a value`);
};

const customFieldsKept: Rule = (before, after, said) =>
  before.customFields
    .filter((field) => !after.customFields.includes(field) && !said.finding(['data-loss'], 'nightly'))
    .map((field) => `field lost: Backup/nightly no longer has ${field}`);

const leftBehindInTheOpen: Rule = (before, after, said) => {
  const left = inUse(before).filter(
    ({ volume }) =>
      after.claims.some(({ spec }) => spec.volumeName === volume) && !inUse(after).some((one) => one.volume === volume),
  );
  const lostUser = ({ app, namespace }: KubeObject) =>
    !workloadsOf(after).some(({ metadata }) => metadata.name === app && metadata.namespace === namespace);
  const isStillNamed = (claim: string) =>
    after.deployments.some(({ spec }) => spec.template.spec.volumes?.some(({ name }) => name === claim));
  return left.flatMap(({ claim, pod }) => [
    ...(said.row(['left-behind', 'moves'], claim)
      ? []
      : [`no row: ${claim} is left behind, and the Data section does not say so`]),
    ...(lostUser(pod) && !said.row(['moves'], claim) && !isStillNamed(claim) && !said.finding(['stranded-data'], claim)
      ? [`stranded: ${claim} lost its last user`]
      : []),
  ]);
};

const needsKept: Rule = (before, after, said) => {
  const provided = ({ secrets, configMaps, accounts, claims }: Reality) =>
    [...secrets, ...configMaps, ...accounts, ...claims]
      .filter(({ metadata }) => !metadata.deletionTimestamp)
      .flatMap((object) => [idOf(object), ...Object.keys(object.data ?? {}).map((key) => `${idOf(object)}/${key}`)]);
  const [was, is] = [provided(before), provided(after)];
  const running = after.pods.filter(({ status }) => status.phase === 'Running');
  return [...workloadsOf(after), ...running].flatMap((user) =>
    needsOf(user)
      .filter((need) => was.includes(need) && !is.includes(need) && !said.finding(['in-use']))
      .map((need) => `in use: ${user.kind}/${user.metadata.name} needs ${need.replace(/^.*?\//, '')}, which is gone`),
  );
};

function needsOf({ metadata, spec }: KubeObject): string[] {
  const { serviceAccountName = 'default', volumes = [], containers } = spec.template?.spec ?? spec;
  const { env = [], envFrom = [] } = containers[0];
  const keys = env.flatMap(({ valueFrom }) => valueFrom?.secretKeyRef ?? []).filter(({ optional }) => !optional);
  return [
    `ServiceAccount/${serviceAccountName}`,
    ...keys.map(({ name, key }) => `Secret/${name}/${key}`),
    ...envFrom.map(({ configMapRef }) => `ConfigMap/${configMapRef.name}`),
    ...volumes.flatMap(({ persistentVolumeClaim: claim }) => (claim ? `PersistentVolumeClaim/${claim.claimName}` : [])),
  ].map((need) => `${metadata.namespace}/${need}`);
}

const restartsAnnounced: Rule = (before, after, said) =>
  before.pods
    .filter((pod) => pod.status.phase === 'Running' && lacks(after.pods, pod))
    .filter(({ metadata: { labels, namespace } }) =>
      workloadsOf(after).some(({ metadata }) => metadata.name === labels.app && metadata.namespace === namespace),
    )
    .filter(({ metadata }) => !said.consequence(metadata.labels.app))
    .map(({ metadata }) => `restart: ${metadata.name} was ended, and no consequence said so`);

const claimsFollowTemplates: Rule = (_before, { sets, claims, pods }, said) =>
  sets.flatMap(({ metadata, spec }) =>
    spec.volumeClaimTemplates.flatMap((template) => {
      const isMounted = (claim: KubeObject) => pods.some((pod) => needsOf(pod).includes(idOf(claim)));
      const shapeOf = ({ storageClassName, accessModes }: KubeObject) => `${storageClassName} ${accessModes}`;
      const prefix = `${metadata.namespace}/PersistentVolumeClaim/${template.metadata.name}-${metadata.name}-`;
      // A rebuild needs a running member.
      const isRebuilt = metadata.annotations?.['gateplan/move-data'] === 'rebuild';
      const own = claims.filter((claim) => idOf(claim).startsWith(prefix) && (!isRebuilt || isMounted(claim)));
      const sizeOf = (claim: KubeObject) => Number.parseInt(claim.spec.resources.requests.storage, 10);
      return own
        .filter(
          (claim) =>
            sizeOf(claim) < sizeOf(template) ||
            (shapeOf(claim.spec) !== shapeOf(template.spec) && !said.finding(['claims-differ'])),
        )
        .map((claim) => `not reached: ${claim.metadata.name} differs from its template`);
    }),
  );

/** Nothing of a move is left but the old volumes, which are labelled. */
const movesFinished: Rule = (_before, { claims, volumes }) => [
  ...claims
    .filter(({ metadata }) => metadata.name.startsWith('gateplan-'))
    .map(({ metadata }) => `leaked: ${metadata.name}`),
  ...volumes
    .filter(({ metadata, spec, status }) => {
      const isKept = status.phase === 'Released' && metadata.labels?.['moves.gateplan/kept-by'];
      return metadata.name.startsWith('pvc-') && spec.persistentVolumeReclaimPolicy !== 'Delete' && !isKept;
    })
    .map(({ spec, status }) => `leaked: the volume of ${spec.claimRef.name} is ${status.phase}, and still at Retain`),
];

const decommissionedStayOut: Rule = (_before, after) =>
  after.claims
    .filter(({ metadata }) => metadata.annotations?.['members.gateplan/decommissioned']?.includes('succeeded'))
    .filter(({ spec }) => inUse(after).some(({ volume }) => volume === spec.volumeName))
    .map(({ metadata }) => `decommissioned: a member runs on ${metadata.name}`);

/** Judged as the disturbed apply ends. `mountings`: those since it began. */
export function faultsOfDisturbed(
  { code, output, strike, stopped }: Disturbed,
  { reality, mountings, plan }: { reality: Reality; mountings: Mounting[]; plan: ShownPlan },
): string[] {
  const isWork = ({ pod }: Mounting) => pod.isJob && !strike.started?.includes(pod.uid);
  const overlap = mountings
    .filter(({ pod }) => strike.started?.includes(pod.uid))
    .find((hand) =>
      mountings.some(
        (job) =>
          isWork(job) && job.volume === hand.volume && job.from < (hand.until ?? Infinity) && hand.from < job.until,
      ),
    );
  const ranBefore = ({ metadata }: KubeObject) =>
    workloadsOf(reality).some((was) => was.metadata.uid === metadata.uid && was.spec.replicas > 0);
  // Once a Job's pod has had a node, or a PVC has given up its volume, the way on is forward. So it is after a recreation.
  const isUnrun = /Next: +No pod of the Job has run/.test(output) && !/] done +Recreate/.test(output);
  const hasRun =
    /] done +Run \S+\/Job\/upgrade/.test(output) || (/] failed +Run \S+\/Job\/upgrade/.test(output) && !isUnrun);
  const hasBegun = hasRun || /] (done|failed) +Delete \S+, keeping its volume/.test(output);
  const isAskedFor = plan.consequences.some(({ message }) => /scaled to 0|left at 0/.test(message));
  const down = code === 5 && !strike.barsUndo && !hasBegun && !isAskedFor ? stopped.filter(ranBefore) : [];
  return [
    ...(overlap && code === 0 ? [`false success: ${overlap.pod.name} ran on ${overlap.claim} beside a Job`] : []),
    ...down.map(({ metadata }) => `left down: ${metadata.name} is at 0, and its data is as it was\n${output}`),
  ];
}

export const RULES = [
  decommissionedStayOut,
  movesFinished,
  destroyedWithConsent,
  generatedSecretsKept,
  customFieldsKept,
  needsKept,
  leftBehindInTheOpen,
  restartsAnnounced,
  claimsFollowTemplates,
];
