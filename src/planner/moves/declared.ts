// The transfers that `moved-from`, `claims-from` and `move-data` ask for.

import { listOf } from '../../base/wording.js';
import { type ClaimInGit, templatesOf } from '../../kube/claims.js';
import { type Claim, type ClaimSpec, isKind, Kinds } from '../../kube/kinds.js';
import { Annotation, ownerOf } from '../../kube/marks.js';
import { describeRef, keyOf, keyOfObject, type ObjectRef } from '../../kube/object.js';
import { mountedClaims } from '../../kube/pods.js';
import { ordinalAfter, ordinalsOf, templateClaimsAmong } from '../../kube/statefulsets.js';
import { masked } from '../../plan/secrets.js';
import { commandsToDelete } from '../data/rescue.js';
import type { Desired } from '../desired/desired.js';
import { Unreadable } from '../facts/cluster-reader.js';
import { type Facts, ownerLabelsIn } from '../facts/facts.js';
import type { MoveSource, Transfer } from '../facts/move.js';
import { orNone } from '../facts/or-none.js';
import { isSpentMovedFrom, isSpentRename } from '../facts/spent.js';
import { block, combine, combineAll, type Remarks, risk, unreadable } from '../procedure/object-plan.js';
import { asksForNewVolume, claimInPlaceOf, differencesOf, shapeOf } from './new-claims.js';
import { sourcesIn } from './sources.js';

export type Found = Remarks & { transfers: Transfer[] };

/** Some data, and the claim that git wants it in. */
interface Pair {
  source: MoveSource;
  name: string;
  wanted: ClaimInGit;
}

export function asksForMove({ annotations: { movedFrom, claimsFrom, moveData } }: Desired): boolean {
  return Boolean(movedFrom ?? claimsFrom ?? moveData);
}

/** The object that `moved-from` names, or else the object itself. */
export function formerRefOf({ ref, annotations: { movedFrom } }: Desired): ObjectRef {
  const isNamed = ({ kind }: { kind: string }): boolean => kind.toLowerCase() === movedFrom?.kind.toLowerCase();
  const kind = [Kinds.StatefulSet, Kinds.Deployment, Kinds.Claim].find(isNamed);
  return kind && movedFrom ? { ...kind, namespace: movedFrom.namespace ?? ref.namespace, name: movedFrom.name } : ref;
}

export async function declaredTransfers(facts: Facts, desired: Desired, held: MoveSource[]): Promise<Found> {
  const named = formerRefOf(desired);
  const [here, there] = await Promise.all([
    sourcesIn(facts, desired.ref.namespace, held),
    sourcesIn(facts, named.namespace, held),
  ]);
  const unread = [here, there].find((found) => found instanceof Unreadable);
  if (unread) return { ...unreadable(desired, 'The PVCs that it is to move', unread.reason), transfers: [] };
  const own = pairsOf(desired, desired.ref, orNone(here), new Map());
  if (isSpentRename(facts, desired)) return transfersOf(facts, desired, own);
  const ofNamed = await renamedPairsOf(facts, desired, named, orNone(there));
  // A `moved-from` whose work is done may stay in git. A later `claims-from` is then about the set's own claims.
  const ofOwn = await renamedPairsOf(facts, desired, desired.ref, orNone(here));
  const isDone =
    (ofNamed.pairs.length === 0 && !ofNamed.findings?.length) ||
    (isSpentMovedFrom(facts, desired) && ofOwn.pairs.some(({ source, name }) => source.ref.name !== name));
  const former = isDone ? desired.ref : named;
  const { pairs, ...unpaired } = isDone ? ofOwn : ofNamed;
  const renamed = pairs.filter(({ source }) => !own.some((one) => keyOf(one.source.ref) === keyOf(source.ref)));
  const refusal = combine(unpaired, await refuseRename(facts, desired, former, renamed));
  if (refusal.findings?.length) return { ...refusal, transfers: [] };

  const { transfers, ...remarks } = await transfersOf(facts, desired, [...own, ...renamed]);
  return { ...combine(remarks, askOnTakeover(facts, desired, former, renamed)), transfers };
}

