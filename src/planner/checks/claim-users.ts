// A Job or a move gets some claims to itself. Whoever else mounts them must let go first, or the stop would be for nothing.

import { isKind, Kinds, POD_KINDS } from '../../kube/kinds.js';
import { Annotation } from '../../kube/marks.js';
import { describeRef, type KubeObject, keyOf, keyOfObject, type ObjectRef, refOf } from '../../kube/object.js';
import { belongsTo, isActive, mountedClaims, startsPods } from '../../kube/pods.js';
import { selects } from '../../kube/selector.js';
import { lastingDataOf, sharedFolderOf } from '../data/inline-data.js';
import { Unreadable } from '../facts/cluster-reader.js';
import { type Facts, isLeaving, keepMarkIn, managedRefsOf } from '../facts/facts.js';
import { selectorOf } from '../procedure/gate-parts.js';
import { block, combineAll, type Remarks, type Subject, unchecked } from '../procedure/object-plan.js';
import { type Prerequisite, Rank } from '../procedure/placement.js';

const HARMS = {
  jobs: 'its Jobs would not have the data to themselves',
  move: 'the PVC cannot move',
  copy: 'its data may change while it is copied',
};

interface ExclusiveUse {
  subject: Subject;
  purpose: keyof typeof HARMS;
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
  const { reader } = facts;
  const { subject, namespace, stopped, jobs } = use;
  const inStop = new Set(stopped.map(keyOfObject));
  const ours = managedRefsOf(facts).filter(
    (ref) => ref.namespace === namespace && isKind(ref, ...POD_KINDS) && !inStop.has(keyOf(ref)),
  );
  const ofTarget = ours.map((ref) => checkOwnUser(facts, use, ref));

  const lists = await Promise.all([Kinds.Pod, Kinds.CronJob].map((kind) => reader.list(kind, namespace)));
  const owners = [...ours, ...stopped.map(refOf), ...jobs];
  const isOurs = (object: KubeObject): boolean =>
    owners.some((ref) => belongsTo(object, ref) || keyOf(ref) === keyOfObject(object)) ||
    (isKind(object, Kinds.Pod) && stopped.some((one) => selects(selectorOf(one), object.metadata.labels)));
  const ofOthers = lists.flatMap((list) => {
    if (list instanceof Unreadable) return unchecked(subject, 'who else mounts its PVCs', list.reason);
    return list.flatMap((object) => {
      const claim = isKind(object, Kinds.Pod) && !isActive(object) ? undefined : wantedBy(facts, use, object);
      return claim && !isOurs(object) ? refuseSharing(facts, use, refOf(object), claim) : [];
    });
  });
  const remarks = combineAll([...ofTarget.map(({ refusal }) => refusal), ...ofOthers]);
  return { ...remarks, after: ofTarget.flatMap(({ after }) => after ?? []) };
}

/** An object of the target that keeps a wanted claim is refused. If the plan makes it let go, that is waited for. */
function checkOwnUser(facts: Facts, use: ExclusiveUse, ref: ObjectRef): { refusal?: Remarks; after?: Prerequisite } {
  const key = keyOf(ref);
  const [inGit, live] = [facts.desired.get(key), facts.reader.live(ref)];
  const isKept = live && (keepMarkIn(facts, live) || !isLeaving(facts, key));
  const afterwards = inGit?.manifest ?? (isKept ? live : undefined);
  const release = (object: KubeObject | undefined): Prerequisite | undefined => {
    const claim = wantedBy(facts, use, object);
    return claim ? { key, until: 'open', reason: `it lets go of ${claim}` } : undefined;
  };
  if (!isKind(ref, Kinds.Job)) {
    const claim = wantedBy(facts, use, afterwards);
    return claim ? { refusal: refuseSharing(facts, use, ref, claim) } : { after: release(live) };
  }
  // A Job ends by itself, and one that leaves git during a hold is waited for in the stop.
  if (inGit ? inGit.annotations.whileStopped.length > 0 : use.purpose !== 'move') return {};
  const after = release(use.purpose === 'jobs' ? afterwards : live);
  return { after: after && { ...after, rank: Rank.early } };
}

/** Such as `the PVC data`, or `the nfs files:/db`. */
function wantedBy({ imageRules }: Facts, use: ExclusiveUse, user: KubeObject | undefined): string | undefined {
  if (!user || !startsPods(user)) return undefined;
  const claim = mountedClaims(user).find(use.isWanted);
  const data = use.purpose === 'jobs' ? use.stopped.flatMap((one) => lastingDataOf(one, imageRules)) : [];
  return claim ? `the PVC ${claim}` : sharedFolderOf(user, data, imageRules);
}

function refuseSharing(
  { desired }: Facts,
  { subject, purpose }: ExclusiveUse,
  user: ObjectRef,
  claim: string,
): Remarks {
  const message = `${describeRef(user)} also mounts ${claim.replace(/^the/, 'its')}, so ${HARMS[purpose]}.`;
  return block('claim-shared', subject, message, adviceFor(user, desired.has(keyOf(user))));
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
