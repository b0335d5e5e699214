// A major upgrade with no old server left: hibernation comes before the upgrade in the operator's own loop, so
//
//   pull -> backup -> hold -> hibernate -> pods gone -> new image -> wake -> upgraded and healthy -> release

import { itemsOf } from '../../../kube/kinds.js';
import { shortened } from '../../../kube/marks.js';
import { describeRef, refOf } from '../../../kube/object.js';
import { valueAt, withValueAt } from '../../../kube/path.js';
import { containersOf } from '../../../kube/pods.js';
import type { Gate, PatchAction, ProfileCheck } from '../../../plan/model.js';
import type { Profile } from '../../../plan/profile.generated.js';
import { type Comparison, compare } from '../../compare/compare.js';
import type { Desired } from '../../desired/desired.js';
import { Unreadable } from '../../facts/cluster-reader.js';
import type { Facts } from '../../facts/facts.js';
import { ownedQueries, profileGate, profileOf, safetyGate, shippedProfileOf } from '../../facts/profiles.js';
import { pullSteps } from '../../objects/pull.js';
import { planUpdate } from '../../objects/write.js';
import { gateOn } from '../../procedure/gate-parts.js';
import { type ObjectPlan, operation, risk, unreadable, withPlacement } from '../../procedure/object-plan.js';
import { type Procedure, step } from '../../procedure/procedure.js';
import { underHold } from '../operated.js';
import { layoutOf, planOperatorGrowth } from '../operator-storage.js';
import {
  HIBERNATION,
  isHibernated,
  majorOnDisk,
  type PostgresCluster,
  requestedMajor,
  type Situation,
  smartShutdownOf,
} from './model.js';

interface HibernatedChange extends Situation {
  /** Absent where an earlier apply's hold is only to be finished or undone. */
  upgradesTo: number | undefined;
  /** Healthy, on the image and the major version that git asks for. */
  upgraded: Gate;
  /** What to do if that gate does not open. */
  wayOut: string;
}

export const UPGRADE_WAY_OUT = [
  'If the upgrade Job failed, the database stays down. Either:',
  '- fix the cause and delete the Job, so that the operator tries again, and then apply again; or',
  '- revert the image in git, and apply with --allow data-loss. Leave the Job where it is: the operator needs to find it.',
  'Never revert while the Job is running.',
].join('\n');

/** Operators before 1.27.4 and 1.28.2 do not take a failed upgrade back by themselves. */
export function revertWayOut({ metadata: { name, namespace }, status }: PostgresCluster): string {
  const patch = JSON.stringify({ status: { image: status?.pgDataImageInfo?.image } });
  return [
    'If the operator has not deleted the failed Job, or its pods still have the new image, put that right, and apply again:',
    `kubectl patch clusters.postgresql.cnpg.io ${name} -n ${namespace} --subresource status --type merge -p '${patch}'`,
    `kubectl delete jobs,pods -n ${namespace} -l cnpg.io/cluster=${name}`,
  ].join('\n');
}

const STILL_HIBERNATED =
  'The Cluster may be left hibernated, with the database down. Apply again to go on, or revert the commit and apply to wake it.';
const DEFAULT_STOP_DELAY = 1800;

const hibernation = (value: string | null): PatchAction => ({
  type: 'patch',
  patch: withValueAt({}, HIBERNATION, value),
});

export async function planHibernatedChange(
  facts: Facts,
  desired: Desired,
  profile: Profile,
  change: HibernatedChange,
): Promise<ObjectPlan> {
  const { live, upgradesTo, upgraded, wayOut } = change;
  const stops = upgradesTo !== undefined && !isHibernated(live);
  const wakes = upgradesTo !== undefined || isHibernated(live);
  const comparison = await compare(facts, desired, live);
  // The upgrade deletes the replicas' claims, so they are never grown directly here.
  const layout = layoutOf(profile, desired, live);
  const grownBy = layout.grownBy === 'hand' ? 'hand' : 'operator';
  const growth = await planOperatorGrowth(facts, desired, { ...layout, grownBy });
  const plan = operation(
    upgradesTo === undefined
      ? `Start ${describeRef(desired.ref)} again`
      : `Upgrade ${describeRef(desired.ref)} to PostgreSQL ${upgradesTo}`,
    wakes ? 'gateplan-first' : 'gateplan',
    stops && { procedure: pullNewImage(desired, change) },
    stops && (await backUp(facts, desired, live, upgradesTo)),
    wakes
      ? whileHibernated(facts, desired, profile, change, comparison)
      : planUpdate(facts, desired, comparison, { gate: upgraded, wayOut }),
    withPlacement(growth, { why: 'the operator resizes only a cluster that is awake' }),
  );
  return underHold(facts, desired, comparison, HIBERNATION, plan);
}

