// A Job or a move gets some claims to itself. Whoever else mounts them must let go first, or the stop would be for nothing.

import { isKind, Kinds, POD_KINDS } from '../../kube/kinds.js';
import { Annotation } from '../../kube/marks.js';
import { describeRef, type KubeObject, keyOf, keyOfObject, type ObjectRef, refOf } from '../../kube/object.js';
import { belongsTo, isActive, mountedClaims, startsPods } from '../../kube/pods.js';
import { selects } from '../../kube/selector.js';
import { Unreadable } from '../facts/cluster-reader.js';
import { type Facts, isLeaving, keepMarkIn, managedRefsOf } from '../facts/facts.js';
import { orNone } from '../facts/or-none.js';
import { selectorOf } from '../procedure/gate-parts.js';
import { block, combineAll, type Remarks, type Subject, unchecked } from '../procedure/object-plan.js';
import type { Prerequisite } from '../procedure/placement.js';
import { Rank } from '../procedure/placement.js';

export interface ExclusiveUse {
  subject: Subject;
  purpose: 'jobs' | 'move';
  namespace: string | undefined;
  isWanted(claim: string): boolean;
  /** The workloads that are stopped for it, and the Jobs that run meanwhile. */
  stopped: KubeObject[];
  jobs: ObjectRef[];
}

export async function checkOtherClaimUsers(
  facts: Facts,
  use: ExclusiveUse,
): Promise<Remarks & { after: Prerequisite[] }> {
  const { desired, reader } = facts;
  const { subject, purpose, namespace, isWanted, stopped, jobs } = use;
  const claimOf = (other: KubeObject | undefined): string | undefined =>
    other && startsPods(other) ? mountedClaims(other).find(isWanted) : undefined;

  const inStop = new Set(stopped.map(keyOfObject));
  const ours = managedRefsOf(facts).filter(
    (ref) => ref.namespace === namespace && isKind(ref, ...POD_KINDS) && !inStop.has(keyOf(ref)),
  );
  const ofTarget = ours.map((ref) => {
    const key = keyOf(ref);
    const inGit = desired.get(key);
    const live = reader.live(ref);
    // A Job ends by itself, and one that leaves git during a hold is waited for in the stop.
    const isJob = isKind(ref, Kinds.Job);
    if (isJob && (inGit ? inGit.annotations.whileStopped.length > 0 : purpose === 'jobs')) return {};
    const stays = inGit
      ? inGit.manifest
      : live && (keepMarkIn(facts, live) || !isLeaving(facts, key))
        ? live
        : undefined;
    const claim = isJob ? undefined : claimOf(stays);
    const released = claimOf(isJob && purpose === 'jobs' ? stays : live);
    if (claim) return { user: { ref, claim } };
    const need = { key, until: 'open' as const, reason: `it lets go of the PVC ${released}` };
    return released ? { after: isJob ? { ...need, rank: Rank.early } : need } : {};
  });

  const [pods, cronJobs] = await Promise.all([
    reader.list(Kinds.Pod, namespace),
    reader.list(Kinds.CronJob, namespace),
  ]);
  const owners = [...ours, ...stopped.map(refOf), ...jobs];
  const isOurs = (object: KubeObject): boolean =>
    owners.some((ref) => belongsTo(object, ref) || keyOf(ref) === keyOfObject(object)) ||
    (isKind(object, Kinds.Pod) && stopped.some((one) => selects(selectorOf(one), object.metadata.labels)));
  const ofOthers = [...orNone(pods).filter(isActive), ...orNone(cronJobs)].flatMap((object) => {
    const claim = claimOf(object);
    return claim && !isOurs(object) ? { ref: refOf(object), claim } : [];
  });

  const blockers = [...ofTarget.flatMap(({ user }) => user ?? []), ...ofOthers].map(({ ref, claim }) =>
    block(
      'claim-shared',
      subject,
      `${describeRef(ref)} also mounts its PVC ${claim}, so ${purpose === 'jobs' ? 'its Jobs would not have the data to themselves' : 'the PVC cannot move'}.`,
      adviceFor(ref, desired.has(keyOf(ref))),
    ),
  );
  const unread = [pods, cronJobs].map(
    (list) => list instanceof Unreadable && unchecked(subject, 'who else mounts its PVCs', list.reason),
  );
  return { ...combineAll([...blockers, ...unread]), after: ofTarget.flatMap(({ after }) => after ?? []) };
}

function adviceFor(ref: ObjectRef, isInGit: boolean): string {
  if (isKind(ref, Kinds.CronJob))
    return `Set its spec.suspend to true ${isInGit ? 'in this commit' : 'first'}, and back afterwards.`;
  if (isInGit && isKind(ref, Kinds.Deployment, Kinds.StatefulSet))
    return `Stop it too: add ${ref.kind}/${ref.name} to the Job's ${Annotation.whileStopped}.`;
  return isInGit
    ? 'Take it out of git in this commit, and put it back afterwards.'
    : 'Stop it, or wait until it has ended, and plan again.';
}
