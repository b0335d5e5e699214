// The bootstrap wedge: a claim was created, its Job never was. Deleting the claim alone makes the Cluster
// unrecoverable, so the repair is to create the whole Cluster again, and only where it cannot hold data.
import { judge } from '../../../gates/judge.js';
import { Kinds } from '../../../kube/kinds.js';
import { describeRef, refOf } from '../../../kube/object.js';
import { mountedClaims } from '../../../kube/pods.js';
import { listOf } from '../../../kube/wording.js';
import type { Gate } from '../../../plan/model.js';
import type { Profile } from '../../../plan/profile.generated.js';
import { identityOf } from '../../compare/changed-fields.js';
import type { Desired } from '../../desired.js';
import type { Context, Unit } from '../../draft.js';
import { readinessGate } from '../../gate-for.js';
import { gateOn, queryOf } from '../../gate-parts.js';
import { deleteOf, writeOf } from '../../operations/write.js';
import { orNone } from '../../world.js';
import { ownedQueries, profileGate } from '../profile.js';
import type { Owned, PostgresCluster } from './model.js';

/** A normal bootstrap passes through the same state, for a moment. */
const STEADY_SECONDS = 10;

export async function planRepair(
  context: Context,
  desired: Desired,
  profile: Profile,
  live: PostgresCluster,
  owned: Owned,
): Promise<Unit | undefined> {
  const { draft } = context;
  const { ref, origin } = desired;
  const { sees } = judge(profileGate(profile, live), { self: [live], ...owned }, 0);
  if (!sees.includes('bootstrap is wedged')) return undefined;

  const diagnosis = `I${sees.slice(1).replace(/\. Upgrade the operator.*/, '')}.`;
  const cure =
    'Upgrade the operator to 1.28.4, 1.29.2 or 1.30.0, which creates the missing Job and deletes nothing. Do not delete the claim alone: that makes it unrecoverable.';
  const objection = await objectionTo(context, live, owned);
  if (objection) {
    draft.warn('wedged', desired, `${diagnosis} gateplan will not repair it, because ${objection}.`, cure);
    return undefined;
  }
  draft.risk(
    'repair',
    desired,
    `${diagnosis} The repair deletes the Cluster and creates it again, with new generated passwords and certificates.`,
    cure,
  );
  const bound = owned.claims.filter(({ spec, status }) => spec?.volumeName || status?.phase === 'Bound');
  if (bound.length > 0) {
    draft.risk(
      'data-loss',
      desired,
      `${listOf(bound.map(({ metadata }) => metadata.name))} is bound to a volume. That is probably empty, but nothing can prove it.`,
      'Look at the volume first.',
    );
    for (const claim of bound) draft.consequence('destroy', refOf(claim), `is destroyed, through ${describeRef(ref)}`);
  }
  draft.consequence('replace', ref, 'is deleted and created again, to repair its bootstrap');
  draft.change({
    action: 'replace',
    object: ref,
    origin,
    checked: 'server',
    note: 'This repairs its bootstrap.',
    fields: [],
    live: identityOf(live),
  });

  const gone = gateOn(
    ref,
    { type: 'all', checks: [{ type: 'gone' }, { type: 'gone', query: 'claims' }] },
    'gone, and its claims too',
    {
      essential: true,
      queries: {
        claims: { ...Kinds.Claim, namespace: ref.namespace, names: owned.claims.map(({ metadata }) => metadata.name) },
      },
    },
  );
  const create = draft.step('create', ref, {
    title: `Create ${describeRef(ref)} again`,
    sequence: desired.key,
    action: writeOf('create', desired),
    gate: await readinessGate(context, desired, true),
  });
  const remove = draft.step('delete', ref, {
    title: `Delete the wedged ${describeRef(ref)}`,
    sequence: desired.key,
    guard: stillLifeless(
      profile,
      live,
      bound.map(({ metadata }) => metadata.name),
    ),
    action: { ...deleteOf(live), replacedBy: create.id },
    gate: gone,
    wayOut: 'If it has come to life, nothing was deleted. Plan again.',
  });
  draft.need(create, remove, 'a new Cluster would adopt the old claims');
  return { first: [remove], written: create, last: create };
}

async function objectionTo(
  { world }: Context,
  { metadata, status = {} }: PostgresCluster,
  { claims }: Owned,
): Promise<string | undefined> {
  if (
    status.currentPrimaryTimestamp ||
    status.systemID ||
    claims.some(({ metadata: { labels = {} } }) => labels['cnpg.io/instanceRole'] || labels.role)
  ) {
    return 'it has had a primary, and so may hold data';
  }
  const foreign = claims.find((claim) => !claim.metadata.ownerReferences?.some(({ uid }) => uid === metadata.uid));
  if (foreign) return `the claim ${foreign.metadata.name} is not its own, and may be a restore`;
  const mounted = orNone(await world.list(Kinds.Pod, metadata.namespace)).flatMap(mountedClaims);
  const inUse = claims.find((claim) => mounted.includes(claim.metadata.name));
  return inUse && `a pod mounts the claim ${inUse.metadata.name}`;
}

/** It stays true while the Cluster is being deleted, and is false at any sign of life. */
function stillLifeless(profile: Profile, live: PostgresCluster, bound: string[]): Gate {
  const ready = [
    "size(pods) == 0 && size(jobs) == 0 && status.?currentPrimary.orValue('') == '' && status.?systemID.orValue('') == ''",
    `claims.all(c, !('cnpg.io/instanceRole' in c.metadata.labels) && (!has(c.spec.volumeName) || c.metadata.name in ${JSON.stringify(bound)}))`,
  ].join(' && ');
  return {
    wants: `no primary, pod, Job or new volume, for ${STEADY_SECONDS}s on end`,
    queries: { self: queryOf(refOf(live)), ...ownedQueries(profile, live) },
    check: {
      type: 'profile',
      ready,
      rules: [],
      progress: "'it has come to life since the plan was made'",
      orGone: true,
    },
    essential: true,
    steadySeconds: STEADY_SECONDS,
    timeoutSeconds: 2 * STEADY_SECONDS,
  };
}
