// A major upgrade with no old server left: hibernation comes before the upgrade in the operator's own loop, so
//
//   backup -> hold -> hibernate -> pods gone -> new image -> wake -> upgraded and healthy -> release
import { itemsOf } from '../../../kube/kinds.js';
import { shortened } from '../../../kube/marks.js';
import { describeRef } from '../../../kube/object.js';
import { valueAt, withValueAt } from '../../../kube/path.js';
import type { Gate, PatchAction } from '../../../plan/model.js';
import type { Profile } from '../../../plan/profile.generated.js';
import { compare } from '../../compare/compare.js';
import type { Desired } from '../../desired.js';
import type { Context, Unit } from '../../draft.js';
import { gateOn } from '../../gate-parts.js';
import { Sequence } from '../../operations/sequence.js';
import { planUpdate } from '../../operations/write.js';
import { orNone } from '../../world.js';
import { layoutOf, planOperatorGrowth } from '../operator-storage.js';
import { ownedQueries, profileGate, profileOf } from '../profile.js';
import { HIBERNATION, type PostgresCluster } from './model.js';

interface Change {
  live: PostgresCluster;
  image: string | undefined;
  /** Absent where an earlier apply's hold is only to be finished or undone. */
  upgradesTo: number | undefined;
  refine(gate: Gate): Gate;
}

export const UPGRADE_WAY_OUT = [
  'If the upgrade Job failed, the database stays down. Either:',
  '- fix the cause and delete the Job, so that the operator tries again, and then apply again; or',
  '- revert the image in git, and apply with --allow data-loss.',
  'Never revert while the Job is running.',
].join('\n');

const STILL_HIBERNATED =
  'It may be left hibernated, with the database down. Apply again to go on, or revert the commit and apply to wake it.';
const DEFAULT_STOP_DELAY = 1800;

const hibernation = (value: string | null): PatchAction => ({
  type: 'patch',
  patch: withValueAt({}, HIBERNATION, value),
});

export async function planHibernatedChange(
  context: Context,
  desired: Desired,
  profile: Profile,
  change: Change,
): Promise<Unit> {
  const { live, image, upgradesTo, refine } = change;
  const { ref, key, manifest, directives } = desired;
  const sequence = new Sequence(context, desired, key, []);
  const wasHibernated = valueAt(live, HIBERNATION) === 'on';
  const sleeps = wasHibernated || upgradesTo !== undefined;
  const { timeoutSeconds } = directives;

  if (upgradesTo !== undefined) {
    if (!wasHibernated) await backUp(sequence, live, upgradesTo);
    const gate = { ...hibernatedGate(profile, live), timeoutSeconds };
    sequence.addHolding(
      'stop',
      { title: `Hibernate ${sequence.name}`, action: hibernation('on'), gate, wayOut: STILL_HIBERNATED },
      'a hibernated cluster refuses a backup',
    );
  }

  const ready = { ...refine(profileGate(profile, manifest)), essential: true, timeoutSeconds };
  // The operator resolves the image before it stops at the hibernation, so this is a real acknowledgement.
  const taken =
    image === undefined
      ? undefined
      : gateOn(
          ref,
          { type: 'cel', ready: `status.image == ${JSON.stringify(image)}` },
          `the operator has taken up ${image}`,
          { essential: true, timeoutSeconds },
        );
  const write = await planUpdate(
    context,
    desired,
    await compare(context, desired, live),
    sleeps ? taken : ready,
    sleeps ? [HIBERNATION] : [],
  );
  write.last.wayOut = sleeps ? STILL_HIBERNATED : UPGRADE_WAY_OUT;
  sequence.appendUnit(write, 'no old server may be left');
  if (sleeps) {
    const action = hibernation((valueAt(manifest, HIBERNATION) as string | undefined) ?? null);
    sequence.add(
      'start',
      {
        title: `Wake ${sequence.name}${upgradesTo ? ', which starts the upgrade' : ''}`,
        action,
        gate: ready,
        wayOut: UPGRADE_WAY_OUT,
      },
      'waking earlier would start the old servers',
    );
  }

  // The upgrade deletes the replicas' claims, so they are never grown directly here.
  const layout = layoutOf(context, profile, desired, live);
  const growth = await planOperatorGrowth(context, desired, {
    ...layout,
    grownBy: layout.grownBy === 'hand' ? 'hand' : 'operator',
  });
  if (growth) sequence.append([growth.check], 'the operator resizes only a cluster that is awake');
  const last = sequence.add(
    'release',
    { title: `Release the hold on ${sequence.name}`, after: [{ type: 'release', key }] },
    'all is done',
  );
  return { first: write.first, written: write.written, last, disruption: sequence.disruption };
}

