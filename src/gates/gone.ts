import { type Condition, itemsOf, type Pod } from '../kube/kinds.js';
import { belongsTo, mayBeRunning } from '../kube/pods.js';
import { describeDeletion, type Evidence, explain, found, suspect } from './evidence.js';
import { describePods, suspectPods } from './pod-trouble.js';
import { open, type Verdict, waiting } from './verdict.js';

export function judgeGone(evidence: Evidence, query = 'self'): Verdict {
  const { kind = '', names = [] } = evidence.queries[query] ?? {};
  const pods = (found(evidence, 'pods') as Pod[]).filter(
    (pod) => mayBeRunning(pod) && names.some((name) => belongsTo(pod, { kind, name })),
  );
  const forPods = pods.length > 0 ? [`waiting for ${describePods(pods)} to go`] : [];
  const [object, ...others] = found(evidence, query);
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
