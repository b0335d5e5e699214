import { type Claim, conditionOf, isTrue, Kinds } from '../kube/kinds.js';
import type { KubeObject } from '../kube/object.js';
import { atLeast, sameQuantity } from '../kube/quantity.js';
import type { ClaimsCheck, WantedClaim } from '../plan/model.js';
import { because, describeDeletion, explain, found, type Observation, suspect } from './observation.js';
import { MAX_SUSPECTS } from './pod-trouble.js';
import { failed, open, type Verdict, waiting } from './verdict.js';

/** Servers before 1.31 say `Failed`. */
const INFEASIBLE = /^(Controller|Node)Resize(Infeasible|Failed)$/;
const AT_NEXT_MOUNT = 'at-next-mount';

export function judgeBound(object: KubeObject): Verdict {
  const phase = (object as Claim).status?.phase ?? 'Pending';
  if (phase === 'Bound') return open('bound');
  if (phase === 'Lost') return failed('its volume is lost', suspect(object));
  return waiting(`${phase}, with no volume yet`, suspect(object));
}

export function hasFailedToGrow(claim: Claim): boolean {
  return (
    INFEASIBLE.test(claim.status?.allocatedResourceStatuses?.storage ?? '') || isTrue(claim, 'ControllerResizeError')
  );
}

/** How some claims stand, for a verdict that words the count its own way. */
export interface ClaimTally extends Omit<Verdict, 'sees'> {
  grown: number;
  /** Of those, how many finish at the next mount. */
  pending: number;
  /** What is the matter with the rest. */
  trouble?: string;
}

export function judgeClaims({ claims }: ClaimsCheck, observation: Observation): Verdict {
  const { state, suspects, grown, pending, trouble } = tallyClaims(claims, observation);
  const counts = `${grown}/${claims.length}`;
  if (trouble) return { state, suspects, sees: `${counts}, ${trouble}` };
  return open(pending > 0 ? `${counts} grown, ${pending} to finish at the next mount` : `${counts} at size`);
}

export function tallyClaims(claims: WantedClaim[], observation: Observation): ClaimTally {
  const results = claims.map((wanted) => {
    const { cluster, namespace } = observation.queries[wanted.query] ?? {};
    const claim = found(observation, wanted.query).find(({ metadata }) => metadata.name === wanted.name);
    return {
      ...judgeSize(claim as Claim | undefined, wanted),
      label: cluster ? `${wanted.name} on ${cluster}` : wanted.name,
      suspect: { object: { ...Kinds.Claim, namespace, name: wanted.name }, cluster },
    };
  });
  const closed = results.filter(({ state }) => state !== 'open');
  const counts = {
    grown: claims.length - closed.length,
    pending: results.filter(({ code }) => code === AT_NEXT_MOUNT).length,
  };
  const failure = closed.find(({ state }) => state === 'failed');
  if (failure)
    return {
      ...counts,
      state: 'failed',
      trouble: `${failure.label} cannot grow: ${failure.sees}`,
      suspects: [failure.suspect],
    };
  const [first] = closed;
  if (!first) return { ...counts, state: 'open' };
  const others = closed.length > 1 ? ` (and ${closed.length - 1} more)` : '';
  const suspects = closed.slice(0, MAX_SUSPECTS).map((result) => result.suspect);
  return { ...counts, state: 'waiting', trouble: `waiting for ${first.label}: ${first.sees}${others}`, suspects };
}

function judgeSize(claim: Claim | undefined, { size, pendingOk }: WantedClaim): Verdict {
  if (!claim) return waiting('it does not exist');
  if (claim.metadata.deletionTimestamp) return waiting(`it ${describeDeletion(claim)}`);
  const bound = judgeBound(claim);
  if (bound.state !== 'open') return bound;
  const capacity = claim.status?.capacity?.storage;
  if (atLeast(capacity, size)) return open('at size');

  const has = `${capacity ?? 'no capacity'} of ${size}`;
  const request = claim.spec?.resources?.requests?.storage;
  if (!atLeast(request, size)) return waiting(`${has}, and it requests only ${request}`);
  // The resize status describes the size being attempted, which may be that of an earlier request.
  const attempted = claim.status?.allocatedResources?.storage ?? request;
  const stage = claim.status?.allocatedResourceStatuses?.storage ?? '';
  const error = conditionOf(claim, 'ControllerResizeError') ?? conditionOf(claim, 'NodeResizeError');
  if (INFEASIBLE.test(stage) && sameQuantity(attempted, request)) {
    return failed(because(`${has}, ${stage}`, explain(error)));
  }
  if (error) return waiting(because(`${has}, ${error.type}`, explain(error)));
  if (atLeast(attempted, size) && (stage === 'NodeResizePending' || isTrue(claim, 'FileSystemResizePending'))) {
    return pendingOk
      ? { ...open('its file system grows at the next mount'), code: AT_NEXT_MOUNT }
      : waiting(`${has}, FileSystemResizePending: the node has yet to grow the file system, under a running pod`);
  }
  return waiting(`${has}, ${stage || (isTrue(claim, 'Resizing') ? 'Resizing' : 'the resize has not started')}`);
}
