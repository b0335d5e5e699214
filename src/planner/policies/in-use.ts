// A pod that runs notices nothing when its Secret, ConfigMap or service account goes. It only never starts again.

import { distinct, groupBy } from '../../base/grouping.js';
import { listOf } from '../../base/wording.js';
import { isKind, Kinds } from '../../kube/kinds.js';
import { type KubeObject, keyOf, keyOfObject, refOf } from '../../kube/object.js';
import { allNeedsOf, describeNeed, meets, type PodNeed } from '../../kube/pod-needs.js';
import { belongsTo, mountedClaims } from '../../kube/pods.js';
import { isFinished } from '../../plan/receipts.js';
import type { Use } from '../data/data-map.js';
import type { DataMaps } from '../data/data-maps.js';
import { type EndedPod, endedPodsOnDestroyedClaims } from '../data/ended-pods.js';
import { NEEDED_KINDS } from '../data/needs.js';
import { Unreadable } from '../facts/cluster-reader.js';
import type { Facts } from '../facts/facts.js';
import { block, combineAll, type Remarks, risk, unchecked } from '../procedure/object-plan.js';

const namesOf = (objects: KubeObject[]): string =>
  listOf(distinct(objects.map(({ kind, metadata }) => `${kind}/${metadata.name}`)));

export function checkInUse(facts: Facts, { before, after, gone, pods }: DataMaps): Remarks {
  if (pods.size === 0) return {};
  // A Job that has run needs nothing more, unless it is a hook, which runs again.
  const runs = (key: string): boolean => {
    const action = facts.changes.get(key)?.action;
    return action === 'update' ? !isFinished(facts.state.receipts.get(key)) : action !== undefined;
  };
  const startsPodsLater = (object: KubeObject): boolean =>
    !isKind(object, Kinds.Job) ||
    runs(keyOfObject(object)) ||
    facts.desired.get(keyOfObject(object))?.annotations.hook !== undefined;
  const templates = [...after.objects.values()].filter(
    (one) => pods.has(one.metadata.namespace) && startsPodsLater(one),
  );
  const running = [...pods.values()].flatMap((found) => (found instanceof Unreadable ? [] : found.lasting));

  // A set has no pod by the time that its own replacement takes its claims. Any other delete comes after its new pods.
  const goesWithReplacement = ({ userKey, claimKey }: Use): boolean => {
    const cause = gone.get(claimKey)?.cause;
    return Boolean(cause && keyOf(cause.ref) === userKey && facts.outcomes.get(userKey)?.replaces);
  };
  const ofMembers = (set: KubeObject): PodNeed[] =>
    after
      .usesBy(keyOfObject(set))
      .filter((use) => use.member && use.isActive && !goesWithReplacement(use))
      .map(({ claimName: name }) => ({ ref: { ...Kinds.Claim, namespace: set.metadata.namespace, name } }));

  const unmet = [...templates, ...running].flatMap((user) =>
    [...allNeedsOf(user), ...ofMembers(user)].flatMap((need) => {
      const isLost = meets(before.get(need.ref), need) && !meets(after.get(need.ref), need);
      const cause = isLost ? (gone.get(keyOf(need.ref))?.cause ?? facts.desired.get(keyOf(need.ref))) : undefined;
      return cause ? { user, need, cause } : [];
    }),
  );
  const risks = [...groupBy(unmet, ({ need }) => keyOf(need.ref)).values()].map((alike) => {
    const [{ need, cause }] = alike as [(typeof unmet)[number]];
    const users = alike.map(({ user }) => user);
    const who = namesOf(users.filter((user) => !users.some((other) => belongsTo(user, refOf(other)))));
    const isWhole = after.get(need.ref) === undefined;
    const lost = isWhole
      ? describeNeed({ ref: need.ref })
      : listOf(distinct(alike.map((one) => describeNeed(one.need))));
    const what =
      isWhole && keyOf(need.ref) === keyOf(cause.ref) ? 'The object is' : `The change takes away ${lost}, which is`;
    const harm = isKind(need.ref, Kinds.Claim)
      ? 'The PVC would hang in Terminating while a pod mounts it, and no pod could start on it again.'
      : 'Pods that run go on, but none would start again.';
    return risk(
      'in-use',
      cause,
      `${what} still needed by ${who}. ${harm}`,
      'Keep it until nothing needs it, or change what needs it in the same commit.',
    );
  });
  const unread = [...facts.changes.values()].map(({ action, object }) => {
    const found = action === 'delete' && isKind(object, ...NEEDED_KINDS) ? pods.get(object.namespace) : undefined;
    return found instanceof Unreadable && unchecked({ ref: object }, 'that no pod needs it', found.reason);
  });
  return combineAll([...risks, ...unread]);
}

/** A claim does not go while a pod mounts it, and its pods would not go until its replacement is there. */
export function refuseMountedReplacements(facts: Facts, { pods }: DataMaps): Remarks {
  const refusals = [...facts.outcomes].map(([key, { object, replaces }]) => {
    const found = replaces && isKind(object, Kinds.Claim) ? pods.get(object.metadata.namespace) : undefined;
    const claim = facts.desired.get(key);
    if (found instanceof Unreadable) return unchecked(claim, 'that no pod mounts it', found.reason);
    const users = found?.all.filter((pod) => mountedClaims(pod).includes(object.metadata.name)) ?? [];
    return (
      users.length > 0 &&
      block(
        'claim-mounted',
        claim,
        `The PVC cannot be replaced while it is mounted, by ${namesOf(users)}: it would hang in Terminating.`,
        'Undo that change. Or, if its data may go, scale its users to 0 first, in a commit of its own.',
      )
    );
  });
  return combineAll(refusals);
}

export function refuseClaimsOfEndedPods(facts: Facts, maps: DataMaps): Remarks {
  const staying = endedPodsOnDestroyedClaims(facts, maps).filter(({ goesWith }) => !goesWith);
  const groups = groupBy(staying, ({ cause, pod }) => `${keyOf(cause.ref)} ${pod.metadata.namespace}`);
  const refusals = [...groups.values()].map((alike) => {
    const [{ cause, pod }] = alike as [EndedPod];
    const pods = distinct(alike.map((one) => one.pod));
    const names = pods.map(({ metadata }) => metadata.name).join(' ');
    return block(
      'claim-mounted',
      cause,
      `${namesOf(alike.map(({ claim }) => claim))} would hang in Terminating. A pod keeps its PVCs even after it has ended, as with ${namesOf(pods)}.`,
      `If the data may go, take the pod's Job out of git, or run: kubectl delete pod ${names} -n ${pod.metadata.namespace}`,
    );
  });
  return combineAll(refusals);
}
