// Whether a claim that is yet to be made would be admitted, and could get a volume.

import { requestOf } from '../../kube/claims.js';
import { type Claim, isKind, itemsOf, Kinds } from '../../kube/kinds.js';
import { describeRef, keyOf } from '../../kube/object.js';
import { valueAt } from '../../kube/path.js';
import { atLeast } from '../../kube/quantity.js';
import { exceedsQuota, lacksPermission, reasonOf } from '../compare/refusals.js';
import { Unreadable } from '../facts/cluster-reader.js';
import type { Facts } from '../facts/facts.js';
import { block, type Remarks, type Subject } from '../procedure/object-plan.js';

interface Limit {
  type?: string;
  min?: { storage?: string };
  max?: { storage?: string };
}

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

export async function checkAdmission(facts: Facts, subject: Subject, claim: Claim): Promise<Remarks> {
  const reason = breachOfPlannedLimits(facts, claim) ?? (await refusalOf(facts, claim));
  if (!reason) return {};
  const message = `The object's new PVC would be refused: ${reason}`;
  return block('invalid-object', subject, message, 'Ask for a PVC that the namespace allows.');
}

/** No dry run meets a LimitRange that the same plan brings. */
function breachOfPlannedLimits({ desired }: Facts, claim: Claim): string | undefined {
  const size = requestOf(claim);
  const refuses = ({ type, min, max }: Limit): boolean =>
    type === Kinds.Claim.kind && !(atLeast(size, min?.storage ?? size) && atLeast(max?.storage ?? size, size));
  const range = [...desired.values()].find(
    ({ ref, manifest }) =>
      isKind(ref, Kinds.LimitRange) &&
      ref.namespace === claim.metadata.namespace &&
      itemsOf(valueAt(manifest, ['spec', 'limits']) as Limit[]).some(refuses),
  );
  return range && `${describeRef(range.ref)} does not allow ${size}`;
}

async function refusalOf({ reader }: Facts, claim: Claim): Promise<string | undefined> {
  if (reader.lacksNamespace(claim.metadata.namespace ?? '')) return undefined;
  const result = await reader.dryRun({ type: 'create', object: claim });
  const refusal = result && 'refused' in result ? result.refused : undefined;
  if (!refusal || refusal.status === 409 || lacksPermission(refusal) || exceedsQuota(refusal)) return undefined;
  return reasonOf(refusal, reader.redact);
}
