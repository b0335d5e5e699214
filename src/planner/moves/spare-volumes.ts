// Where volumes are made by hand, none comes for the asking, and one that a claim has left stays Released.

import { requestOf } from '../../kube/claims.js';
import { jsonEqual } from '../../kube/json.js';
import { isKind, itemsOf, Kinds, type PersistentVolume } from '../../kube/kinds.js';
import { FILLED_FROM, markOf, SPARED_BY } from '../../kube/marks.js';
import { keyOfObject, type ObjectRef, refOf } from '../../kube/object.js';
import { atLeast } from '../../kube/quantity.js';
import { isRetained } from '../../kube/volumes.js';
import { Unreadable } from '../facts/cluster-reader.js';
import type { Facts } from '../facts/facts.js';
import type { Transfer } from '../facts/move.js';
import { gateOn } from '../procedure/gate-parts.js';
import { block, type ObjectPlan } from '../procedure/object-plan.js';
import { step } from '../procedure/procedure.js';
import { isTemporary, madeFor, stagedClaims } from './staged.js';

/** Names the data that a new volume gets. */
export function fillMarkOf({ source, snapshot = source.claim }: Transfer): string {
  return markOf([String(snapshot.metadata.uid)]);
}

/** Hands the temporary claim `staged` the volume that an earlier try of this transfer has begun to fill, if that is left. */
export async function spareVolumeFor(
  facts: Facts,
  transfer: Transfer,
  staged: ObjectRef,
): Promise<ObjectPlan & { name?: string; isUsed?: boolean }> {
  const fitting = await handMadeVolumesFor(facts, transfer);
  if (!fitting) return {};
  const unfinished = (await stagedClaims(facts)).map(({ metadata }) => metadata.uid);
  const left = fitting.filter(
    (one) =>
      isTemporary(one.spec?.claimRef?.name ?? '') &&
      (one.status?.phase === 'Released' || unfinished.includes(one.spec?.claimRef?.uid)) &&
      isRetained(facts.state.holds.get(keyOfObject(one))?.original ?? one),
  );
  const markOn = ({ metadata }: PersistentVolume): string | undefined => metadata.annotations?.[FILLED_FROM];
  const own = left.find((one) => markOn(one) === fillMarkOf(transfer) && !one.metadata.labels?.[SPARED_BY]);
  // A volume that no copy has written to is looked into again.
  const spare = own ?? left.find((one) => !markOn(one) && jsonEqual(madeFor(one), refOf(transfer.source.claim)));
  if (spare) return { name: spare.metadata.name, isUsed: spare === own, procedure: reuse(spare, staged) };
  if (fitting.some(({ status }) => status?.phase === 'Available')) return {};
  const { storageClassName } = transfer.to.spec ?? {};
  const message = `Nothing provisions the class ${storageClassName}, and it has no Available volume of ${requestOf(transfer.to)} for ${transfer.source.claim.metadata.name}.`;
  const reusable = left.map(
    ({ metadata: { name } }) => `Or empty ${name}, and run: kubectl patch pv ${name} -p '{"spec":{"claimRef":null}}'`,
  );
  return block('missing-need', transfer.subject, message, ['Create one.', ...reusable].join('\n'));
}

/** Undefined if the class has a provisioner, or if git or the cluster may yet bring a volume unseen. */
async function handMadeVolumesFor(
  { reader, desired }: Facts,
  { to }: Transfer,
): Promise<PersistentVolume[] | undefined> {
  const { storageClassName: name, accessModes } = to.spec ?? {};
  const [classes, volumes] = await Promise.all(
    [Kinds.StorageClass, Kinds.Volume].map((kind) => reader.list(kind, undefined)),
  );
  if (!name || reader.isAssumed || classes instanceof Unreadable || volumes instanceof Unreadable) return undefined;
  const inGit = [...desired.values()].flatMap(({ ref, manifest }) =>
    ref.namespace || reader.live(ref) ? [] : manifest,
  );
  const storageClass = [...(classes ?? []), ...inGit].find(
    (one) => isKind(one, Kinds.StorageClass) && one.metadata.name === name,
  );
  const ofClass = (some: PersistentVolume[]): PersistentVolume[] =>
    some.filter(({ spec }) => spec?.storageClassName === name);
  const isByHand = storageClass
    ? storageClass.provisioner === 'kubernetes.io/no-provisioner'
    : ofClass(volumes ?? []).length > 0;
  if (!isByHand || ofClass(inGit).length > 0) return undefined;
  return ofClass(volumes ?? []).filter(
    ({ spec }) =>
      atLeast(spec?.capacity?.storage, requestOf(to)) &&
      itemsOf(accessModes).every((mode) => spec?.accessModes?.includes(mode)),
  );
}

function reuse(volume: PersistentVolume, { namespace, name }: ObjectRef): ObjectPlan['procedure'] {
  const [ref, earlier] = [refOf(volume), volume.spec?.claimRef?.name];
  const isLeft = `spec.?claimRef.?name.orValue('') in ['${earlier}', '${name}']`;
  return step('reuse', ref, {
    title: `Reserve the volume ${ref.name}, which an earlier try has left`,
    precondition: gateOn(ref, { type: 'cel', failed: `!(${isLeft})` }, 'no other PVC on that volume', {
      essential: true,
    }),
    action: {
      type: 'patch',
      patch: { spec: { claimRef: { namespace: String(namespace), name, uid: null, resourceVersion: null } } },
    },
    gate: gateOn(ref, { type: 'cel', ready: "status.phase != 'Released'" }, 'the volume is available', {
      essential: true,
    }),
  });
}
