import { type ClaimInGit, templatesOf, volumeRefOf } from '../../../kube/claims.js';
import { type Claim, isKind, Kinds, type Workload } from '../../../kube/kinds.js';
import { keyOf, keyOfObject } from '../../../kube/object.js';
import { ordinalsOf, type TemplateClaim, templateClaimsAmong } from '../../../kube/statefulsets.js';
import { openTurnsOf } from '../../../plan/receipts.js';
import type { Desired } from '../../desired/desired.js';
import type { Facts } from '../../facts/facts.js';
import { asksForNewVolume } from '../../moves/new-claims.js';

/** All the claims of a member go together: its data and its log mean nothing apart. */
export async function claimsToRebuild(
  facts: Facts,
  set: Desired,
  afterwards: Workload,
  claims: Claim[],
): Promise<TemplateClaim[]> {
  const { key, ref, manifest, annotations } = set;
  const isAskedFor = annotations.moveData === 'rebuild';
  const hasBegun = facts.state.holds.has(key) && openTurnsOf(ref, facts.state).length > 0;
  if (!isKind(ref, Kinds.StatefulSet) || !(isAskedFor || hasBegun)) return [];
  const staying = ordinalsOf(afterwards);
  const all = templateClaimsAmong(claims, manifest).filter(
    ({ claim, ordinal }) =>
      staying.includes(ordinal) && claim.status?.phase === 'Bound' && !facts.desired.has(keyOfObject(claim)),
  );
  const wanted = new Map(templatesOf(manifest).map((template) => [template.name, template.wanted]));
  const ordinals = await Promise.all(
    all.map(async ({ claim, template, ordinal }) => {
      const differs = isAskedFor && (await asksForNewVolume(facts, set, claim, wanted.get(template) as ClaimInGit));
      // A claim that a rebuild is deleting cannot be called back, so its member is finished even after a revert.
      const isGivenUp = hasBegun && claim.metadata.deletionTimestamp && facts.moves.held.has(keyOf(volumeRefOf(claim)));
      return differs || isGivenUp ? ordinal : -1;
    }),
  );
  return all.filter(({ ordinal }) => ordinals.includes(ordinal));
}
