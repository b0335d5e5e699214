import { type Claim, conditionOf, isTrue, Kinds } from '../kube/kinds.js';
import type { KubeObject } from '../kube/object.js';
import { atLeast, sameQuantity } from '../kube/quantity.js';
import type { ClaimsCheck, WantedClaim } from '../plan/model.js';
import { because, describeDeletion, type Evidence, explain, found, suspect } from './evidence.js';
import { MAX_SUSPECTS } from './pod-trouble.js';
import { failed, open, type Verdict, waiting } from './verdict.js';

/** Servers before 1.31 say `Failed`. */
const INFEASIBLE = /^(Controller|Node)Resize(Infeasible|Failed)$/;
const AT_NEXT_MOUNT = 'its file system grows at the next mount';

export function judgeBound(object: KubeObject): Verdict {
  const phase = (object as Claim).status?.phase ?? 'Pending';
  if (phase === 'Bound') return open('bound');
  if (phase === 'Lost') return failed('its volume is lost', suspect(object));
  return waiting(`${phase}, with no volume yet`, suspect(object));
}

export function judgeClaims({ claims }: ClaimsCheck, evidence: Evidence): Verdict {
  const results = claims.map((wanted) => {
    const { cluster, namespace } = evidence.queries[wanted.query] ?? {};
    const claim = found(evidence, wanted.query).find(({ metadata }) => metadata.name === wanted.name);
    return {
      ...judgeSize(claim as Claim | undefined, wanted),
      label: cluster ? `${wanted.name} on ${cluster}` : wanted.name,
      suspect: { object: { ...Kinds.Claim, namespace, name: wanted.name }, cluster },
    };
  });
  const closed = results.filter(({ state }) => state !== 'open');
  const counts = `${claims.length - closed.length}/${claims.length}`;
  const failure = closed.find(({ state }) => state === 'failed');
  if (failure) return failed(`${counts}, ${failure.label} cannot grow: ${failure.sees}`, [failure.suspect]);
  const [first] = closed;
  if (first) {
    const others = closed.length > 1 ? ` (and ${closed.length - 1} more)` : '';
    const suspects = closed.slice(0, MAX_SUSPECTS).map((result) => result.suspect);
    return waiting(`${counts}, waiting for ${first.label}: ${first.sees}${others}`, suspects);
  }
  const pending = results.filter(({ sees }) => sees === AT_NEXT_MOUNT).length;
  return open(pending > 0 ? `${counts} grown, ${pending} to finish at the next mount` : `${counts} at size`);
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
    return pendingOk ? open(AT_NEXT_MOUNT) : waiting(`${has}, FileSystemResizePending: a pod must mount it to finish`);
  }
  return waiting(`${has}, ${stage || (isTrue(claim, 'Resizing') ? 'Resizing' : 'the resize has not started')}`);
}
