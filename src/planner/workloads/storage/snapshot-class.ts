// The snapshot controller needs a class of the volume's driver: the one that is named, or else the only default.

import { listOf } from '../../../base/wording.js';
import { type Claim, isKind, Kinds } from '../../../kube/kinds.js';
import { Annotation } from '../../../kube/marks.js';
import type { KubeObject } from '../../../kube/object.js';
import { storageClassOf } from '../../facts/claims.js';
import { Unreadable } from '../../facts/cluster-reader.js';
import type { Facts } from '../../facts/facts.js';
import { block, combineAll, type Remarks, type Subject, unchecked } from '../../procedure/object-plan.js';

const IS_DEFAULT = 'snapshot.storage.kubernetes.io/is-default-class';

export async function checkSnapshotClass(
  facts: Facts,
  subject: Subject,
  claims: Claim[],
  className?: string,
): Promise<Remarks> {
  const { catalog, reader, desired } = facts;
  if (claims.length === 0 || !catalog.isServed(Kinds.SnapshotClass)) return {};
  const live = await reader.list(Kinds.SnapshotClass, undefined);
  if (live instanceof Unreadable) return unchecked(subject, 'that its snapshots have a class', live.reason);
  const inGit = [...desired.values()].flatMap(({ ref, manifest }) =>
    isKind(ref, Kinds.SnapshotClass) ? manifest : [],
  );
  const all = [...new Map([...live, ...inGit].map((one) => [one.metadata.name, one])).values()];
  const isMeant = ({ metadata }: KubeObject): boolean =>
    className ? metadata.name === className : metadata.annotations?.[IS_DEFAULT] === 'true';
  const drivers = new Set(
    await Promise.all(claims.map(async (claim) => (await storageClassOf(facts, claim))?.provisioner)),
  );
  const refusals = [...drivers].map((driver) => {
    const fitting = all.filter((one) => !driver || one.driver === driver);
    const meant = fitting.filter(isMeant);
    if (meant.length === 1 || (!driver && meant.length > 1)) return undefined;
    const lack = className
      ? `no VolumeSnapshotClass named ${className}`
      : `${meant.length || 'no'} default VolumeSnapshotClass${meant.length ? 'es' : ''}`;
    const message = `Its volumes cannot be snapshotted: ${driver ? `the driver ${driver}` : 'the cluster'} has ${lack}.`;
    const next =
      fitting.length > 0
        ? `Name one of ${listOf(fitting.map(({ metadata }) => metadata.name))} in ${Annotation.snapshot}.`
        : 'Add a class for that driver. Or remove the annotation, and run "gateplan snapshot take" before the change, which copies the volumes.';
    return block('no-snapshots', subject, message, next);
  });
  return combineAll(refusals);
}