function hibernatedGate(profile: Profile, live: PostgresCluster): Gate {
  const rule = (when: string, why: string): { when: string; state: 'waiting'; why: string } => ({
    when,
    state: 'waiting',
    why,
  });
  const servers =
    "pods.filter(p, p.metadata.labels[?'cnpg.io/podRole'].orValue('') == 'instance').map(p, p.metadata.name)";
  const rules = [
    rule(`size(${servers}) > 0`, `'still there: ' + ${servers}.join(', ')`),
    rule(
      "!claims.exists(c, c.metadata.labels[?'cnpg.io/instanceRole'].orValue('') == 'primary')",
      "'no claim is labelled as the primary, and the upgrade needs one'",
    ),
  ];
  const ready = "status.conditions.exists(c, c.type == 'cnpg.io/hibernation' && c.reason == 'Hibernated')";
  const {
    apiVersion,
    kind,
    metadata: { namespace, name },
  } = live;
  return gateOn(
    { apiVersion, kind, namespace, name },
    { type: 'profile', ready, rules, progress: "'the operator has not said that it is hibernated'" },
    'hibernated, and no instance pod left, not even a terminating one',
    {
      queries: ownedQueries(profile, live),
      essential: true,
      graceSeconds: live.spec?.stopDelay ?? DEFAULT_STOP_DELAY,
    },
  );
}

function backupMethodOf({ spec }: PostgresCluster): object | undefined {
  const plugin = itemsOf(spec?.plugins).find(({ isWALArchiver, enabled }) => isWALArchiver && enabled !== false);
  if (plugin) return { method: 'plugin', pluginConfiguration: { name: plugin.name } };
  if (spec?.backup?.barmanObjectStore) return { method: 'barmanObjectStore' };
  return spec?.backup?.volumeSnapshot && { method: 'volumeSnapshot' };
}

async function backUp(sequence: Sequence, live: PostgresCluster, major: number): Promise<void> {
  const { context, workload } = sequence;
  const { apiVersion, namespace, name: cluster } = workload.ref;
  const method = backupMethodOf(live);
  const kind = { apiVersion, kind: 'Backup' };
  const profile = profileOf(context, kind);
  if (!method || !profile) {
    context.draft.warn(
      'no-backup',
      workload,
      'It has no backup configured, so none is taken before the upgrade.',
      'Take one by other means first.',
    );
    return;
  }
  // A Backup cannot be run again, and an earlier one may lack recent writes.
  const taken = orNone(await context.world.list(kind, namespace)).map(({ metadata }) => metadata.name);
  const nameFor = (attempt: number): string =>
    shortened(`${cluster}-before-${major}${attempt > 1 ? `-${attempt}` : ''}`, 63);
  let attempt = 1;
  while (taken.includes(nameFor(attempt))) attempt++;
  const ref = { ...kind, namespace, name: nameFor(attempt) };
  const manifest = {
    ...kind,
    metadata: { namespace, name: ref.name },
    spec: { cluster: { name: cluster }, ...method },
  };
  sequence.add(
    'backup',
    {
      title: `Back up ${sequence.name} as ${describeRef(ref)}`,
      action: { type: 'create', manifest, generated: true },
      gate: { ...profileGate(profile, manifest), essential: true, timeoutSeconds: workload.directives.timeoutSeconds },
      wayOut: 'Nothing has been stopped. Fix the backup, and plan again.',
    },
    'it must be running',
    ref,
  );
}
