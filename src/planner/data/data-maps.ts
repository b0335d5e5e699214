// Reads what the two maps need, and draws them. Reads are kept to the surroundings of what holds data or changes.

import { distinct } from '../../base/grouping.js';
import { hasStorage } from '../../kube/claims.js';
import { isCustom, isKind, Kinds, POD_KINDS } from '../../kube/kinds.js';
import { type KubeObject, keyOf, keyOfObject, refOf } from '../../kube/object.js';
import { withValuesFrom } from '../../kube/path.js';
import { configurationOf } from '../../kube/pods.js';
import { deletesClaims, REPLICAS } from '../../kube/statefulsets.js';
import type { Change } from '../../plan/model.js';
import { originalOf } from '../facts/claims.js';
import { Unreadable } from '../facts/cluster-reader.js';
import { type Facts, foreignUsersOf, liveObjectsOf } from '../facts/facts.js';
import { orNone } from '../facts/or-none.js';
import { allOfAny } from '../procedure/gate-parts.js';
import { retainedGate, retainedVolumeOf, unsharedGate } from './consent.js';
import { type DataMap, drawMap } from './data-map.js';
import { lossesByDeletion } from './deletions.js';
import { lossesByUnknownOperators, podsEndedByOperator } from './dependents.js';
import { lossesByEdit } from './edits.js';
import { inlineDataOf } from './inline-data.js';
import { type Loss, surelyGoneBy } from './loss.js';
import { NEEDED_KINDS, type RunningPods, runningPodsIn } from './needs.js';
import { claimSetsOf, claimsAround } from './operated-claims.js';

export interface DataMaps {
  before: DataMap;
  after: DataMap;
  losses: Loss[];
  /** By key: the loss by which an object goes. A replaced object counts as gone too. */
  gone: ReadonlyMap<string, Loss>;
  /** By namespace. Only where something that a pod may need goes, or loses a key. */
  pods: ReadonlyMap<string | undefined, RunningPods | Unreadable>;
  /** By namespace. */
  unreadClaims: ReadonlyMap<string | undefined, Unreadable>;
}

type Objects = Map<string, KubeObject>;

const byKey = (objects: KubeObject[]): Objects => new Map(objects.map((object) => [keyOfObject(object), object]));

export async function readDataMaps(facts: Facts): Promise<DataMaps> {
  const deletions = await lossesByDeletion(facts);
  const removed = deletions.flatMap((loss) => loss.removed);
  const ours = byKey([...removed, ...liveObjectsOf(facts), ...heldWorkloads(facts)]);
  const outcomes = byKey([...facts.outcomes.values()].map(({ object }) => object));
  const takenOver = byKey(foreignUsersOf(facts).flatMap(({ current }) => current ?? []));
  const present = new Map([...ours, ...takenOver]);
  const { others, unreadClaims } = await readAround(facts, present, outcomes);

  const afterLosses = (losses: Loss[]): DataMap => {
    const gone = goneBy(losses);
    const without = (objects: Objects): Objects => new Map([...objects].filter(([key]) => !gone.has(key)));
    return drawMap(facts, new Map([...without(ours), ...outcomes]), without(others));
  };
  const before = drawMap(facts, present, others, facts.moves.renamed);
  const afterDeletions = facts.changes.size > 0 ? afterLosses(deletions) : before;
  const edits = [
    ...lossesByEdit({ facts, before, after: afterDeletions, unreadClaims }),
    ...(await lossesByUnknownOperators(facts)),
  ];
  const losses = await Promise.all(
    [...deletions, ...edits].map((loss) => withVolumeGates(facts, loss, afterDeletions)),
  );
  const after = goneBy(edits).size > 0 ? afterLosses(losses) : afterDeletions;
  return { before, after, losses, gone: goneBy(losses), pods: await podsAtRisk(facts, losses), unreadClaims };
}

async function withVolumeGates(facts: Facts, loss: Loss, after: DataMap): Promise<Loss> {
  const unshared = await unsharedGate(facts, loss, after);
  const kept = loss.isPossible ? [] : loss.destroyed.flatMap((claim) => retainedVolumeOf(facts, claim) ?? []);
  if (!unshared && kept.length === 0) return loss;
  const precondition = allOfAny([loss.safeguard?.precondition, unshared, kept[0] ? retainedGate(kept) : undefined]);
  return { ...loss, unshared, safeguard: { on: 'apply', ...loss.safeguard, precondition } };
}

