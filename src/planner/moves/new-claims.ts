// The claim that takes another's place.

import { distinct } from '../../base/grouping.js';
import { type ClaimInGit, hasCapacity, requestOf } from '../../kube/claims.js';
import { managersOf } from '../../kube/field-ownership.js';
import { type Claim, type ClaimSpec, itemsOf, Kinds } from '../../kube/kinds.js';
import { MANAGER, markOf, ORIGIN, OWNER_LABEL, ownerOf } from '../../kube/marks.js';
import type { Metadata, ObjectRef } from '../../kube/object.js';
import { atLeast, isQuantity } from '../../kube/quantity.js';
import type { Desired } from '../desired/desired.js';
import { storageClassOf } from '../facts/claims.js';
import type { Facts } from '../facts/facts.js';
import { spentShapeOf } from '../facts/spent.js';
import { originOf } from '../record/restore-points.js';

/** With these annotations, Kubernetes would take a new claim for one that is bound already, and mark it Lost. */
const OF_THE_BINDING = /^((pv|volume|volume\.beta)\.kubernetes\.io|kubectl\.kubernetes\.io)\//;

/** The new claim keeps what others have put on the old one, such as receipts. What git put there comes from git again. */
export function claimInPlaceOf(old: Claim, ref: ObjectRef, spec: ClaimSpec, added: Partial<Metadata> = {}): Claim {
  const carried = (field: 'labels' | 'annotations'): Record<string, string> | undefined => {
    const kept = Object.entries(old.metadata[field] ?? {}).filter(
      ([name]) => !OF_THE_BINDING.test(name) && !managersOf(old, ['metadata', field, name]).includes(MANAGER),
    );
    const all = { ...Object.fromEntries(kept), ...added[field] };
    return Object.keys(all).length > 0 ? all : undefined;
  };
  const { name, namespace } = ref;
  const { uid, names } = originOf(old);
  const origin = markOf([uid, ...distinct([...names, old.metadata.name]).filter((one) => one !== name)]);
  const annotations = { ...carried('annotations'), [ORIGIN]: origin };
  const metadata = { name, namespace, labels: carried('labels'), annotations };
  return { ...Kinds.Claim, metadata, spec };
}

/** A claim like the old one, for the same volume. */
export function sameClaim(old: Claim, ref: ObjectRef): Claim {
  const owner = ownerOf(old);
  const { volumeName: _volumeName, ...spec } = old.spec ?? {};
  return claimInPlaceOf(old, ref, spec, { labels: owner ? { [OWNER_LABEL]: owner } : undefined });
}

/** What a volume is asked for by, with nothing of where this one came from. */
export function shapeOf({ spec }: Claim, size?: string): ClaimSpec {
  const { storageClassName, accessModes, volumeMode, volumeAttributesClassName, resources } = spec ?? {};
  const requests = { storage: size ?? resources?.requests?.storage };
  return { storageClassName, accessModes, volumeMode, volumeAttributesClassName, resources: { requests } };
}

/**
 * What the claim cannot become in place, in words, such as `the class fast`. With `since`, only what git has asked for
 * since it had that spec counts: a claim that something else has changed is no request for a move.
 */
export async function differencesOf(
  facts: Facts,
  claim: Claim,
  { spec }: ClaimInGit,
  since?: ClaimSpec,
): Promise<string[]> {
  const [className, size] = [spec?.storageClassName, requestOf({ spec })];
  const modesOf = (one: ClaimSpec | undefined): string => itemsOf(one?.accessModes).toSorted().join('+');
  const specs = since ? [claim.spec, since] : [claim.spec];
  const requests = specs.map((one) => requestOf({ spec: one }));
  const isLarger = isQuantity(size) && requests.every((request) => !atLeast(request, size));
  const isSmaller =
    isQuantity(size) && [...requests, claim.status?.capacity?.storage].every((one) => !atLeast(size, one));
  // Only a cluster shows a class that git lacks.
  const storageClass = isLarger && !hasCapacity(claim, size) && (await storageClassOf(facts, claim));
  const cannotGrow = storageClass
    ? !storageClass.allowVolumeExpansion
    : storageClass === undefined && !facts.reader.isAssumed;
  return [
    typeof className === 'string' &&
      specs.every((one) => className !== (one?.storageClassName ?? '')) &&
      `the class ${className || '""'}`,
    specs.every((one) => modesOf(spec) !== modesOf(one)) && `the access mode ${modesOf(spec)}`,
    (isSmaller || cannotGrow) && `the size ${size}`,
  ].filter((difference) => typeof difference === 'string');
}

/** Whether `move-data` asks for a new volume for this claim, and has not done so before. */
export async function asksForNewVolume(
  facts: Facts,
  subject: Desired,
  claim: Claim,
  wanted: ClaimInGit,
): Promise<boolean> {
  const since = spentShapeOf(facts, subject, String(wanted.metadata?.name));
  return (await differencesOf(facts, claim, wanted, since)).length > 0;
}
