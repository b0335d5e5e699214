// A pod that runs notices nothing when its Secret, ConfigMap or service account goes, but never starts again.

import { distinct } from '../../base/grouping.js';
import { listOf } from '../../base/wording.js';
import { isKind, Kinds } from '../../kube/kinds.js';
import { type KubeObject, keyOf, keyOfObject, refOf } from '../../kube/object.js';
import { allNeedsOf, describeNeed, meets, type PodNeed } from '../../kube/pod-needs.js';
import { belongsTo, mountedClaims } from '../../kube/pods.js';
import { isFinished } from '../../plan/receipts.js';
import { claimIn, type DataMap, type Use } from '../data/data-map.js';
import type { DataMaps } from '../data/data-maps.js';
import { type EndedPod, endedPodsOnDestroyedClaims } from '../data/ended-pods.js';
import { NEEDED_KINDS } from '../data/needs.js';
import { Unreadable } from '../facts/cluster-reader.js';
import type { Facts } from '../facts/facts.js';
import { block, combineAll, type Remarks, risk, type Subject, unchecked } from '../procedure/object-plan.js';
import { type Alike, oncePer } from './once-per.js';

const namesOf = (objects: KubeObject[]): string =>
  listOf(distinct(objects.map(({ kind, metadata }) => `${kind}/${metadata.name}`)));

interface UnmetNeed {
  user: KubeObject;
  need: PodNeed;
  /** The object whose change takes away what is needed. */
  cause: Subject;
}

export function checkInUse(facts: Facts, maps: DataMaps): Remarks {
  const { before, after, gone, pods } = maps;
  const templates = [...after.objects.values()].filter(
    (one) => pods.has(one.metadata.namespace) && startsPodsLater(facts, one),
  );
  const running = [...pods.values()].flatMap((found) => (found instanceof Unreadable ? [] : found.lasting));
  const unmet = [...templates, ...running].flatMap((user) =>
    [...allNeedsOf(user), ...needsOfMembers(facts, maps, user)].flatMap((need) => {
      const isLost = meets(before.get(need.ref), need) && !meets(after.get(need.ref), need);
      const cause = isLost ? (gone.get(keyOf(need.ref))?.cause ?? facts.desired.get(keyOf(need.ref))) : undefined;
      return cause ? { user, need, cause } : [];
    }),
  );
  const risks = oncePer(
    unmet,
    ({ need }) => keyOf(need.ref),
    (alike) => reportUnmet(after, alike),
  );
  const unread = [...facts.changes.values()].map(({ action, object }) => {
    const found = action === 'delete' && isKind(object, ...NEEDED_KINDS) ? pods.get(object.namespace) : undefined;
    return found instanceof Unreadable && unchecked({ ref: object }, 'that no pod needs it', found.reason);
  });
  return combineAll([risks, ...unread]);
}

/** A Job that has run needs nothing more, unless it is a hook, which runs again. */
function startsPodsLater({ changes, desired, state }: Facts, object: KubeObject): boolean {
  const key = keyOfObject(object);
  if (!isKind(object, Kinds.Job) || desired.get(key)?.annotations.hook !== undefined) return true;
  const action = changes.get(key)?.action;
  return action === 'update' ? !isFinished(state.receipts.get(key)) : action !== undefined;
}

function needsOfMembers({ outcomes }: Facts, { after, gone }: DataMaps, set: KubeObject): PodNeed[] {
  // A set has no pod by the time that its own replacement takes its claims. Any other delete comes after its new pods.
  const goesWithReplacement = ({ userKey, claimKey }: Use): boolean => {
    const cause = gone.get(claimKey)?.cause;
    return Boolean(cause && keyOf(cause.ref) === userKey && outcomes.get(userKey)?.replaces);
  };
  const uses = after.usesBy(keyOfObject(set)).filter((use) => use.member && use.isActive && !goesWithReplacement(use));
  return uses.map(({ claimName }) => ({ ref: claimIn(set, claimName) }));
}

function reportUnmet(after: DataMap, alike: Alike<UnmetNeed>): Remarks {
  const [{ need, cause }] = alike;
  const users = alike.map(({ user }) => user);
  const who = namesOf(users.filter((user) => !users.some((other) => belongsTo(user, refOf(other)))));
  const isWhole = after.get(need.ref) === undefined;
  const lost = listOf(distinct(alike.map((one) => describeNeed(isWhole ? { ref: need.ref } : one.need))));
  const what =
    isWhole && keyOf(need.ref) === keyOf(cause.ref) ? 'The object is' : `The change takes away ${lost}, which is`;
  const harm = isKind(need.ref, Kinds.Claim)
    ? 'The PVC would hang in Terminating while a pod mounts it, and no pod could start on it again.'
    : 'Pods that run go on, but none would start again.';
  const next = 'Keep it until nothing needs it, or change what needs it in the same commit.';
  return risk('in-use', cause, `${what} still needed by ${who}. ${harm}`, next);
}

/** A claim does not go while a pod mounts it, and its pods would not go until its replacement is there. */
export function refuseMountedReplacements(facts: Facts, { pods }: DataMaps): Remarks {
  const refusals = [...facts.outcomes].map(([key, { object, replaces }]) => {
    const found = replaces && isKind(object, Kinds.Claim) ? pods.get(object.metadata.namespace) : undefined;
    const claim = facts.desired.get(key);
    if (found instanceof Unreadable) return unchecked(claim, 'that no pod mounts it', found.reason);
    const users = found?.all.filter((pod) => mountedClaims(pod).includes(object.metadata.name)) ?? [];
    const message = `The PVC cannot be replaced while it is mounted, by ${namesOf(users)}: it would hang in Terminating.`;
    const next = 'Undo that change. Or, if its data may go, scale its users to 0 first, in a commit of its own.';
    return users.length > 0 && block('claim-mounted', claim, message, next);
  });
  return combineAll(refusals);
}

export function refuseClaimsOfEndedPods(facts: Facts, maps: DataMaps): Remarks {
  const staying = endedPodsOnDestroyedClaims(facts, maps).filter(({ goesWith }) => !goesWith);
  return oncePer(staying, ({ cause, pod }) => `${keyOf(cause.ref)} ${pod.metadata.namespace}`, refuseHangingClaims);
}

function refuseHangingClaims(alike: Alike<EndedPod>): Remarks {
  const [{ cause, pod }] = alike;
  const pods = distinct(alike.map((one) => one.pod));
  const message = `${namesOf(alike.map(({ claim }) => claim))} would hang in Terminating. A pod keeps its PVCs even after it has ended, as with ${namesOf(pods)}.`;
  const command = `kubectl delete pod ${pods.map(({ metadata }) => metadata.name).join(' ')} -n ${pod.metadata.namespace}`;
  return block(
    'claim-mounted',
    cause,
    message,
    `If the data may go, take the pod's Job out of git, or run: ${command}`,
  );
}
