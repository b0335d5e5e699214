// Consent covers what the plan showed. Each gate here is a step's precondition, and fails once that step would destroy more.

import { posix } from 'node:path';
import { distinct } from '../../base/grouping.js';
import { namedLike } from '../../gates/claim-groups.js';
import { resourcesDefinedBy } from '../../kube/api-resources.js';
import { volumeRefOf } from '../../kube/claims.js';
import { type Claim, isCustom, isKind, Kinds, type Workload } from '../../kube/kinds.js';
import { type KubeObject, keyOf, keyOfObject, type ObjectRef, refOf } from '../../kube/object.js';
import { selects } from '../../kube/selector.js';
import { claimPrefixesOf, ordinalsOf, templateClaimsAmong } from '../../kube/statefulsets.js';
import { isRetained } from '../../kube/volumes.js';
import type { DeletesOnlyCheck, Gate, MembersCheck, Query } from '../../plan/model.js';
import { Unreadable } from '../facts/cluster-reader.js';
import { type Facts, objectAfterwards } from '../facts/facts.js';
import { evaluated } from '../facts/profiles.js';
import { allOf, gateOn } from '../procedure/gate-parts.js';
import { type DataMap, nameOfUser } from './data-map.js';
import { lastingDataOf } from './inline-data.js';
import type { Loss } from './loss.js';
import { claimSetsOf, destroysDataIf } from './operated-claims.js';
import { deployerOf, labelledBy } from './reconcilers.js';

const deletesWhen = (when: string): string => `spec.persistentVolumeClaimRetentionPolicy.${when} == 'Delete'`;
const uidsOf = (objects: KubeObject[]): string[] => objects.map(({ metadata }) => metadata.uid ?? '').sort();

/** `foreseen`: the objects whose fate the plan shows. `owners`: the uids through which the garbage collector reaches them. */
export async function consentToDelete(
  facts: Facts,
  live: KubeObject,
  foreseen: KubeObject[],
  owners: string[],
): Promise<Gate | undefined> {
  if (isKind(live, Kinds.Volume) && isRetained(live)) {
    const check = { type: 'cel' as const, failed: "spec.persistentVolumeReclaimPolicy != 'Retain'" };
    return gateOn(refOf(live), check, 'its reclaim policy still at Retain', { essential: true });
  }
  const contents = contentsQueryOf(live);
  if (!contents) return noOtherClaim(facts, live, foreseen, owners);
  const others = foreseen.filter((one) => one.metadata.namespace === live.metadata.name && !isKind(one, Kinds.Claim));
  return nothingNew(facts, contents, isKind(live, Kinds.Namespace) ? uidsOf(others) : undefined);
}

/** For a step that takes members away from a StatefulSet which keeps their claims. */
export function stillRetains(set: ObjectRef): Gate {
  const check: DeletesOnlyCheck = { type: 'deletes-only', shown: [], destroysIf: deletesWhen('whenScaled') };
  return gateOn(set, check, 'whenScaled still at Retain', { essential: true });
}

/** The volume of a claim, if the target has it at Retain, before the plan and after. */
export function retainedVolumeOf(facts: Facts, claim: Claim): string | undefined {
  const ref = volumeRefOf(claim);
  const live = isKind(claim, Kinds.Claim) && facts.state.inventory.has(keyOf(ref)) ? facts.reader.live(ref) : undefined;
  return live && [live, objectAfterwards(facts, ref) ?? live].every(isRetained) ? ref.name : undefined;
}

export function retainedGate(volumes: string[]): Gate {
  return {
    wants: 'the volumes of its deleted PVCs still at Retain',
    queries: { retained: { ...Kinds.Volume, names: volumes.toSorted() } },
    check: { type: 'retained' },
    wayOut: 'Plan again at once. The plan says how to save the data of a deleted PVC.',
  };
}

export function stillBound(volume: ObjectRef): Gate {
  const check = { type: 'cel' as const, failed: "status.phase != 'Bound' && status.phase != 'Available'" };
  return gateOn(volume, check, 'its PVC still there', { essential: true });
}

function contentsQueryOf(live: KubeObject): Query | undefined {
  if (isKind(live, Kinds.Namespace)) return { ...Kinds.Claim, namespace: live.metadata.name };
  const [resource] = isKind(live, Kinds.Crd) ? resourcesDefinedBy(live) : [];
  return resource && { apiVersion: resource.apiVersion, kind: resource.kind };
}

/** Claims that move are gone by the time of a delete, but not when the apply first looks. */
function claimsMovingFrom({ moves }: Facts, namespace: string | undefined): Claim[] {
  const sources = [...moves.byDestination.values()].map(({ source }) => source.claim);
  return sources.filter(({ metadata }) => metadata.namespace === namespace);
}

