// Order that users ask for waits for readiness, whether or not the other object changes.
import { Annotation } from '../../kube/marks.js';
import { describeRef, keyOf, type ObjectRef } from '../../kube/object.js';
import { NO_ANNOTATIONS } from '../desired/annotations.js';
import type { Desired } from '../desired/desired.js';
import { describeObjectName, type ObjectName } from '../desired/object-name.js';
import { candidatesFor } from '../desired/references.js';
import { Unreadable } from '../facts/cluster-reader.js';
import type { Facts } from '../facts/facts.js';
import { refuseSuspended } from '../objects/job.js';
import { readinessGate } from '../objects/readiness.js';
import { block } from '../procedure/object-plan.js';
import type { Graph } from '../steps/graph.js';
import { merged, type Ordering, objectAfter, waitFor, waitForUnchanged } from './ordering.js';

export async function orderAsDeclared(facts: Facts, graph: Graph): Promise<Ordering> {
  const { desired, state, target } = facts;
  const anchors = new Map(graph.anchors);
  const orderings: Ordering[] = [];
  const add = (ordering: Ordering): void => {
    orderings.push(ordering);
    for (const [key, added] of ordering.anchors ?? []) anchors.set(key, added);
  };

  // A wait for an unchanged object joins the queue, so that order holds through it.
  const queue = [...desired.values()].filter(
    ({ key, annotations }) => anchors.has(key) && annotations.after.length > 0,
  );
  for (const dependant of queue) {
    for (const name of dependant.annotations.after) {
      const candidates = candidatesFor(facts, name, { namespace: target.namespace, ...dependant.ref });
      const known = candidates.map(keyOf).find((key) => desired.has(key) || state.inventory.has(key));
      const { key, ...outsider } = known ? { key: known } : await findOutsider(facts, dependant, name, candidates);
      if (!key || !anchors.has(key)) add(outsider);
      if (!key) continue;

      const earlier = desired.get(key);
      if (earlier) add(refuseSuspended(facts, earlier, `${describeRef(dependant.ref)} is to come after it`));
      const unchanged = anchors.has(key) ? undefined : earlier;
      const wait = unchanged && (await waitForUnchanged(facts, unchanged));
      if (wait) {
        add(wait);
        queue.push(unchanged);
      }
      const declaredBy = name.by ?? Annotation.after;
      const need = { until: 'open' as const, reason: `declared by ${declaredBy}`, declaredBy };
      add({ edges: objectAfter({ anchors }, dependant.key, key, need) });
    }
  }
  return merged(orderings);
}

/** An object of the cluster that is not this target's: its key and the wait for it, or why there is none. */
async function findOutsider(
  facts: Facts,
  dependant: Desired,
  name: ObjectName,
  candidates: ObjectRef[],
): Promise<Ordering & { key?: string }> {
  let reason = 'is neither in this target nor in the cluster';
  for (const ref of candidates) {
    const live = await facts.reader.get(ref);
    if (live instanceof Unreadable) reason = `cannot be read: ${live.reason}`;
    if (!live || live instanceof Unreadable) continue;
    const gate = await readinessGate(facts, { ref, manifest: live, annotations: NO_ANNOTATIONS }, false);
    return { key: keyOf(ref), ...(gate && waitFor({ ref }, gate)) };
  }
  const message = `${name.by ?? Annotation.after} names ${describeObjectName(name)}, which ${reason}.`;
  const next = 'Check its kind, name and namespace, or remove it from the annotation.';
  return block('unknown-reference', dependant, message, next);
}