/** The image is pulled by pods like the primary's, since only the operator knows what its next ones will be. */
function pullNewImage({ ref, manifest }: Desired, { live, owned, image }: HibernatedChange): Procedure | undefined {
  const { metadata, spec } = owned.pods.find((pod) => pod.metadata.name === live.status?.currentPrimary) ?? {};
  const server = containersOf(spec).find(({ name }) => name === 'postgres');
  const { instances = 1, imagePullSecrets = [] } = (manifest as PostgresCluster).spec ?? {};
  if (!server) return undefined;
  const own = {
    nodeName: undefined,
    imagePullSecrets: [...itemsOf(spec?.imagePullSecrets), ...imagePullSecrets],
    initContainers: [],
    containers: [{ ...server, image }],
  };
  return pullSteps(ref, {
    template: { metadata, spec: { ...spec, ...own } },
    pods: Array.from({ length: instances }),
    running: { matchLabels: { 'cnpg.io/cluster': ref.name } },
    present: [],
  });
}

function whileHibernated(
  facts: Facts,
  desired: Desired,
  profile: Profile,
  { live, image, upgradesTo, upgraded }: HibernatedChange,
  comparison: Comparison,
): ObjectPlan {
  const { ref, manifest, annotations } = desired;
  const { timeoutSeconds } = annotations;
  const hibernate = step('stop', ref, {
    title: `Hibernate ${describeRef(ref)}`,
    why: 'a hibernated cluster refuses a backup',
    action: hibernation('on'),
    gate: { ...hibernatedGate(shippedProfileOf(facts, ref) ?? profile, live), timeoutSeconds },
    wayOut: STILL_HIBERNATED,
  });
  const wake = step('start', ref, {
    title: `Wake ${describeRef(ref)}${upgradesTo ? ', which starts the upgrade' : ''}`,
    why: 'waking earlier would start the old servers',
    action: hibernation((valueAt(manifest, HIBERNATION) as string | undefined) ?? null),
    gate: upgraded,
    wayOut: upgradesTo === undefined ? revertWayOut(live) : UPGRADE_WAY_OUT,
  });
  const { gate, reset } = takingUp(desired, live, image);
  const update = planUpdate(facts, desired, comparison, { gate, alsoKeep: [HIBERNATION], wayOut: STILL_HIBERNATED });
  const write = withPlacement(update, { why: 'no old server may be left' });
  const pause = upgradesTo === undefined ? [] : [hibernate];
  return { ...write, procedure: { do: 'while-paused', pause, body: [write.procedure, reset], resume: [wake] } };
}

/** How a hibernated Cluster's status gets the image: by the write alone, which then has a gate, or by a step after it. */
function takingUp(
  { ref, annotations }: Desired,
  live: PostgresCluster,
  image?: string,
): { gate?: Gate; reset?: Procedure } {
  if (image === undefined) return {};
  // The operator resolves the image before it stops at the hibernation, so its status is a real acknowledgement.
  const ready = `status.image == ${JSON.stringify(image)}`;
  const options = { essential: true, timeoutSeconds: annotations.timeoutSeconds };
  const gate = gateOn(ref, { type: 'cel', ready }, `the operator has taken up ${image}`, options);
  // The operator sees nothing to do in the image of the data on disk, and would make pods from the one that git took back.
  const onDisk = live.status?.pgDataImageInfo?.image;
  const hadOther = requestedMajor(live) !== majorOnDisk(live) || live.status?.image !== onDisk;
  if (image !== onDisk || !hadOther) return { gate };
  const reset = step('reset', ref, {
    title: `Take back the image in the status of ${describeRef(ref)}`,
    why: 'the upgrade never began, and the operator would not do this before it wakes',
    action: { type: 'patch', subresource: 'status', patch: { status: { image } } },
    gate,
    wayOut: STILL_HIBERNATED,
  });
  return { reset };
}

