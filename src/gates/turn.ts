// Whose turn it is in a roll. A plan holds this rule and no pod's name, so a failover changes nothing in it.

import { listOf } from '../base/wording.js';
import type { Workload } from '../kube/kinds.js';
import { type KubeObject, refOf } from '../kube/object.js';
import { belongsTo, mountedClaims } from '../kube/pods.js';
import type { TurnCheck } from '../plan/model.js';
import { judgePeers } from './member.js';
import { found, type Observation, unobserved } from './observation.js';
import { runsUnready, suspectPods } from './pod-trouble.js';
import { describeRoster, type Member, rosterOf } from './roster.js';
import { failed, open, type Verdict, waiting } from './verdict.js';

/** A member whose turn is not over. */
interface MemberInLine extends Member {
  oldUid: string;
  /** The member's old pod has gone, or is going. */
  isReplaced: boolean;
  /** The member is down, and no failover is to be expected that its replacement could disturb. */
  isBroken: boolean;
}

export function judgeTurn(set: Workload, check: TurnCheck, observation: Observation): Verdict {
  const lag = unobserved(set);
  if (lag) return lag;
  const roster = rosterOf(set, check.roll, observation);
  const candidates = candidatesAmong(roster, check.oldPods);
  const old = candidates.flatMap(({ outdated, ordinal, oldUid }) => (outdated ? { ordinal, uid: oldUid } : []));
  const members = describeRoster(roster, check.roll);
  if (check.for === 'over') return candidates.length > 0 ? failed(`not all are done: ${members}`) : open(members);

  const next = nextOf(candidates, check);
  const nobody = (why: string): Verdict => ({ ...open(why), turn: { old } });
  if (!next) return nobody(check.for === 'check' ? 'no member awaits its check' : 'no member is left for this turn');

  const verdict = mustGo(next) ? judgeDeparture(set, next, roster, check, observation) : judgeReturn(next, check);
  if (verdict.state !== 'open') return { ...verdict, sees: `${verdict.sees}; ${members}` };
  if (check.for === 'switchover' && !(next.isPrimary && next.isReady && mustGo(next)))
    return nobody('no primary is about to go');
  // Once the member's old claims go, a new one may take their name at any moment.
  if (check.for === 'claims' && next.oldClaims.every(isTerminating)) return nobody('it has no old PVC left');
  // A pod that is on its way out, or has been replaced, is not evicted: the uid is not its own.
  const uid = (next.outdated && next.pod?.metadata.uid) || next.oldUid;
  return { ...open(members), turn: { old, chosen: { name: next.name, ordinal: next.ordinal, uid } } };
}

export function candidatesAmong(roster: Member[], oldPods: Record<string, string> = {}): MemberInLine[] {
  const isAllDown = !roster.some(({ isReady }) => isReady);
  return roster.flatMap((member) => {
    const { name, pod, outdated, isReady } = member;
    const oldUid = oldPods[name] ?? (outdated && pod?.metadata.uid);
    const isReplaced = pod?.metadata.uid !== oldUid || pod?.metadata.deletionTimestamp !== undefined;
    const isBroken = !isReady && (isReplaced || isAllDown || !(pod && runsUnready(pod)));
    return oldUid && (outdated || isReplaced) ? { ...member, oldUid, isReplaced, isBroken } : [];
  });
}

function mustGo({ outdated, pod }: Member): boolean {
  return outdated !== undefined && !pod?.metadata.deletionTimestamp;
}

/** The member's data lasts only as long as its pod. */
function hasGivenUp({ oldClaims }: Member): boolean {
  return oldClaims.some(isTerminating);
}

