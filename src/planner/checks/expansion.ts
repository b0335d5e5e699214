// What keeps a claim from growing, in plain words. The server's refusal never says that a claim is unbound.

import { groupBy } from '../../base/grouping.js';
import { requestOf, SIZE } from '../../kube/claims.js';
import { type Claim, isCustom, Kinds } from '../../kube/kinds.js';
import { Annotation } from '../../kube/marks.js';
import { keyOfObject, refOf } from '../../kube/object.js';
import { valueAt, withValueAt } from '../../kube/path.js';
import { formatBytes, parseQuantity } from '../../kube/quantity.js';
import { exceedsQuota, lacksPermission, reasonOf } from '../compare/refusals.js';
import { storageClassOf } from '../facts/claims.js';
import { Unreadable } from '../facts/cluster-reader.js';
import type { Facts } from '../facts/facts.js';
import { block, combineAll, type Remarks, type Subject, unchecked } from '../procedure/object-plan.js';

export interface Expansion {
  claim: Claim;
  size: string;
  cluster?: string;
}

export async function checkExpansions(facts: Facts, owner: Subject, expansions: Expansion[]): Promise<Remarks> {
  const byCluster = [...groupBy(expansions, ({ cluster }) => cluster).values()];
  const checks = [
    ...expansions.map((expansion) => checkExpansion(facts, owner, expansion)),
    ...byCluster.map((together) => checkQuotas(facts, owner, 'Growing', together)),
  ];
  return combineAll(await Promise.all(checks));
}

async function checkExpansion(facts: Facts, owner: Subject, { claim, size, cluster }: Expansion): Promise<Remarks> {
  const cannot = `The PVC ${claim.metadata.name}${cluster ? ` in ${cluster}` : ''} cannot grow to ${size}`;
  if (claim.status?.phase !== 'Bound') {
    const next = 'Wait until it is bound. Or, as it holds no data yet, delete it.';
    return block('claim-unbound', owner, `${cannot}: it is not bound to a volume yet.`, next);
  }
  const className = claim.spec?.storageClassName;
  const fixedSize = block(
    'class-cannot-expand',
    owner,
    `${cannot}: ${className ? `its storage class, ${className}, does not allow expansion` : 'it has no storage class'}.`,
    `Set allowVolumeExpansion: true on the class if its driver can expand. Otherwise keep the size, or ${isCustom(owner.ref) ? 'move the data to a new PVC.' : `have the data copied to a larger volume, with ${Annotation.moveData}: copy`}`,
  );
  if (!className) return fixedSize;
  const storageClass = await storageClassOf(facts, claim, cluster);
  if (storageClass && storageClass.allowVolumeExpansion !== true) return fixedSize;
  if (storageClass && !cluster && facts.changes.has(keyOfObject(storageClass))) return {};

  const patch = withValueAt({}, SIZE, size);
  const result = await facts.reader.dryRun({ type: 'patch', ref: refOf(claim), patch }, cluster);
  if (!result || 'accepted' in result || lacksPermission(result.refused) || exceedsQuota(result.refused)) return {};
  if (/must support resize/.test(result.refused.message)) return fixedSize;
  const message = `${cannot}: ${reasonOf(result.refused, facts.reader.redact)}`;
  return block('invalid-object', owner, message, 'Ask for a size that the namespace allows.');
}

/** Each claim alone may fit where all of them do not, so no dry run can tell. */
export async function checkQuotas(
  { reader, desired }: Facts,
  owner: Subject,
  doing: 'Growing' | 'Moving' | 'Adding a volume',
  requests: (Expansion & { isNew?: boolean })[],
): Promise<Remarks> {
  const [first] = requests;
  if (!first) return {};
  const amount = (quantity: unknown): bigint => parseQuantity(quantity) ?? 0n;
  const extraOf = (resource: string): bigint =>
    requests.reduce((sum, { claim, size, isNew }) => {
      const counted = resource.replace(`${claim.spec?.storageClassName}.storageclass.storage.k8s.io/`, '');
      if (counted === 'requests.storage') return sum + amount(size) - (isNew ? 0n : amount(requestOf(claim)));
      return isNew && /^(count\/)?persistentvolumeclaims$/.test(counted) ? sum + amount(1) : sum;
    }, 0n);
  const quotas = await reader.list(Kinds.Quota, first.claim.metadata.namespace, first.cluster);
  if (quotas instanceof Unreadable) {
    // A quota refuses one claim's growth whole, which harms nothing. Several claims, or a move, would stop halfway.
    const mayStopHalfway = (doing !== 'Growing' || requests.length > 1) && extraOf('requests.storage') > 0n;
    return mayStopHalfway ? unchecked(owner, 'that the quotas have room for its PVCs', quotas.reason) : {};
  }
  const refusals = quotas.flatMap((quota) => {
    const planned = first.cluster ? undefined : desired.get(keyOfObject(quota))?.manifest;
    return Object.entries((valueAt(planned ?? quota, ['spec', 'hard']) ?? {}) as object).map(([resource, hard]) => {
      const [extra, used] = [extraOf(resource), amount(valueAt(quota, ['status', 'used', resource]))];
      if (extra <= 0n || used + extra <= amount(hard)) return undefined;
      const unit = resource.endsWith('claims') ? ' for PVCs' : '';
      const message = `${doing} takes ${formatBytes(extra)} more${unit}, and the quota ${quota.metadata.name} has ${formatBytes(used)} of ${hard} in use.`;
      return block('quota', owner, message, `Raise its ${resource} to at least ${formatBytes(used + extra)}.`);
    });
  });
  return combineAll(refusals);
}