function goneBy(losses: Loss[]): Map<string, Loss> {
  const entries = losses.flatMap((loss) => surelyGoneBy(loss).map((one) => [keyOfObject(one), loss] as const));
  // An object's own delete says more than that of its owner or its namespace.
  return new Map([...entries, ...entries.filter(([key, { cause }]) => key === keyOf(cause.ref))]);
}

/** A stop is a passing state, so a held workload counts with the members that it had. */
function heldWorkloads(facts: Facts): KubeObject[] {
  return [...facts.state.holds].map(([key, { object }]) => {
    const ref = refOf(object);
    return withValuesFrom(facts.reader.live(ref) ?? object, originalOf(facts, { key, ref }), [REPLICAS]);
  });
}

type Surroundings = { others: Objects } & Pick<DataMaps, 'unreadClaims'>;

async function readAround(facts: Facts, ours: Objects, outcomes: Objects): Promise<Surroundings> {
  const { reader, changes } = facts;
  const usesClaims = (object: KubeObject): boolean =>
    isCustom(object) ? claimSetsOf(facts, object)?.length !== 0 : isKind(object, ...POD_KINDS) && hasStorage(object);
  const users = [...ours.values(), ...outcomes.values()].filter(usesClaims);
  const namespacesOf = (objects: KubeObject[]): (string | undefined)[] =>
    distinct(objects.flatMap(({ metadata }) => metadata.namespace ?? []));
  const changed = users.filter((user) => changes.has(keyOfObject(user)));
  const onInlineData = [...ours.values(), ...outcomes.values()].filter(
    (one) => inlineDataOf(one, facts.imageRules).length > 0,
  );
  const changesCustom = [...changes.values()].some(({ object }) => isCustom(object));
  // A custom resource may fill in the Secret of a database that does not itself change.
  const configs = [...users, ...onInlineData]
    .filter((user) => changesCustom || changes.has(keyOfObject(user)))
    .flatMap((user) => configurationOf(user, false))
    .filter((ref) => !ours.has(keyOf(ref)) && !outcomes.has(keyOf(ref)));

  const namespaces = namespacesOf(users);
  const scaled = namespacesOf(changed.filter((user) => deletesClaims(user, 'whenScaled')));
  const [claims, inMembers, autoscalers, found] = await Promise.all([
    Promise.all(namespaces.map((namespace) => reader.list(Kinds.Claim, namespace))),
    Promise.all(changed.filter(isCustom).map((user) => claimsAround(facts, user))),
    Promise.all(scaled.map((namespace) => reader.list(Kinds.Autoscaler, namespace))),
    Promise.all(configs.map((ref) => reader.get(ref))),
  ]);
  const unread = claims.flatMap((list, at) => (list instanceof Unreadable ? [[namespaces[at], list] as const] : []));
  const configuration = found.flatMap((one) => (one instanceof Unreadable ? [] : (one ?? [])));
  const listed = [...claims, ...inMembers, ...autoscalers].flatMap(orNone);
  return { others: byKey([...listed, ...configuration]), unreadClaims: new Map(unread) };
}

async function podsAtRisk(facts: Facts, losses: Loss[]): Promise<DataMaps['pods']> {
  const losesKey = ({ fields }: Change): boolean =>
    fields.some(({ path: [root], after }) => (root === 'data' || root === 'binaryData') && after === undefined);
  const certain = losses.filter(({ isPossible }) => !isPossible);
  const gone = losses.flatMap(surelyGoneBy);
  const refs = [...gone.map(refOf), ...[...facts.changes.values()].filter(losesKey).map(({ object }) => object)];
  const namespaces = distinct(refs.filter((ref) => isKind(ref, ...NEEDED_KINDS)).map(({ namespace }) => namespace));
  const all = [...gone, ...(await Promise.all(certain.map((loss) => podsEndedByOperator(facts, loss)))).flat()];
  const entries = namespaces.map(async (namespace) => [namespace, await runningPodsIn(facts, namespace, all)] as const);
  return new Map(await Promise.all(entries));
}
