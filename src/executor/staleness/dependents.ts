// Between a plan and its delete, a namespace can gain an object, and anything can come to own a claim.
import { setImmediate } from 'node:timers/promises';

import { distinct, groupBy } from '../../base/grouping.js';
import type { Problem } from '../../base/problem.js';
import { listOf } from '../../base/wording.js';
import { hasStatus } from '../../cluster/api-error.js';
import type { Cluster } from '../../cluster/cluster.js';
import { isKind, Kinds } from '../../kube/kinds.js';
import { isLostWithNamespace, kindsInNamespaces } from '../../kube/namespaces.js';
import { describeRef, type KindRef, type KubeObject, keyOf, keyOfObject, refOf } from '../../kube/object.js';
import { collectedThrough, type OwnerLookup } from '../../kube/owners.js';
import { type Check, checksOf, type DeleteAction, type Ref, type Step, type TargetPlan } from '../../plan/model.js';

/** What these steps would destroy that the plan did not show. */
export async function unshownDependents(target: TargetPlan, steps: Step[], cluster: Cluster): Promise<Problem[]> {
  // A plan of version 1 has no Data section to hold the cluster against.
  if (!target.data) return [];
  const shown = shownIn(target);
  const unshownIn: Lister = async ({ apiVersion, kind }, namespace) => {
    // What these credentials may not read is passed over: the plan has said so already. A kind may have gone since.
    const found = await cluster
      .list({ apiVersion, kind, namespace })
      .catch((error) => (hasStatus(error, 403, 404) ? [] : Promise.reject(error)));
    return found.filter((one) => !shown.has(keyOfObject(one)) && !shown.has(one.metadata.uid ?? ''));
  };
  const ofNamespaces = steps.filter(isNamespaceCheck).map((step) => gainedContents(target, step, cluster, unshownIn));
  return (await Promise.all([ownedClaims(target, steps, cluster, unshownIn), ...ofNamespaces])).flat();
}

/** Checks each step as it falls due. Deletes fall due by the thousand, so those of one moment share their reads. */
export function dependentsWhenDue(target: TargetPlan, cluster: Cluster): (step: Step) => Promise<Problem[]> {
  let batch: { steps: Step[]; problems: Promise<Map<string, Problem[]>> } | undefined;
  const check = async (steps: Step[]): Promise<Map<string, Problem[]>> => {
    await setImmediate();
    batch = undefined;
    return groupBy(await unshownDependents(target, steps, cluster), ({ object }) => (object ? keyOf(object) : []));
  };
  return async (step) => {
    if (!isCollecting(step) && !isNamespaceCheck(step)) return [];
    const steps = batch?.steps ?? [];
    steps.push(step);
    batch ??= { steps, problems: check(steps) };
    return (await batch.problems).get(keyOf(step.object)) ?? [];
  };
}

type Lister = (kind: KindRef, namespace: string) => Promise<KubeObject[]>;

/** The keys and the uids of all that the plan showed would go. */
function shownIn({ steps, changes, data = [] }: TargetPlan): Set<string> {
  return new Set([
    ...steps.flatMap(({ action }) => (action?.type === 'delete' && action.uid) || []),
    ...changes.flatMap(({ action, live }) => (action === 'delete' && live?.uid) || []),
    ...data.flatMap(({ fate, object }) => (fate === 'destroyed' ? keyOf(object) : [])),
    ...steps.flatMap(guardedClaimsOf),
    // An operator may let go of a claim that it owns, and its step's precondition then lists that claim.
    ...steps.flatMap(({ precondition }) => checksOf(precondition)).flatMap(uidsShownBy),
  ]);
}

async function ownedClaims(target: TargetPlan, due: Step[], cluster: Cluster, unshownIn: Lister): Promise<Problem[]> {
  const deleted = new Map(target.steps.filter(isCollecting).map(({ action, object }) => [action.uid, object]));
  const namespaces = distinct(due.filter(isCollecting).map(({ object }) => object.namespace ?? target.namespace));
  const claims = await Promise.all(namespaces.map((namespace) => unshownIn(Kinds.Claim, namespace)));
  const ownerOf: OwnerLookup = async ({ metadata }, { uid, ...named }) => {
    const resource = (await cluster.discover()).resources.find((one) => isKind(one, named));
    const namespace = resource?.namespaced ? metadata.namespace : undefined;
    const owner = resource ? await cluster.get({ ...named, namespace }).catch(() => 'stays' as const) : 'stays';
    return owner === 'stays' || owner?.metadata.uid === uid ? owner : undefined;
  };
  const problems = claims.flat().map(async (claim) => {
    const [root = ''] = await collectedThrough(claim, (uid) => deleted.has(uid), ownerOf);
    const owner = deleted.get(root);
    return owner ? stale(owner, `has come to own ${describeRef(refOf(claim))}`) : [];
  });
  return (await Promise.all(problems)).flat();
}

async function gainedContents(
  { consequences }: TargetPlan,
  { object, precondition }: Step & { object: Ref },
  cluster: Cluster,
  unshownIn: Lister,
): Promise<Problem[]> {
  const lists = await Promise.all(
    kindsInNamespaces(await cluster.discover()).map((kind) => unshownIn(kind, object.name)),
  );
  // A plan of version 2 only names them.
  const hasUids = checksOf(precondition).some((check) => check.type === 'only' && check.others);
  const named = new Set(hasUids ? [] : consequences.map((one) => keyOf(one.object)));
  const gained = lists.flat().filter((one) => isLostWithNamespace(one) && !named.has(keyOfObject(one)));
  return gained.length > 0 ? [stale(object, `has gained ${listOf(gained.map((one) => describeRef(refOf(one))))}`)] : [];
}

function stale(object: Ref, what: string): Problem {
  const message = `Since the plan was made, it ${what}, which would be destroyed too.`;
  return { code: 'stale', message, next: 'Plan again, and review the new plan.', object };
}

/** Whether the garbage collector follows this step. A claim's delete is left out: none owns another, and a stop waits for it. */
function isCollecting(step: Step): step is Step & { object: Ref; action: DeleteAction & { uid: string } } {
  const { action, object } = step;
  return (
    action?.type === 'delete' &&
    !!action.uid &&
    action.propagation !== 'Orphan' &&
    !!object &&
    !isKind(object, Kinds.Claim)
  );
}

/** Beside a reconciler, the step that holds a namespace to its consent is not the one that deletes it. */
function isNamespaceCheck(step: Step): step is Step & { object: Ref } {
  const { object, precondition } = step;
  return !!object && isKind(object, Kinds.Namespace) && checksOf(precondition).some(({ type }) => type === 'only');
}

function uidsShownBy(check: Check): string[] {
  if (check.type === 'only') return [...check.uids, ...(check.others ?? [])];
  return check.type === 'deletes-only' ? check.shown : [];
}

/** A delete that waits for claims by name has shown them. Unbound ones have no Data row, and its guard keeps them unbound. */
function guardedClaimsOf({ action, guard, gate }: Step): string[] {
  const { namespace, names = [] } = (action?.type === 'delete' && guard && gate?.queries.claims) || {};
  return names.map((name) => keyOf({ ...Kinds.Claim, namespace, name }));
}
