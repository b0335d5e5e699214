// Members leave before their claims move, so a move is planned on those claims as the scale-down leaves them.

import type { Claim, Workload } from '../../kube/kinds.js';
import { DECOMMISSIONED, Decommission } from '../../kube/marks.js';
import { keyOf, keyOfObject } from '../../kube/object.js';
import { startsWith, valueAt, withValueAt } from '../../kube/path.js';
import { ordinalsOf, REPLICAS, templateClaimsAmong } from '../../kube/statefulsets.js';
import { fieldsKeptLive } from '../compare/kept-fields.js';
import type { Facts } from '../facts/facts.js';
import { jobsOfLeaving } from '../facts/jobs.js';
import type { Transfer } from '../facts/move.js';

type Departure = 'decommissioned' | 'left' | undefined;

/** Undefined if the claim's member, or its other user, is still there when the move begins. */
export async function departureOf(facts: Facts, claim: Claim, set: Workload | undefined): Promise<Departure> {
  const [member] = set ? templateClaimsAmong([claim], set) : [];
  return set && member && departureAt(facts, set, member.ordinal);
}

async function departureAt(facts: Facts, set: Workload, ordinal: number): Promise<Departure> {
  const inGit = facts.desired.get(keyOfObject(set));
  if (!inGit || !(inGit.manifest as Workload).spec?.replicas) return undefined;
  const { jobs, switchovers } = jobsOfLeaving(facts, inGit.key);
  const [before, after] = [ordinalsOf(set), ordinalsOf(inGit.manifest)];
  const leavesFromTop = before.includes(ordinal) && !after.includes(ordinal) && before[0] === after[0];
  if (!leavesFromTop || jobs.length + switchovers.length === 0) return undefined;
  const isAutoscaled = (await fieldsKeptLive(facts, inGit, set)).some((path) => startsWith(path, REPLICAS));
  if (isAutoscaled) return undefined;
  return jobs.length > 0 ? 'decommissioned' : 'left';
}

/** How many members an undo starts, if that is fewer than the set had. One that has left the database stays out. */
export async function countAfterLeaving(facts: Facts, set: Workload, claims: Claim[]): Promise<number | undefined> {
  const marked = templateClaimsAmong(claims, set).flatMap(({ claim, ordinal }) =>
    claim.metadata.annotations?.[DECOMMISSIONED] === Decommission.succeeded ? ordinal : [],
  );
  const haveLeft = await Promise.all(
    ordinalsOf(set).map(async (ordinal) => marked.includes(ordinal) || (await departureAt(facts, set, ordinal))),
  );
  const count = haveLeft.findIndex(Boolean);
  return count > 0 ? count : undefined;
}

/** The claim that the data ends in. Its member's mark goes with the data, or a scale-up would start on it unasked. */
export async function arrivalOf(facts: Facts, { subject, source, to }: Transfer, users: Workload[]): Promise<Claim> {
  const departures = await Promise.all(users.map((user) => departureOf(facts, source.claim, user)));
  const mark = ['metadata', 'annotations', DECOMMISSIONED];
  if (departures.includes('decommissioned')) return withValueAt(to, mark, Decommission.succeeded);
  // A member comes back only with consent, which is not asked for twice.
  const set = facts.desired.get(keyOf(subject.ref))?.manifest;
  const [member] = set ? templateClaimsAmong([to], set) : [];
  const returns = set && member && valueAt(to, mark) && ordinalsOf(set).includes(member.ordinal);
  return returns ? withValueAt(to, mark, undefined) : to;
}
