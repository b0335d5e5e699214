// A claim that git describes itself is created by its move, and then gets git's manifest like any other object.

import { requestOf, SIZE } from '../../kube/claims.js';
import type { Claim } from '../../kube/kinds.js';
import { describeRef, keyOfObject } from '../../kube/object.js';
import { valueAt } from '../../kube/path.js';
import { atLeast } from '../../kube/quantity.js';
import { checkExpansions } from '../checks/expansion.js';
import { changedFields, identityOf } from '../compare/changed-fields.js';
import { predictApply } from '../compare/predict.js';
import type { Desired } from '../desired/desired.js';
import type { Facts } from '../facts/facts.js';
import { isRemade, type Transfer } from '../facts/move.js';
import { announceGrowth, claimsGate } from '../objects/growth.js';
import { writeOf } from '../objects/write.js';
import { combine, type ObjectPlan } from '../procedure/object-plan.js';
import { type Procedure, step } from '../procedure/procedure.js';

const VOLUME_NAME = ['spec', 'volumeName'];

const grows = ({ manifest }: Desired, { to }: Transfer): boolean =>
  !atLeast(requestOf(to), requestOf(manifest as Claim));

export function applyMovedClaim(facts: Facts, transfer: Transfer): Procedure | undefined {
  const inGit = facts.desired.get(keyOfObject(transfer.to));
  if (!inGit || !isRemade(transfer)) return undefined;
  const { key, ref, manifest } = inGit;
  const wanted = { name: ref.name, size: requestOf(manifest as Claim), pendingOk: true };
  // After a revert, the claim may be of another shape than git has. The next plan then says what is left to do.
  const shape = transfer.by === 'copy' ? [] : [VOLUME_NAME, ['spec', 'storageClassName'], ['spec', 'accessModes']];
  const keepLive = shape.filter((path) => valueAt(manifest, path) !== undefined);
  const isGrown = grows(inGit, transfer);
  return step('apply', ref, {
    title: `Update ${describeRef(ref)}`,
    why: 'it must exist',
    action: writeOf('apply', inGit, { keepLive: isGrown ? keepLive : [...keepLive, SIZE] }),
    gate: isGrown ? claimsGate(ref.namespace, [wanted]) : undefined,
    writes: key,
  });
}

export async function describeMovedClaim(facts: Facts, desired: Desired, transfer: Transfer): Promise<ObjectPlan> {
  const { ref, origin, manifest, secretPaths, key } = desired;
  const { claim } = transfer.source;
  const moved: Claim = facts.reader.live(ref) ?? transfer.to;
  const isNew = keyOfObject(claim) !== key;
  const fields = isNew ? [] : changedFields(claim, predictApply(claim, manifest), secretPaths);
  const note = isNew
    ? `The PVC takes the data of ${claim.metadata.name}.`
    : 'The PVC is deleted and created again, and keeps its data.';
  const [action, live] = isNew ? (['create', undefined] as const) : (['update', identityOf(claim)] as const);
  const expansion = { claim: moved, size: requestOf(manifest as Claim) };
  return combine(
    {
      changes: [{ action, object: ref, origin, checked: 'local', note, fields, live }],
      outcomes: [{ object: predictApply(moved, manifest) }],
    },
    grows(desired, transfer) && combine(await checkExpansions(facts, desired, [expansion]), announceGrowth(expansion)),
  );
}
