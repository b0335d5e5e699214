// The copies of its data that a target has: its restore points, and the volumes that moves have kept.

import { distinct, groupBy } from '../../base/grouping.js';
import { isKind, Kinds, type PersistentVolume, type Workload } from '../../kube/kinds.js';
import { KEPT_BY, SPARED_BY, TAKEN_BY } from '../../kube/marks.js';
import { type KubeObject, keyOf, keyOfObject, refOf } from '../../kube/object.js';
import { Unreadable } from '../facts/cluster-reader.js';
import { type Facts, liveObjectsOf, managedRefsOf } from '../facts/facts.js';
import { orNone } from '../facts/or-none.js';
import { uses } from '../moves/users.js';
import {
  isReady,
  newestFirst,
  type Part,
  pointMarkOf,
  type RestorePoint,
  readRestorePoints,
  takenAt,
} from '../record/restore-points.js';

export interface TargetPoint extends RestorePoint {
  namespace: string;
  /** The workloads that have gone on with its data. */
  users: Workload[];
  /** Its Secret, if that is there and can be read. */
  savedIn?: KubeObject;
}

/** Those that the target took, and those that anyone took of its workloads' claims. Newest first. */
export async function readTargetPoints(facts: Facts): Promise<TargetPoint[] | Unreadable> {
  const refs = managedRefsOf(facts).filter((ref) => isKind(ref, Kinds.StatefulSet, Kinds.Deployment, Kinds.Namespace));
  const namespaces = distinct([facts.target.namespace, ...refs.map(({ namespace, name }) => namespace ?? name)]);
  const lists = await Promise.all(namespaces.map((namespace) => pointsIn(facts, namespace)));
  return lists.find((list) => list instanceof Unreadable) ?? lists.flatMap(orNone).sort(newestFirst);
}

async function pointsIn(facts: Facts, namespace: string): Promise<TargetPoint[] | Unreadable> {
  const [points, allSecrets] = await Promise.all([
    readRestorePoints(facts, namespace),
    facts.reader.list(Kinds.Secret, namespace),
  ]);
  if (points instanceof Unreadable) return points;
  const isOwn = ({ metadata }: KubeObject): boolean => metadata.labels?.[TAKEN_BY] === facts.target.owner;
  const secrets = orNone(allSecrets).filter(isOwn);
  const workloads = liveObjectsOf(facts).filter((one) => isKind(one, Kinds.StatefulSet, Kinds.Deployment));
  const found = points
    .flatMap((point) => (point.workload ? point : byWorkload(point, workloads)))
    .map((point) => ({
      ...point,
      namespace,
      users: workloads.filter((one) => point.parts.some((part) => isOf(one, part))),
      savedIn: secrets.find((one) => point.secret && keyOf(point.secret) === keyOfObject(one)),
    }));
  // A Secret is all that is left of a point whose snapshots were never made, or were deleted by hand.
  const bare = secrets.flatMap((savedIn) => {
    const mark = found.some((point) => point.savedIn === savedIn) ? undefined : pointMarkOf(savedIn);
    const nothing = { parts: [], users: [], isWhole: false, takenAt: takenAt(savedIn) };
    return mark ? { ...nothing, name: mark.name, workload: mark.workload, namespace, savedIn } : [];
  });
  return [
    ...found.filter(({ users, parts }) => users.length > 0 || parts.some(({ object }) => isOwn(object))),
    ...bare,
  ];
}

function isOf(workload: Workload, { claim }: Part): boolean {
  return claim !== undefined && uses(workload, refOf(claim));
}

/** A schedule gives one suffix to the snapshots of every workload. */
function byWorkload(point: RestorePoint, workloads: Workload[]): RestorePoint[] {
  const groups = groupBy(point.parts, (part) => workloads.find((one) => isOf(one, part)));
  return [...groups.values()].map((parts) => ({
    ...point,
    parts,
    isWhole: parts.every(({ object }) => isReady(object)),
  }));
}

/** The volumes that no claim has, and that the target has kept or spared. */
export function keptVolumesAmong({ target }: Facts, volumes: PersistentVolume[]): PersistentVolume[] {
  return volumes.filter(
    ({ metadata: { labels = {} }, status }) =>
      [labels[KEPT_BY], labels[SPARED_BY]].includes(target.owner) && status?.phase === 'Released',
  );
}