async function nothingNew(facts: Facts, self: Query, others: string[] | undefined): Promise<Gate | undefined> {
  const staying = await facts.reader.list(self, self.namespace);
  if (staying instanceof Unreadable) return undefined;
  const known = [...staying, ...(isKind(self, Kinds.Claim) ? claimsMovingFrom(facts, self.namespace) : [])];
  return {
    wants: `no ${isKind(self, Kinds.Claim) ? 'PVC' : self.kind} that the plan did not show`,
    queries: { self },
    check: { type: 'only', uids: uidsOf(known), others },
    essential: true,
  };
}

async function noOtherClaim(
  facts: Facts,
  live: KubeObject,
  foreseen: KubeObject[],
  owners: string[],
): Promise<Gate | undefined> {
  const isSet = isKind(live, Kinds.StatefulSet) && claimPrefixesOf(live).length > 0;
  if (!isSet && !isCustom(live) && owners.length === 0) return undefined;
  const condition = isSet ? deletesWhen('whenDeleted') : (deployerOf(live)?.prunesIf ?? destroysDataIf(facts, live));
  const destroys = evaluated(condition, live) === true;
  const labelled = destroys ? labelledBy(live, Kinds.Claim) : undefined;
  const claims = labelled ?? { ...Kinds.Claim, namespace: live.metadata.namespace };
  const staying = await facts.reader.list(Kinds.Claim, claims.namespace);
  if (staying instanceof Unreadable) return undefined;
  const moving = claimsMovingFrom(facts, claims.namespace);
  const existing = [...staying, ...moving];

  const ofTemplates = claimPrefixesOf(live).map((prefix) => `${prefix.replaceAll('.', '\\.')}[0-9]+`);
  // A reconciler's claims that are marked to be kept carry its labels too, and a neighbour's may be named like an operator's.
  const marked = labelled ? existing.filter(({ metadata }) => selects(labelled.selector ?? {}, metadata.labels)) : [];
  const operated = claimSetsOf(facts, live)?.map(({ names }) => names);
  const namesakes = (operated ?? [])
    .map(namedLike)
    .flatMap((fits) => existing.filter((one) => fits(one.metadata.name)));
  const shown = [...foreseen.filter((object) => isKind(object, Kinds.Claim)), ...marked, ...namesakes, ...moving];
  const names = labelled ? ['.*'] : isSet ? ofTemplates : operated;
  const check: DeletesOnlyCheck = {
    type: 'deletes-only',
    shown: distinct(uidsOf(shown)),
    owners: distinct([...owners, ...uidsOf([live])]).sort(),
    ...(destroys ? { names } : { destroysIf: condition }),
  };
  const options = { queries: { claims }, essential: true };
  return allOf([
    gateOn(refOf(live), check, 'no PVC to go with it that the plan did not show', options),
    isSet && !destroys ? gateOn(refOf(live), sameMembers(live, existing), 'no new member', options) : undefined,
  ]);
}

/** The claim of a member that came later would be left behind, with no row to say so. */
function sameMembers(set: Workload, claims: Claim[]): MembersCheck {
  const [members, ordinals] = [templateClaimsAmong(claims, set), ordinalsOf(set)];
  const namesOf = (some: typeof members): string[] => some.map(({ claim }) => claim.metadata.name).sort();
  const unused = members.filter(({ ordinal }) => !ordinals.includes(ordinal));
  return { type: 'members', known: namesOf(members), unused: namesOf(unused) };
}

/** A driver may have given two volumes one folder, and consent to the loss of one claim is none to that of the other. */
export async function unsharedGate(
  { reader, changes, imageRules }: Facts,
  { cause, destroyed, isPossible }: Loss,
  after: DataMap,
): Promise<Gate | undefined> {
  const bound = destroyed.flatMap((one: Claim) => (isKind(one, Kinds.Claim) && one.spec?.volumeName) || []);
  const isOwn = destroyed.some((one) => isKind(one, Kinds.Volume) && keyOfObject(one) === keyOf(cause.ref));
  if (isPossible || (bound.length === 0 && !isOwn)) return undefined;
  if ((await reader.list(Kinds.Volume, undefined)) instanceof Unreadable) return undefined;

  const own = isOwn ? [cause.ref.name] : [];
  const isEdited = changes.get(keyOf(cause.ref))?.action === 'update';
  const queries = {
    doomed: { ...Kinds.Volume, names: [...bound, ...(isEdited ? [] : own)].sort() },
    reclaimed: { ...Kinds.Volume, names: isEdited ? own : [] },
    volumes: Kinds.Volume,
  };
  const folders = [...after.objects.values()].flatMap((user) =>
    lastingDataOf(user, imageRules).map(({ volume: { type, store = '', folder }, mount }) => ({
      user: nameOfUser({ user }),
      source: { [type]: { server: store, path: posix.join(folder, mount.subPath, '.') } },
    })),
  );
  const check = { type: 'unshared' as const, folders: folders.length > 0 ? folders : undefined };
  return { wants: 'no other data in the folder of a volume that goes', queries, check };
}