function nextOf(candidates: MemberInLine[], check: TurnCheck): MemberInLine | undefined {
  const replaced = candidates.filter((member) => !mustGo(member));
  if (check.for === 'check') return replaced[0];
  const old = candidates.filter(mustGo);
  if (check.roll.lowestFirst) return replaced[0] ?? old[0];
  const replicas = old.filter(({ isPrimary }) => !isPrimary);
  return [
    ...replaced.filter(({ pod }) => pod),
    // The controller makes no pod while a lower one is unready.
    ...old.filter(({ isReady, isPrimary, isBroken }) => isBroken || !(isReady || isPrimary)),
    ...replaced,
    ...(check.primary === 'steps-down' ? old.filter(({ isReplaced }) => isReplaced) : []),
    ...old.filter(hasGivenUp),
    ...replicas.filter(({ isReplaced }) => isReplaced),
    ...replicas.toReversed(),
    ...(check.primary === 'stays' ? [] : old),
  ][0];
}

function judgeReturn({ name, pod, isReady }: MemberInLine, check: TurnCheck): Verdict {
  return check.for !== 'check' || isReady
    ? open('replaced')
    : waiting(`${name} is not ready`, suspectPods(pod ? [pod] : []));
}

function judgeDeparture(
  set: Workload,
  next: MemberInLine,
  roster: Member[],
  check: TurnCheck,
  observation: Observation,
): Verdict {
  const { name, isReady, oldClaims } = next;
  const others = roster.filter((member) => member.name !== name);
  if (check.for === 'eviction' && !oldClaims.every(isTerminating)) return failed(`${name} still has its old PVCs`);
  const emptied = check.for === 'claims' && !hasGivenUp(next) && others.find(hasGivenUp);
  if (emptied) return waiting(`${emptied.name} has given up its PVCs, and must have its data again first`);
  const mixed = check.for === 'claims' && !oldClaims.every(isTerminating) && newClaimOf(next, check, observation);
  if (mixed) return failed(`${name} has started on the new PVC ${mixed} beside an old one. A new plan gives up both`);
  const doomed = deletedClaimsOf(next, check, observation);
  if (doomed.length > 0) return failed(`the PVC ${listOf(doomed)} is being deleted, and would go with ${name}`);
  // Replacing a pod that serves nobody takes nothing away, unless its data goes with it.
  const needsPeers = isReady || oldClaims.length > 0;
  if (!needsPeers && next.isBroken) return open('it is broken');
  if (!isReady && next.isPrimary) return waiting(`the primary ${name} is not ready`);

  const leaving = found(observation, 'pods').find((pod) => isTerminating(pod) && belongsTo(pod, refOf(set)));
  if (leaving && needsPeers) return waiting(`${leaving.metadata.name} is terminating`, suspectPods([leaving]));
  const mayLead = check.primary === 'goes' || check.for === 'switchover';
  const peers = needsPeers ? others.map((other) => other.name) : [];
  return judgePeers({ pod: mayLead ? '' : name, peers, primary: check.roll.primary }, observation);
}

/** A member that restarts between the deletes of its claims gets one of them anew. */
function newClaimOf({ name, oldClaims }: Member, { roll }: TurnCheck, observation: Observation): string | undefined {
  return found(observation, 'claims')
    .filter((claim) => !oldClaims.includes(claim))
    .map(({ metadata }) => metadata.name)
    .find((claim) => claim.endsWith(`-${name}`) && roll.rebuilt?.includes(claim));
}

/** The PVCs that someone has deleted since the plan was made, and that only the member's pod keeps. */
function deletedClaimsOf({ pod }: Member, { roll }: TurnCheck, observation: Observation): string[] {
  const [mounted, shown] = [pod ? mountedClaims(pod) : [], [...(roll.oldClaims ?? []), ...(roll.lostClaims ?? [])]];
  return found(observation, 'claims')
    .filter((claim) => isTerminating(claim) && !shown.includes(claim.metadata.uid ?? ''))
    .flatMap(({ metadata: { name } }) => (mounted.includes(name) ? name : []));
}

function isTerminating({ metadata }: KubeObject): boolean {
  return metadata.deletionTimestamp !== undefined;
}
