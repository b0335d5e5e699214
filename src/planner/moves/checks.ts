// What would keep a move from finishing is found before anything stops.

import { groupBy } from '../../base/grouping.js';
import { requestOf, volumeRefOf } from '../../kube/claims.js';
import { type Claim, isKind, Kinds, type PersistentVolume } from '../../kube/kinds.js';
import { Annotation } from '../../kube/marks.js';
import { describeRef, keyOf, refOf } from '../../kube/object.js';
import { checkQuotas } from '../checks/expansion.js';
import { checkAdmission, checkClass } from '../checks/new-claims.js';
import { lacksPermission, reasonOf } from '../compare/refusals.js';
import { howToSaveVolume } from '../data/rescue.js';
import { Unreadable } from '../facts/cluster-reader.js';
import type { Facts } from '../facts/facts.js';
import { isRefilled, isRenamed, type Transfer } from '../facts/move.js';
import { block, combineAll, note, type Remarks } from '../procedure/object-plan.js';
import { uses } from './users.js';

/** `staged`: the temporary claims of the transfers that get a new volume. */
export async function checkTransfers(
  facts: Facts,
  transfers: Transfer[],
  staged: Claim[],
  { keepsSources = false } = {},
): Promise<Remarks> {
  const [{ subject }] = transfers as [Transfer];
  const arriving = transfers.filter(({ source, to }) => source.claim.metadata.namespace !== to.metadata.namespace);
  const added = [...staged, ...arriving.map(({ to }) => to)];
  const [copies, renames] = [transfers.filter(({ by }) => by === 'copy'), transfers.filter(isRenamed)];
  const growth = added.map((claim) => ({ claim, size: requestOf(claim), isNew: true }));
  const byNamespace = groupBy(growth, ({ claim }) => claim.metadata.namespace);
  const checks = await Promise.all([
    ...transfers.map((transfer) => checkVolume(facts, transfer)),
    ...(keepsSources
      ? []
      : transfers.filter(({ by }) => by !== 'none').map((transfer) => checkDelete(facts, transfer))),
    ...[...staged, ...renames.map(({ to }) => to)].map((claim) => checkAdmission(facts, subject, claim)),
    ...copies.map((transfer) => checkCopy(facts, transfer)),
    ...[...byNamespace.values()].map((own) => checkQuotas(facts, subject, 'Moving', own)),
  ]);
  const ofImage = `${facts.copyImage} copies its data. Extended attributes are kept only if it has GNU cp. Without that, they stop the copy if it has getfattr, and are lost if it has neither.`;
  return combineAll([
    ...checks,
    ...renames.map((transfer) => refuseOldName(facts, transfer)),
    copies.length > 0 && facts.copyImage !== undefined && note('copy-image', subject, ofImage),
  ]);
}

/** A member's old claims are gone before its new ones are made, so quotas need room only for what they grow by. */
export async function checkRebuilds(facts: Facts, transfers: Transfer[]): Promise<Remarks> {
  const [{ subject }] = transfers as [Transfer];
  const growth = transfers.map(({ source, to }) =>
    source.claim.spec?.storageClassName === to.spec?.storageClassName
      ? { claim: source.claim, size: requestOf(to) }
      : { claim: to, size: requestOf(to), isNew: true },
  );
  const checks = transfers.flatMap((one) => [
    checkVolume(facts, one),
    checkDelete(facts, one),
    checkClass(facts, subject, one.to),
    checkAdmission(facts, subject, one.to),
  ]);
  return combineAll(await Promise.all([...checks, checkQuotas(facts, subject, 'Moving', growth)]));
}

async function checkVolume({ reader, desired }: Facts, transfer: Transfer): Promise<Remarks> {
  const { subject, source } = transfer;
  const ref = volumeRefOf(source.claim);
  const volume = ref.name ? await reader.get(ref) : undefined;
  if (volume instanceof Unreadable) {
    const message = `A move works on PersistentVolumes, which are cluster-wide, and these credentials cannot read them: ${volume.reason}`;
    const next =
      'An identity with rights in namespaces only cannot move or restore a PVC. "gateplan rbac" prints roles that can, once this commit is checked out.';
    return block('unreadable', subject, message, next);
  }
  if (volume?.metadata.deletionTimestamp) {
    const message = `The volume ${ref.name} is being deleted, and would go as soon as the move deletes ${source.ref.name}.`;
    return block('terminating', subject, message, howToSaveVolume(volume));
  }
  const inGit: PersistentVolume | undefined = desired.get(keyOf(ref))?.manifest;
  const reclaims = isRefilled(transfer) && inGit?.spec?.persistentVolumeReclaimPolicy === 'Delete';
  if (!inGit?.spec?.claimRef && !reclaims) return {};
  const message = `Git has the volume ${ref.name} of ${source.ref.name}, and its ${reclaims ? 'reclaim policy' : 'claimRef'} would undo the move.`;
  const next = `First ${reclaims ? 'set that to Retain' : 'take the claimRef out of git'}, in a commit of its own.`;
  return block('cannot-move', subject, message, next);
}

/** A policy or a webhook may protect the claim that gives up its volume. */
async function checkDelete({ reader }: Facts, { subject, source }: Transfer): Promise<Remarks> {
  const result = source.isClaimed ? await reader.dryRun({ type: 'delete', object: source.claim }) : undefined;
  const refusal = result && 'refused' in result ? result.refused : undefined;
  if (!refusal || lacksPermission(refusal)) return {};
  const message = `The move deletes the PVC ${source.claim.metadata.name} once its volume is retained, and the server would refuse that: ${reasonOf(refusal, reader.redact)}`;
  return block('cannot-move', subject, message, 'Exempt that PVC from the rule until the move is done.');
}

async function checkCopy(facts: Facts, transfer: Transfer): Promise<Remarks> {
  const { subject, source, to } = transfer;
  if ([source.claim, to].some(({ spec }) => spec?.volumeMode === 'Block')) {
    const message = `${Annotation.moveData} copies files, and ${source.ref.name} is, or would be, a raw block device.`;
    return block('cannot-move', subject, message, "Use the database's own backup, or its replication.");
  }
  return checkClass(facts, subject, to);
}

function refuseOldName({ desired, state }: Facts, { source, to }: Transfer): Remarks {
  const old = refOf(source.claim);
  const refusals = [...desired.values()].map((one) => {
    const hasRun = isKind(one.ref, Kinds.Job) && state.receipts.has(one.key);
    if (hasRun || keyOf(old) === keyOf(refOf(to)) || !uses(one.manifest, old)) return undefined;
    const message = `The workload mounts ${old.name}, which becomes ${describeRef(refOf(to))}.`;
    return block('missing-need', one, message, 'Give it the new name, in the same commit.');
  });
  return combineAll(refusals);
}