async function transfersOf(facts: Facts, desired: Desired, pairs: Pair[]): Promise<Found> {
  const found = await Promise.all(pairs.map((pair) => transferOf(facts, desired, pair)));
  return { ...combineAll(found), transfers: found.flatMap(({ transfers }) => transfers) };
}

/** Pairs data and claims by name, as Kubernetes does. `formerNames`: those of renamed claim templates. */
function pairsOf(desired: Desired, former: ObjectRef, sources: MoveSource[], formerNames: Map<string, string>): Pair[] {
  const { ref, manifest, secretPaths } = desired;
  if (isKind(ref, Kinds.Claim)) {
    const source = sources.find((one) => one.ref.name === former.name);
    return source ? [{ source, name: ref.name, wanted: masked(manifest, secretPaths) as Claim }] : [];
  }
  return templatesOf(manifest).flatMap(({ name, wanted }) => {
    const prefix = `${formerNames.get(name) ?? name}-${former.name}-`;
    return sources.flatMap((source) => {
      const ordinal = ordinalAfter(prefix, source.ref.name);
      return ordinal === undefined ? [] : { source, name: `${name}-${ref.name}-${ordinal}`, wanted };
    });
  });
}

async function renamedPairsOf(
  { reader, desired: inGit, unselected }: Facts,
  desired: Desired,
  former: ObjectRef,
  sources: MoveSource[],
): Promise<Remarks & { pairs: Pair[] }> {
  const { ref, manifest, secretPaths, annotations } = desired;
  if (isKind(former, ref)) return { pairs: pairsOf(desired, former, sources, annotations.claimsFrom ?? new Map()) };

  // From one kind to another, nothing pairs claims but that there is only one on each side.
  const workload = isKind(former, Kinds.Deployment) ? await reader.get(former) : undefined;
  const names = workload && !(workload instanceof Unreadable) ? mountedClaims(workload) : [];
  // The name of `auth-db`'s claim ends as that of `db`'s does.
  const isOfAnother = (name: string): boolean =>
    [...inGit.values(), ...unselected.values()].some(
      (one) =>
        one.ref.namespace === former.namespace &&
        one.ref.name !== former.name &&
        templateClaimsAmong([{ ...Kinds.Claim, metadata: { name } }], one.manifest).length > 0,
    );
  const candidates = sources.filter(({ ref: { name } }) => {
    if (isKind(former, Kinds.StatefulSet))
      return name.replace(/\d+$/, '').endsWith(`-${former.name}-`) && !isOfAnother(name);
    return isKind(former, Kinds.Claim) ? name === former.name : names.includes(name);
  });
  const [first = 0] = ordinalsOf(manifest, 1);
  const places = isKind(ref, Kinds.Claim)
    ? [{ name: ref.name, wanted: masked(manifest, secretPaths) as Claim }]
    : templatesOf(manifest).map(({ name, wanted }) => ({ name: `${name}-${ref.name}-${first}`, wanted }));
  const [[source], [place]] = [candidates, places];
  if (!source) return { pairs: [] };
  if (place && candidates.length === 1 && places.length === 1) return { pairs: [{ source, ...place }] };
  const message = `gateplan cannot tell which PVC takes which volume of ${describeRef(former)}: ${listOf(candidates.map((one) => one.ref.name))}.`;
  const next = `Put the PVCs in git, each with ${Annotation.movedFrom}: PersistentVolumeClaim/NAME.`;
  return { ...block('cannot-move', desired, message, next), pairs: [] };
}

