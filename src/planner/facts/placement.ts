// A pod runs only on a node that reaches all its volumes.

import { groupBy } from '../../base/grouping.js';
import { volumeRefOf } from '../../kube/claims.js';
import { type Claim, Kinds, type Workload } from '../../kube/kinds.js';
import { keyOfObject } from '../../kube/object.js';
import { inAll, type NodeTerms, termsOfVolume } from '../../kube/placement.js';
import { mountedClaims } from '../../kube/pods.js';
import { ordinalsOf, templateClaimsAmong } from '../../kube/statefulsets.js';
import type { Facts } from './facts.js';
import { isRefilled } from './move.js';
import { orNone } from './or-none.js';

/** For each pod of the workload, those of the claims that it mounts. */
export function claimsOfEachPod(workload: Workload, claims: Claim[], ordinals = ordinalsOf(workload)): Claim[][] {
  const named = claims.filter(({ metadata }) => mountedClaims(workload).includes(metadata.name));
  const own = groupBy(templateClaimsAmong(claims, workload), ({ ordinal }) => ordinal);
  return ordinals.map((ordinal) => [...named, ...(own.get(ordinal) ?? []).map(({ claim }) => claim)]);
}

/** The nodes that reach all these claims. A claim that is yet to get its volume rules none out, nor does one unread. */
export async function nodesReaching({ reader, moves }: Facts, claims: Claim[]): Promise<NodeTerms> {
  const volumes = claims.length > 0 ? orNone(await reader.list(Kinds.Volume, undefined)) : [];
  const names = claims.flatMap((claim) => {
    const transfer = moves.byDestination.get(keyOfObject(claim));
    return transfer && isRefilled(transfer) ? [] : volumeRefOf(transfer?.source.claim ?? claim).name;
  });
  return inAll(volumes.filter(({ metadata }) => names.includes(metadata.name)).map(termsOfVolume));
}
