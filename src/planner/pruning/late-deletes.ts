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

/** A name that ends in a Kustomize generator's hash, or in a plain hash of the content. */
const HASHED_NAME = /-([2456789bcdfghkmt]{10}|(?=[a-f]*\d)[0-9a-f]{8,})$/;

export const mayBeNeededByPods = (ref: ObjectRef): boolean =>
  isKind(ref, Kinds.ConfigMap, Kinds.Secret, Kinds.ServiceAccount);

export async function planLateDeletes(facts: Facts): Promise<Map<string, ObjectPlan>> {
  const items = leaversIn(facts).flatMap(({ item }) => (mayBeNeededByPods(item.object) ? item : []));
  const byNamespace = [...groupBy(items, ({ object }) => object.namespace)];
  const plans = byNamespace.map(async ([namespace, own]) => {
    const needs = await needsIn(facts, namespace);
    return Promise.all(own.map(async (item) => [keyOf(item.object), await pruneUnneeded(facts, item, needs)] as const));
  });
  return new Map((await Promise.all(plans)).flat());
}

async function pruneUnneeded(facts: Facts, item: InventoryItem, needs: PodNeeds | undefined): Promise<ObjectPlan> {
  const [key, ref] = [keyOf(item.object), item.object];
  // What git itself still needs, or what has no successor under another hash, is a risk instead.
  if (!needs || needs.templates.has(key)) return planPrune(facts, key, item);
  const users = needs.lasting.get(key);
  const plan = await planPrune(facts, key, item, needs.passing.has(key) && !users ? unneededGate(ref) : undefined);
  const isKept = users && HASHED_NAME.test(ref.name) && plan.changes?.[0]?.action === 'delete';
  return isKept ? keepFor(ref, users) : plan;
}

/** The users of each object, by its key: the pods that stay, those that the plan replaces, and git's own templates. */
type PodNeeds = Record<'lasting' | 'passing' | 'templates', Map<string, KubeObject[]>>;

async function needsIn(facts: Facts, namespace: string | undefined): Promise<PodNeeds | undefined> {
  const pods = await runningPodsIn(facts, namespace);
  if (pods instanceof Unreadable) return undefined;
  const byNeed = (users: KubeObject[]): Map<string, KubeObject[]> =>
    groupBy(users, (user) => distinct(allNeedsOf(user).map(({ ref }) => keyOf(ref))));
  const workloads = liveObjectsOf(facts).filter(
    (one) => one.metadata.namespace === namespace && getsNewPods(facts, one) && objectAfterwards(facts, refOf(one)),
  );
  const inGit = [...facts.desired.values()].filter(({ ref }) => ref.namespace === namespace);
  return {
    lasting: byNeed(pods.lasting),
    passing: byNeed([...workloads, ...pods.all.filter((pod) => workloads.some((one) => belongsTo(pod, refOf(one))))]),
    templates: byNeed(inGit.map(({ manifest }) => manifest)),
  };
}

function keepFor(ref: ObjectRef, pods: KubeObject[]): Remarks {
  const names = listOf(pods.map(({ metadata }) => `Pod/${metadata.name}`));
  const message = `The object has left git, but stays while ${names} may need it. A later apply deletes it.`;
  return note('still-needed', { ref }, message);
}

/** A rollout that was not waited for may have left old pods. */
function unneededGate({ kind, namespace, name }: ObjectRef): Gate {
  return {
    wants: 'no pod that still needs it',
    queries: { pods: { ...Kinds.Pod, namespace } },
    check: { type: 'unneeded', kind, name },
  };
}
