// For a plan with no cluster: an operator's object as it would be once the operator has done its work.

import { type Claim, isCustom, Kinds } from '../../kube/kinds.js';
import type { KubeObject } from '../../kube/object.js';
import { claimSetsOf } from '../data/operated-claims.js';
import type { Facts } from '../facts/facts.js';
import { type ClaimSet, shippedProfileOf } from '../facts/profiles.js';
import { assumeHealthy } from './cloudnative-pg/model.js';

export function assumeOperated(facts: Pick<Facts, 'profiles'>, manifest: KubeObject): KubeObject[] {
  if (!isCustom(manifest)) return [manifest];
  const object = shippedProfileOf(facts, manifest)?.operation === 'cloudnative-pg' ? assumeHealthy(manifest) : manifest;
  return [object, ...(claimSetsOf(facts, object) ?? []).flatMap((set) => claimsIn(set, object))];
}

/** Only a pattern says what the claims are called. A name that does not fit it is left out. */
function claimsIn({ names, count, size, labels, primary }: ClaimSet, { metadata: { namespace } }: KubeObject): Claim[] {
  const nameOf = (number: number): string => names.replace(/(\[0-9]|\\d)\+/, String(number)).replaceAll('\\', '');
  const first = primary === nameOf(1) ? 1 : 0;
  return Array.from({ length: count }, (_, index) => nameOf(first + index))
    .filter((name) => new RegExp(`^(${names})$`).test(name))
    .map((name) => ({
      ...Kinds.Claim,
      metadata: { namespace, name, labels },
      spec: { resources: { requests: { storage: size } } },
    }));
}
