// The bootstrap wedge: a claim was created, its Job never was. Deleting the claim alone makes the Cluster
// unrecoverable, so the repair is to create the whole Cluster again, and only where it cannot hold data.

import { listOf } from '../../../base/wording.js';
import { judge } from '../../../gates/judge.js';
import { Kinds } from '../../../kube/kinds.js';
import { describeRef, refOf } from '../../../kube/object.js';
import { mountedClaims } from '../../../kube/pods.js';
import type { Check, Gate } from '../../../plan/model.js';
import type { Profile } from '../../../plan/profile.generated.js';
import { identityOf } from '../../compare/changed-fields.js';
import type { Desired } from '../../desired/desired.js';
import { Unreadable } from '../../facts/cluster-reader.js';
import type { Facts } from '../../facts/facts.js';
import { ownedQueries, profileGate } from '../../facts/profiles.js';
import { readinessGate } from '../../objects/readiness.js';
import { writeOf } from '../../objects/write.js';
import { gateOn } from '../../procedure/gate-parts.js';
import { consequence, fate, type ObjectPlan, operation, risk, warn } from '../../procedure/object-plan.js';
import type { Procedure } from '../../procedure/procedure.js';
import type { Owned, PostgresCluster } from './model.js';

/** A normal bootstrap looks wedged too, for a moment. */
const STEADY_SECONDS = 10;

const CURE =
  'Upgrade the operator to 1.28.4, 1.29.2 or 1.30.0, which creates the missing Job and deletes nothing. Do not delete the PVC alone: that makes it unrecoverable.';

/** Undefined if the Cluster is not wedged. The plan has no procedure if the Cluster must not be repaired. */
export async function planRepair(
  facts: Facts,
  desired: Desired,
  profile: Profile,
  live: PostgresCluster,
  owned: Owned,
): Promise<ObjectPlan | undefined> {
  const { ref, origin } = desired;
  const { code } = judge(profileGate(profile, live), { self: [live], ...owned }, 0);
  if (code !== 'bootstrap-wedged') return undefined;

  const diagnosis = `The Cluster's bootstrap is wedged: the PVC ${listOf(namesOf(owned.claims))} exists, but the operator never created its Job, after a conflicting status write (CloudNativePG #11036).`;
  const objection = await objectionTo(facts, live, owned);
  if (objection)
    return warn('wedged', desired, `${diagnosis} gateplan will not repair it, because ${objection}.`, CURE);

  const bound = owned.claims.filter(({ spec, status }) => spec?.volumeName || status?.phase === 'Bound');
  const procedure = await recreation(facts, desired, live, owned, stillUnbootstrapped(profile, live, namesOf(bound)));
  const note = 'This repairs its bootstrap.';
  const repair = `${diagnosis} The repair deletes the Cluster and creates it again, with new generated passwords and certificates.`;
  const loss = `${listOf(namesOf(bound))} is bound to a volume. That is probably empty, but nothing can prove it.`;
  return operation(
    `Repair the bootstrap of ${describeRef(ref)}`,
    'anyone',
    risk('repair', desired, repair, CURE),
    bound.length > 0 && risk('data-loss', desired, loss, 'Look at the volume first.'),
    ...bound.map((claim) => consequence('destroy', refOf(claim), `is destroyed, through ${describeRef(ref)}`)),
    ...bound.map((claim) => fate('destroyed', claim, `through ${describeRef(ref)}`)),
    consequence('replace', ref, 'is deleted and created again, to repair its bootstrap'),
    {
      changes: [
        { action: 'replace', object: ref, origin, checked: 'server', note, fields: [], live: identityOf(live) },
      ],
      procedure,
    },
  );
}

async function recreation(
  facts: Facts,
  desired: Desired,
  live: PostgresCluster,
  owned: Owned,
  guard: Gate,
): Promise<Procedure> {
  const { key, ref } = desired;
  const claims = { ...Kinds.Claim, namespace: ref.namespace, names: namesOf(owned.claims) };
  const check: Check = { type: 'all', checks: [{ type: 'gone' }, { type: 'gone', query: 'claims' }] };
  return {
    do: 'replace',
    live,
    writes: key,
    remove: {
      title: `Delete the wedged ${describeRef(ref)}`,
      guard,
      gate: gateOn(ref, check, 'the Cluster is gone, and its PVCs too', { essential: true, queries: { claims } }),
      wayOut: 'If it has come to life, nothing was deleted. Plan again.',
    },
    create: {
      title: `Create ${describeRef(ref)} again`,
      why: 'a new Cluster would adopt the old PVCs',
      action: writeOf('create', desired),
      gate: await readinessGate(facts, desired, true),
    },
  };
}

const namesOf = (claims: Owned['claims']): string[] => claims.map(({ metadata }) => metadata.name);

async function objectionTo(
  { reader }: Facts,
  { metadata, status = {} }: PostgresCluster,
  { claims }: Owned,
): Promise<string | undefined> {
  const hasRole = claims.some(({ metadata: { labels = {} } }) => labels['cnpg.io/instanceRole'] || labels.role);
  if (status.currentPrimaryTimestamp || status.systemID || hasRole) return 'it has had a primary, and so may hold data';
  const foreign = claims.find((claim) => !claim.metadata.ownerReferences?.some(({ uid }) => uid === metadata.uid));
  if (foreign) return `the PVC ${foreign.metadata.name} is not its own, and may be a restore`;
  const pods = await reader.list(Kinds.Pod, metadata.namespace);
  if (pods instanceof Unreadable) return `the pods that may mount its PVCs cannot be read: ${pods.reason}`;
  const mounted = pods.flatMap(mountedClaims);
  const inUse = claims.find((claim) => mounted.includes(claim.metadata.name));
  return inUse && `a pod mounts the PVC ${inUse.metadata.name}`;
}

/** The guard stays open while the Cluster is being deleted, and closes at any sign of life. */
function stillUnbootstrapped(profile: Profile, live: PostgresCluster, bound: string[]): Gate {
  const ready = [
    "size(pods) == 0 && size(jobs) == 0 && status.?currentPrimary.orValue('') == '' && status.?systemID.orValue('') == ''",
    `claims.all(c, !('cnpg.io/instanceRole' in c.metadata.labels) && (!has(c.spec.volumeName) || c.metadata.name in ${JSON.stringify(bound)}))`,
  ].join(' && ');
  const progress = "'it has come to life since the plan was made'";
  const check: Check = { type: 'profile', ready, rules: [], progress, orGone: true };
  return gateOn(refOf(live), check, `no primary, pod, Job or new volume, for ${STEADY_SECONDS}s on end`, {
    queries: ownedQueries(profile, live),
    essential: true,
    steadySeconds: STEADY_SECONDS,
    timeoutSeconds: 2 * STEADY_SECONDS,
  });
}
