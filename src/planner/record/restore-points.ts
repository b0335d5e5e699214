// A restore point is a workload's volumes at one moment. Each of its parts is a VolumeSnapshot, or a PVC with a copy, and
// says itself which point it belongs to. So no state has to list them, and they outlive the target's.

import { groupBy } from '../../base/grouping.js';
import { type Claim, isKind, Kinds } from '../../kube/kinds.js';
import {
  itemsInMark,
  ORIGIN,
  PART_OF,
  RESTORE_POINT,
  STAGED_BY,
  shortened,
  TAKEN,
  UNFINISHED,
} from '../../kube/marks.js';
import type { KubeObject, ObjectRef } from '../../kube/object.js';
import { valueAt } from '../../kube/path.js';
import { lastDeployOf } from '../../plan/target-state.js';
import { Unreadable } from '../facts/cluster-reader.js';
import type { Facts } from '../facts/facts.js';

export interface RestorePoint {
  name: string;
  /** `Kind/name`, as it was then. Absent for the snapshots of other tools, and of releases before 0.3. */
  workload?: string;
  /** The Secret with its passwords and its containers, which may be gone. */
  secret?: ObjectRef;
  parts: Part[];
  /** Every part that it was to have is there, and ready. */
  isWhole: boolean;
  takenAt: string;
}

export interface Part {
  object: KubeObject;
  /** The name that its claim had then. */
  claimName: string;
  /** The claim that has gone on with that data, whatever its name is now. */
  claim?: Claim;
}

/** What the mark `RESTORE_POINT` has. `id` tells apart the points that share a name. */
export interface PointMark {
  name: string;
  workload: string;
  parts: number;
  id: string;
}

export function pointMarkOf(object: KubeObject): PointMark | undefined {
  const [name, workload, parts, id] = itemsInMark(object, RESTORE_POINT) ?? [];
  return name && workload && id ? { name, workload, parts: Number(parts), id } : undefined;
}

export function secretRefOf({ name, id }: PointMark, namespace: string | undefined): ObjectRef {
  return { ...Kinds.Secret, namespace, name: shortened(`gateplan-point-${name}-${id}`, 253) };
}

/** Every claim that takes another's place keeps the uid of the first, and the names that the data has had. */
export function originOf(claim: Claim): { uid: string; names: string[] } {
  const [uid = claim.metadata.uid ?? '', ...names] = itemsInMark(claim, ORIGIN) ?? [];
  return { uid, names };
}

export function isReady(part: KubeObject | undefined): boolean {
  if (!part || part.metadata.deletionTimestamp || itemsInMark(part, UNFINISHED)) return false;
  return isKind(part, Kinds.Claim) || valueAt(part, ['status', 'readyToUse']) === true;
}

export function takenAt(part: KubeObject): string {
  const [marked = part.metadata.creationTimestamp] = itemsInMark(part, TAKEN) ?? [];
  return String(valueAt(part, ['status', 'creationTime']) ?? marked);
}

export function newestFirst(left: { takenAt: string }, right: { takenAt: string }): number {
  return right.takenAt.localeCompare(left.takenAt);
}

/** A namespace's restore points, newest first. `unclaimed`: claims that an unfinished move has deleted. */
export async function readRestorePoints(
  { reader, catalog }: Facts,
  namespace: string | undefined,
  unclaimed: Claim[] = [],
): Promise<RestorePoint[] | Unreadable> {
  const [listed, snapshots] = await Promise.all([
    reader.list(Kinds.Claim, namespace),
    catalog.isServed(Kinds.Snapshot) ? reader.list(Kinds.Snapshot, namespace) : [],
  ]);
  if (listed instanceof Unreadable) return listed;
  if (snapshots instanceof Unreadable) return snapshots;
  const claims = [...listed.filter((one) => !pointMarkOf(one) && !one.metadata.labels?.[STAGED_BY]), ...unclaimed];
  const parts = [...snapshots, ...listed.filter(pointMarkOf)].flatMap((object) => partOf(object, claims) ?? []);
  return [...groupBy(parts, (part) => `${pointNameOf(part)} ${pointMarkOf(part.object)?.id}`).values()]
    .map((own) => pointOf(own as [Part]))
    .sort(newestFirst);
}

function pointOf(parts: [Part, ...Part[]]): RestorePoint {
  const [{ object }] = parts;
  const mark = pointMarkOf(object);
  return {
    name: pointNameOf(parts[0]),
    workload: mark?.workload,
    secret: mark && secretRefOf(mark, object.metadata.namespace),
    parts,
    isWhole: parts.length >= (mark?.parts ?? 0) && parts.every((part) => isReady(part.object)),
    takenAt: takenAt(object),
  };
}

function pointNameOf({ object, claimName }: Part): string {
  return pointMarkOf(object)?.name ?? object.metadata.name.slice(claimName.length + 1);
}

function partOf(object: KubeObject, claims: Claim[]): Part | undefined {
  const [claimName = claimNamedBy(object, claims), uid] = itemsInMark(object, PART_OF) ?? [];
  if (!claimName) return undefined;
  const namesake = claims.find(({ metadata }) => metadata.name === claimName);
  const renamed = claims.find((claim) => originOf(claim).names.includes(claimName));
  const isOlder = String(object.metadata.creationTimestamp) < String(namesake?.metadata.creationTimestamp);
  // A claim that was deleted and made anew has only its name in common with the one that was snapshotted.
  const byName = renamed && (!namesake || isOlder) ? renamed : namesake;
  return { object, claimName, claim: claims.find((claim) => originOf(claim).uid === uid) ?? byName };
}

/** A snapshot with no marks counts if its name is a claim's, and then a suffix. */
function claimNamedBy(snapshot: KubeObject, claims: Claim[]): string | undefined {
  const source = String(valueAt(snapshot, ['spec', 'source', 'persistentVolumeClaimName']));
  const longestFirst = claims.map(({ metadata }) => metadata.name).sort((left, right) => right.length - left.length);
  return [source, ...longestFirst].find((name) => snapshot.metadata.name.startsWith(`${name}-`));
}

export function partFor({ parts }: RestorePoint, { metadata }: Claim): KubeObject | undefined {
  const own = parts.filter(({ claim }) => claim?.metadata.name === metadata.name).map(({ object }) => object);
  return own.sort((left, right) => takenAt(right).localeCompare(takenAt(left)))[0];
}

/** The points that have data of any of these claims. */
export function pointsOn(points: RestorePoint[], claims: Claim[]): RestorePoint[] {
  return points.filter((point) => claims.some((claim) => partFor(point, claim)));
}

export function commandFor({ targetFlags }: Facts, verb: 'restore' | 'discard', name: string): string {
  const words = [`gateplan snapshot ${verb} ${name}`, targetFlags, verb === 'restore' && '--allow data-loss'];
  return words.filter(Boolean).join(' ');
}

/** Advice, if the last run that changed the target was a `snapshot restore` that did not finish. */
export function howToFinishRestore(facts: Facts): string | undefined {
  const { command, outcome } = lastDeployOf(facts.state) ?? {};
  if (!command || outcome === 'succeeded') return undefined;
  return `A restore was cut short. Finish it:\n${commandFor(facts, 'restore', command.name)}`;
}
