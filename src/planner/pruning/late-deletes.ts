// What a workload no longer needs, its old pods still do. So such a delete may have to wait for a later plan.

import { distinct, groupBy } from '../../base/grouping.js';
import { listOf } from '../../base/wording.js';
import { isKind, Kinds } from '../../kube/kinds.js';
import { type KubeObject, keyOf, type ObjectRef, refOf } from '../../kube/object.js';
import { allNeedsOf } from '../../kube/pod-needs.js';
import { belongsTo } from '../../kube/pods.js';
import type { Gate, InventoryItem } from '../../plan/model.js';
import { runningPodsIn } from '../data/needs.js';
import { Unreadable } from '../facts/cluster-reader.js';
import { type Facts, getsNewPods, leaversIn, liveObjectsOf, objectAfterwards } from '../facts/facts.js';
import { note, type ObjectPlan, type Remarks } from '../procedure/object-plan.js';
import { planPrune } from './prune.js';

/** As Kustomize's generators name them, or with a plain hash of their content. */
const HASHED_NAME = /-([2456789bcdfghkmt]{10}|(?=[a-f]*\d)[0-9a-f]{8,})$/;

export const mayBeNeededByPods = (ref: ObjectRef): boolean =>
  isKind(ref, Kinds.ConfigMap, Kinds.Secret, Kinds.ServiceAccount);

export async function planLateDeletes(facts: Facts): Promise<Map<string, ObjectPlan>> {
  const items = leaversIn(facts).flatMap(({ item }) => (mayBeNeededByPods(item.object) ? item : []));
  const byNamespace = [...groupBy(items, ({ object }) => object.namespace)];
  return new Map(
    (await Promise.all(byNamespace.map(([namespace, own]) => pruneUnneeded(facts, namespace, own)))).flat(),
  );
}

async function pruneUnneeded(
  facts: Facts,
  namespace: string | undefined,
  items: InventoryItem[],
): Promise<[string, ObjectPlan][]> {
  const needs = await needsIn(facts, namespace);
  const plans = items.map(async (item): Promise<[string, ObjectPlan]> => {
    const [key, ref] = [keyOf(item.object), item.object];
    // What git itself still needs, or what has no successor under another hash, is a risk instead.
    const users = needs?.templates.has(key) ? undefined : needs?.lasting.get(key);
    const isPassing = needs?.passing.has(key) && !needs.templates.has(key) && !users;
    const plan = await planPrune(facts, key, item, isPassing ? unneededGate(ref) : undefined);
    const isKept = users && HASHED_NAME.test(ref.name) && plan.changes?.[0]?.action === 'delete';
    return [key, isKept ? keepFor(ref, users) : plan];
  });
  return Promise.all(plans);
}

type Users = Map<string, KubeObject[]>;

/** By the key of what they need: the pods that stay, those that the plan replaces, and git's own templates. */
async function needsIn(
  facts: Facts,
  namespace: string | undefined,
): Promise<Record<'lasting' | 'passing' | 'templates', Users> | undefined> {
  const pods = await runningPodsIn(facts, namespace);
  if (pods instanceof Unreadable) return undefined;
  const byNeed = (users: KubeObject[]): Users =>
    groupBy(users, (user) => distinct(allNeedsOf(user).map(({ ref }) => keyOf(ref))));
  const workloads = liveObjectsOf(facts).filter(
    (one) => one.metadata.namespace === namespace && getsNewPods(facts, one) && objectAfterwards(facts, refOf(one)),
  );
  return {
    lasting: byNeed(pods.lasting),
    passing: byNeed([...workloads, ...pods.all.filter((pod) => workloads.some((one) => belongsTo(pod, refOf(one))))]),
    templates: byNeed(
      [...facts.desired.values()].flatMap(({ ref, manifest }) => (ref.namespace === namespace ? manifest : [])),
    ),
  };
}

function keepFor(ref: ObjectRef, pods: KubeObject[]): Remarks {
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
