import { type Condition, itemsOf, type Pod } from '../kube/kinds.js';
import type { KubeObject } from '../kube/object.js';
import { belongsTo, mayBeRunning } from '../kube/pods.js';
import type { DependentsGoneCheck, PlainCheck } from '../plan/model.js';
import { describeDeletion, explain, found, type Observation, suspect } from './observation.js';
import { describePods, suspectPods } from './pod-trouble.js';
import { failed, open, type Verdict, waiting } from './verdict.js';

/** With a uid, an object that another has made under the same name is not waited for. */
export function judgeGone({ query = 'self', uid }: PlainCheck, observation: Observation): Verdict {
  const { kind = '', names = [] } = observation.queries[query] ?? {};
  const all = found(observation, query);
  const successors = all.filter(({ metadata }) => uid !== undefined && metadata.uid !== uid);
  const pods = (found(observation, 'pods') as Pod[]).filter(
    (pod) => successors.length === 0 && mayBeRunning(pod) && names.some((name) => belongsTo(pod, { kind, name })),
  );
  const forPods = pods.length > 0 ? [`waiting for ${describePods(pods)} to go`] : [];
  const [object, ...others] = all.filter((one) => !successors.includes(one));
  if (!object && successors.length > 0) return open('gone, and another of its name has been created since');
  if (!object) return forPods[0] ? waiting(forPods[0], suspectPods(pods)) : open('gone');

  // A namespace says in its conditions what is left in it.
  const remaining = itemsOf((object.status as { conditions?: Condition[] } | undefined)?.conditions)
    .filter(({ type, status }) => kind === 'Namespace' && status === 'True' && type.startsWith('Namespace'))
    .map(({ message }) => explain({ message }));
  const state = object.metadata.deletionTimestamp ? describeDeletion(object) : 'still exists';
  const more = others.length > 0 ? ` (and ${others.length} more)` : '';
  const sees = [`${kind}/${object.metadata.name} ${state}${more}`, ...remaining, ...forPods].join('; ');
  return waiting(sees, [...suspectPods(pods), ...suspect(object)]);
}

/** An object that is deleted in the background goes before what it owned. */
export function judgeDependentsGone({ owners }: DependentsGoneCheck, observation: Observation): Verdict {
  const isOwned = (object: KubeObject): boolean =>
    owners.some(
      (owner) =>
        belongsTo(object, owner) ||
        object.metadata.ownerReferences?.some(({ kind, name }) => kind === owner.kind && name === owner.name),
    );
  const pods = (found(observation, 'pods') as Pod[]).filter((pod) => isOwned(pod) && mayBeRunning(pod));
  if (pods.length > 0) return waiting(`waiting for ${describePods(pods)} to go`, suspectPods(pods));
  const [claim] = found(observation, 'claims').filter(isOwned);
  return claim ? waiting(`waiting for the PVC ${claim.metadata.name} to go`, suspect(claim)) : open('gone');
}

/** For what the apply has made, and nothing makes again. */
export function judgePresent(observation: Observation): Verdict {
  const [object] = found(observation, 'self');
  const isThere = object !== undefined && !object.metadata.deletionTimestamp;
  return isThere ? open('') : failed(`the ${observation.queries.self?.kind} has been deleted`);
}
