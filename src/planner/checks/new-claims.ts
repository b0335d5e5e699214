// Whether a claim that is yet to be made would be admitted, and could get a volume.

import { type Claim, isKind, Kinds } from '../../kube/kinds.js';
import { keyOf } from '../../kube/object.js';
import { exceedsQuota, lacksPermission, reasonOf } from '../compare/refusals.js';
import { Unreadable } from '../facts/cluster-reader.js';
import type { Facts } from '../facts/facts.js';
import { block, type Remarks, type Subject } from '../procedure/object-plan.js';

export async function checkClass({ reader, desired }: Facts, subject: Subject, claim: Claim): Promise<Remarks> {
  const name = claim.spec?.storageClassName;
  if (!name || desired.has(keyOf({ ...Kinds.StorageClass, name }))) return {};
  const classes = await reader.list(Kinds.StorageClass, undefined);
  if (classes instanceof Unreadable || classes.some(({ metadata }) => metadata.name === name)) return {};
  const volumes = await reader.list(Kinds.Volume, undefined);
  const inGit = [...desired.values()].flatMap(({ ref, manifest }) => (isKind(ref, Kinds.Volume) ? manifest : []));
  // Volumes that were made by hand need no class but the name of one.
  if (volumes instanceof Unreadable || [...volumes, ...inGit].some((one: Claim) => one.spec?.storageClassName === name))
    return {};
  const message = `The object's new PVC asks for the storage class ${name}, which neither git nor the cluster has.`;
  const next = `Correct the name. The cluster has: ${classes.map(({ metadata }) => metadata.name).join(', ') || 'none'}.`;
  return block('missing-need', subject, message, next);
}

export async function checkAdmission({ reader }: Facts, subject: Subject, claim: Claim): Promise<Remarks> {
  if (reader.lacksNamespace(claim.metadata.namespace ?? '')) return {};
  const result = await reader.dryRun({ type: 'create', object: claim });
  const refusal = result && 'refused' in result ? result.refused : undefined;
  if (!refusal || refusal.status === 409 || lacksPermission(refusal) || exceedsQuota(refusal)) return {};
  const message = `The object's new PVC would be refused: ${reasonOf(refusal, reader.redact)}`;
  return block('invalid-object', subject, message, 'Ask for a PVC that the namespace allows.');
}
