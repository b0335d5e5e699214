// What a workload no longer needs, its old pods still do. So such a delete may have to wait for a later plan.

import { distinct, groupBy } from '../../base/grouping.js';
import { listOf } from '../../base/wording.js';
import { isKind, Kinds } from '../../kube/kinds.js';
import { type KubeObject, keyOf, type ObjectRef, refOf } from '../../kube/object.js';
import { allNeedsOf } from '../../kube/pod-needs.js';
import { belongsTo } from '../../kube/pods.js';
import type { Gate } from '../../plan/model.js';
import { Unreadable } from '../cluster-reader.js';
import { runningPodsIn } from '../data/needs.js';
import { type Facts, getsNewPods, liveObjectsOf, objectAfterwards } from '../facts.js';
import { note, type ObjectPlan } from '../object-plan.js';
import type { MaybeGate } from '../procedure/procedure.js';

type Plan = ObjectPlan<MaybeGate>;

/** As Kustomize's generators name them, or with a plain hash of their content. */
const HASHED_NAME = /-([2456789bcdfghkmt]{10}|(?=[a-f]*\d)[0-9a-f]{8,})$/;

/** Returns the plans that it alters. */
export async function postponeDeletes(facts: Facts, plans: ReadonlyMap<string, Plan>): Promise<Map<string, Plan>> {
  const pruned = [...facts.changes.values()].flatMap(({ action, object }) =>
    action === 'delete' && isKind(object, Kinds.ConfigMap, Kinds.Secret, Kinds.ServiceAccount) ? object : [],
  );
  const byNeed = (users: KubeObject[]): Map<string, KubeObject[]> =>
    groupBy(users, (user) => distinct(allNeedsOf(user).map(({ ref }) => keyOf(ref))));
  const altered = new Map<string, Plan>();
  for (const [namespace, refs] of groupBy(pruned, (ref) => ref.namespace)) {
    const pods = await runningPodsIn(facts, namespace);
    if (pods instanceof Unreadable) continue;
    const workloads = liveObjectsOf(facts).filter(
      (one) => one.metadata.namespace === namespace && getsNewPods(facts, one) && objectAfterwards(facts, refOf(one)),
    );
    const lasting = byNeed(pods.lasting);
    const passing = byNeed([
      ...workloads,
      ...pods.all.filter((pod) => workloads.some((one) => belongsTo(pod, refOf(one)))),
    ]);
    const templates = byNeed(
      [...facts.desired.values()].flatMap(({ ref, manifest }) => (ref.namespace === namespace ? manifest : [])),
    );
    for (const ref of refs) {
      const key = keyOf(ref);
      const [plan, users] = [plans.get(key), lasting.get(key)];
      // What git itself still needs, or what has no successor under another hash, is a risk instead.
      if (templates.has(key) || (users && !HASHED_NAME.test(ref.name))) continue;
      if (users) altered.set(key, keepFor(ref, users));
      else if (passing.has(key) && plan?.procedure?.do === 'step')
        altered.set(key, { ...plan, procedure: { ...plan.procedure, postponedUnless: unneededGate(ref) } });
    }
  }
  return altered;
}

function keepFor(ref: ObjectRef, pods: KubeObject[]): Plan {
  const names = listOf(pods.map(({ metadata }) => `Pod/${metadata.name}`));
  return note(
    'still-needed',
    { ref },
    `The object has left git, but stays while ${names} may need it. A later apply deletes it.`,
  );
}

/** A rollout that was not waited for may have left old pods. */
function unneededGate({ kind, namespace, name }: ObjectRef): Gate {
  return {
    wants: 'no pod that still needs it',
    queries: { pods: { ...Kinds.Pod, namespace } },
    check: { type: 'unneeded', kind, name },
  };
}