function hibernatedGate(profile: Profile, live: PostgresCluster): Gate {
  const rule = (when: string, why: string): ProfileCheck['rules'][number] => ({ when, state: 'waiting', why });
  const servers =
    "pods.filter(p, p.metadata.labels[?'cnpg.io/podRole'].orValue('') == 'instance').map(p, p.metadata.name)";
  const patience = `shutting down, which waits up to ${smartShutdownOf(live)}s for open connections to close (spec.smartShutdownTimeout)`;
  const rules = [
    rule(
      'status.currentPrimary in pods.filter(p, has(p.metadata.deletionTimestamp)).map(p, p.metadata.name)',
      `status.currentPrimary + ' is ${patience}'`,
    ),
    rule(`size(${servers}) > 0`, `'still there: ' + ${servers}.join(', ')`),
    rule(
      "!claims.exists(c, c.metadata.labels[?'cnpg.io/instanceRole'].orValue('') == 'primary')",
      "'no PVC is labelled as the primary, and the upgrade needs one'",
    ),
  ];
  const ready = "status.conditions.exists(c, c.type == 'cnpg.io/hibernation' && c.reason == 'Hibernated')";
  return gateOn(
    refOf(live),
    { type: 'profile', ready, rules, progress: "'the operator has not said that it is hibernated'" },
    'the Cluster is hibernated, and all its pods are gone, terminating ones too',
    { queries: ownedQueries(profile, live), essential: true, graceSeconds: live.spec?.stopDelay ?? DEFAULT_STOP_DELAY },
  );
}

function backupMethodOf({ spec }: PostgresCluster): object | undefined {
  const plugin = itemsOf(spec?.plugins).find(({ isWALArchiver, enabled }) => isWALArchiver && enabled !== false);
  if (plugin) return { method: 'plugin', pluginConfiguration: { name: plugin.name } };
  if (spec?.backup?.barmanObjectStore) return { method: 'barmanObjectStore' };
  return spec?.backup?.volumeSnapshot && { method: 'volumeSnapshot' };
}

async function backUp(facts: Facts, workload: Desired, live: PostgresCluster, major: number): Promise<ObjectPlan> {
  const { apiVersion, namespace, name: cluster } = workload.ref;
  const method = backupMethodOf(live);
  const kind = { apiVersion, kind: 'Backup' };
  const profile = profileOf(facts, kind);
  if (!method || !profile) {
    const message =
      'The Cluster has no backup configured, so an upgrade that fails halfway leaves no copy of its data.';
    return risk('data-loss', workload, message, 'Configure one, or take one by other means first.');
  }
  // A Backup cannot be run again, and an earlier one may lack recent writes.
  const backups = await facts.reader.list(kind, namespace);
  if (backups instanceof Unreadable) return unreadable(workload, "The Cluster's Backups", backups.reason);
  const taken = backups.map(({ metadata }) => metadata.name);
  const nameWith = (suffix: string): string => shortened(`${cluster}-before-${major}${suffix}`, 63);
  let name = nameWith('');
  for (let attempt = 2; taken.includes(name); attempt++) name = nameWith(`-${attempt}`);
  const ref = { ...kind, namespace, name };
  const manifest = { ...kind, metadata: { namespace, name }, spec: { cluster: { name: cluster }, ...method } };
  const completed = safetyGate(facts, manifest) ?? profileGate(profile, manifest);
  return {
    procedure: {
      do: 'once',
      verb: 'backup',
      object: ref,
      title: `Back up ${describeRef(workload.ref)} as ${describeRef(ref)}`,
      why: 'it is then as recent as it can be',
      start: { type: 'create', manifest, generated: true },
      done: { ...completed, timeoutSeconds: workload.annotations.timeoutSeconds },
      wayOut: 'Nothing has been stopped. Fix the backup, and plan again.',
    },
  };
}