async function refuseRename(facts: Facts, desired: Desired, former: ObjectRef, pairs: Pair[]): Promise<Remarks> {
  const inGit = (ref: ObjectRef): boolean => facts.desired.has(keyOf(ref)) || facts.unselected.has(keyOf(ref));
  const formers = [...(keyOf(former) === desired.key ? [] : [former]), ...pairs.map(({ source }) => source.ref)];
  const staying = pairs.length > 0 ? formers.find(inGit) : undefined;
  if (staying) {
    const message = `The object is to take the volumes of ${describeRef(staying)}, which git still has.`;
    const next = `Take that out of git in the same commit, or remove ${Annotation.movedFrom}.`;
    return block('cannot-move', desired, message, next);
  }
  // The claim that an unfinished move has made has the data, and `heldSources` names what is in its way.
  const arrivals = [...facts.state.holds.values()].flatMap(({ movesTo }) => (movesTo ? keyOf(movesTo) : []));
  const existing = orNone(await facts.reader.list(Kinds.Claim, desired.ref.namespace)).filter(
    (claim) => !arrivals.includes(keyOfObject(claim)),
  );
  const taken = pairs.filter(({ source, name }) =>
    existing.some((claim) => claim.metadata.name === name && keyOfObject(claim) !== keyOfObject(source.claim)),
  );
  if (taken.length === 0) return {};
  const names = taken.map(({ name }) => name);
  const own = existing.filter(({ metadata }) => names.includes(metadata.name));
  const message = `The object is to take the volumes of ${listOf(taken.map(({ source }) => source.ref.name))}, but it has PVCs of its own already: ${listOf(names)}.`;
  const next = `To stay on those, remove the annotation. If they hold nothing that you need, scale it to 0 and run:\n${await commandsToDelete(facts, own)}`;
  return block('claim-taken', desired, message, next);
}

function askOnTakeover({ state, target }: Facts, desired: Desired, former: ObjectRef, pairs: Pair[]): Remarks {
  const isOurs = ({ source }: Pair): boolean => source.held !== undefined || ownerOf(source.claim) === target.owner;
  if (keyOf(former) === desired.key || state.inventory.has(keyOf(former)) || pairs.every(isOurs)) return {};
  const message = `The object takes the volumes of ${describeRef(former)}, which this target does not manage. Whatever runs on them is scaled to 0, and left so.`;
  const next = 'First switch off whatever manages it, which would start it again on empty storage.';
  return risk('takeover', desired, message, next);
}

async function transferOf(facts: Facts, subject: Desired, { source, name, wanted }: Pair): Promise<Found> {
  const { claim } = source;
  const ref = { ...Kinds.Claim, namespace: subject.ref.namespace, name };
  const isOwnClaim = isKind(subject.ref, Kinds.Claim);
  // A claim that git describes itself is as git wants it, whatever template it is named after.
  if (!isOwnClaim && facts.desired.has(keyOf(ref))) return { transfers: [] };
  const differences = await differencesOf(facts, claim, wanted);
  const added = isOwnClaim ? { labels: ownerLabelsIn(facts) } : wanted.metadata;
  const transfer = (by: Transfer['by'], spec: ClaimSpec): Found => ({
    transfers: [{ subject, source, by, to: claimInPlaceOf(claim, ref, spec, added), wanted, differences }],
  });
  const storageClassName = wanted.spec?.storageClassName ?? claim.spec?.storageClassName;
  if (subject.annotations.moveData === 'copy' && (await asksForNewVolume(facts, subject, claim, wanted)))
    return transfer('copy', { ...wanted.spec, storageClassName });
  if (keyOf(ref) === keyOfObject(claim)) return source.held ? transfer('none', shapeOf(claim)) : { transfers: [] };
  if (differences.length === 0) return transfer('rebinding', { ...(isOwnClaim && wanted.spec), ...shapeOf(claim) });
  const message = `The volumes that it takes over cannot get ${listOf(differences)} by a change of name.`;
  const next = `To copy its data to a new volume, add ${Annotation.moveData}: copy`;
  return { ...block('claims-differ', subject, message, next), ...transfer('rebinding', shapeOf(claim)) };
}
