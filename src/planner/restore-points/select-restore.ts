// The part of a target that `gateplan snapshot restore` plans: the workload that has the point's data now, and what it needs.

import { distinct } from '../../base/grouping.js';
import { GateplanError } from '../../base/problem.js';
import { listOf } from '../../base/wording.js';
import { hasStorage, isInUse } from '../../kube/claims.js';
import { isKind, Kinds } from '../../kube/kinds.js';
import { describeRef, type KubeObject, keyOf, type ObjectRef, refOf } from '../../kube/object.js';
import { configurationOf } from '../../kube/pods.js';
import type { RestoredWorkload, SnapshotCommand } from '../../plan/model.js';
import type { Desired } from '../desired/desired.js';
import { isNamedBy, parseObjectName } from '../desired/object-name.js';
import { Unreadable } from '../facts/cluster-reader.js';
import type { Facts } from '../facts/facts.js';
import type { MoveSource } from '../facts/move.js';
import { formerRefOf } from '../moves/declared.js';
import { placeOf, restorePointsOf } from '../moves/restore.js';
import { heldSources, sourcesIn } from '../moves/sources.js';
import { uses } from '../moves/users.js';
import { partFor, type RestorePoint } from '../record/restore-points.js';
import { historyOf } from '../record/snapshots.js';
import { jobsOnData } from '../record/stopped-jobs.js';
import { asTheyWere } from './as-it-was.js';

interface Candidate {
  workload: Desired;
  sources: MoveSource[];
  points: RestorePoint[];
}

type Match = Candidate & { point: RestorePoint };
type Part = Pick<Facts, 'desired' | 'unselected'> & { command: SnapshotCommand };

/** `only`: the workloads that are meant, where several have a point of this name. */
export async function selectRestore(facts: Facts, name: string, only: string[] = []): Promise<Part> {
  const matches = choose(await candidatesIn(facts), name, only);
  const restored = matches.map((match) =>
    isOwnPoint(match, matches) ? describe(facts, match) : { workload: match.workload.ref, images: [] },
  );
  const refs = restored.flatMap(({ secret }) => secret ?? []);
  const secrets = await Promise.all(
    refs.map(async (ref) => [keyOf(ref), readable(await facts.reader.get(ref))] as const),
  );
  const all = asTheyWere(facts.desired, restored, new Map(secrets));

  const claims = matches.flatMap(({ sources }) => sources.flatMap(({ ref, claim }) => [ref, refOf(claim)]));
  const users = [...all.values()].filter((one) => isWorkload(one) && claims.some((ref) => uses(one.manifest, ref)));
  const isNeeded = (ref: ObjectRef): boolean => isKind(ref, Kinds.Secret) || !facts.reader.live(ref);
  const needs = users.flatMap(({ manifest }) => configurationOf(manifest).filter(isNeeded));
  const keys = new Set([...users.map(({ ref }) => ref), ...claims, ...needs].map(keyOf));
  const isIn = (one: Desired): boolean => keys.has(one.key) || one !== facts.desired.get(one.key);
  const part = (wanted: boolean): Map<string, Desired> => new Map([...all].filter(([, one]) => isIn(one) === wanted));
  return { desired: part(true), unselected: part(false), command: { verb: 'restore', name, restored } };
}

function isWorkload({ ref, manifest }: Desired): boolean {
  return isKind(ref, Kinds.StatefulSet, Kinds.Deployment) && hasStorage(manifest);
}

export function readable<T>(found: T | Unreadable): T {
  if (!(found instanceof Unreadable)) return found;
  const message = `The restore points cannot be read: ${found.reason}`;
  const next = 'Use credentials that can read PVCs, VolumeSnapshots and Secrets.';
  throw new GateplanError({ code: 'unreadable', message, next });
}

async function candidatesIn(facts: Facts): Promise<Candidate[]> {
  const { sources: held } = await heldSources(facts);
  const candidates = [...facts.desired.values()].filter(isWorkload).map(async (workload) => {
    const nearby = readable(await sourcesIn(facts, workload.ref.namespace, held));
    const sources = nearby.filter((source) => placeOf(workload, source));
    return { workload, sources, points: readable(await restorePointsOf(facts, workload, sources)) };
  });
  return Promise.all(candidates);
}

function choose(candidates: Candidate[], name: string, only: string[]): Match[] {
  const found = candidates
    .filter(({ workload }) => isAmong(only, workload.ref))
    .flatMap((one) =>
      one.points
        .filter((point) => point.name === name)
        .slice(0, 1)
        .map((point) => ({ ...one, point })),
    );
  if (found.length === 0) {
    const names = distinct(candidates.flatMap(({ points }) => points.map((point) => point.name)));
    const message = `No workload of this target${only.length > 0 ? ' that --only names' : ''} has a finished restore point named ${name}.`;
    const others = names.length > 0 ? `Its restore points are ${listOf(names, 20)}. ` : '';
    const next = `${others}If a PVC is being deleted, "gateplan status" has the commands that save it. If the workload or its PVCs are gone, apply it first, and then restore it.`;
    throw new GateplanError({ code: 'no-snapshot', message, next });
  }
  // A workload that only shares one of the point's claims is stopped too, and is not itself restored.
  const covered = found.filter(({ workload, sources, point }) =>
    sources.every(({ claim }) => partFor(point, claim) || !isInUse(workload.manifest, claim)),
  );
  const partsOf = ({ sources, point }: Match): KubeObject[] =>
    sources.flatMap(({ claim }) => partFor(point, claim) ?? []);
  const sharesWith = (one: Match, other: Match): boolean => partsOf(one).some((part) => partsOf(other).includes(part));
  const matches = found.filter((one) => covered.includes(one) || !covered.some((other) => sharesWith(one, other)));
  if (only.length > 0 || matches.every((one) => sharesWith(one, matches[0] as Match))) return matches;
  throw ambiguity(
    name,
    matches.map(({ workload }) => describeRef(workload.ref)),
  );
}

/** With no names, every object is meant. */
export function isAmong(only: string[], ref: ObjectRef): boolean {
  return only.length === 0 || only.map(parseObjectName).some((name) => name && isNamedBy(ref, name));
}

export function ambiguity(name: string, workloads: string[]): GateplanError {
  const message = `Each of ${listOf(workloads, 20)} has a restore point named ${name}.`;
  return new GateplanError({ code: 'usage', message, next: 'Name each one that is meant with --only.' });
}

/** Of the workloads that share a point's claims, only one has run its containers. */
function isOwnPoint({ workload, point }: Match, all: Match[]): boolean {
  const sharers = all.filter((one) => one.point.secret?.name === point.secret?.name);
  const names = [workload.ref, formerRefOf(workload)].map(({ kind, name }) => `${kind}/${name}`);
  return !point.workload || sharers.length === 1 || names.includes(point.workload);
}

function describe(facts: Facts, { workload, sources, point }: Match): RestoredWorkload {
  const claims = sources.map(({ claim }) => claim);
  const part = claims.map((claim) => partFor(point, claim)).find(Boolean) as KubeObject;
  const { images } = historyOf(part, point.name, jobsOnData(facts, workload.key, claims));
  return { workload: workload.ref, secret: point.secret, images };
}
