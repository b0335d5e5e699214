import { isKind, Kinds, type Workload } from '../../kube/kinds.js';
import { refOf } from '../../kube/object.js';
import { gracePeriodOf, mountedClaims } from '../../kube/pods.js';
import type { Gate, PodsGoneCheck } from '../../plan/model.js';
import { selectorOf } from '../gate-for.js';
import { gateOn, queryOf } from '../gate-parts.js';
import { claimPrefixesOf } from '../storage.js';

interface Scope {
  /** Whether anyone's pod counts if it mounts one of the workload's claims. */
  claims: boolean;
  exceptJobs?: string[];
}

function podsGoneCheck(workload: Workload, { claims, exceptJobs }: Scope): PodsGoneCheck {
  return {
    type: 'pods-gone',
    selector: selectorOf(workload),
    claims: claims ? mountedClaims(workload) : [],
    claimPrefixes: claims && isKind(workload, Kinds.StatefulSet) ? claimPrefixesOf(workload) : [],
    exceptJobs,
  };
}

export function podsGoneGate(workload: Workload, scope: Scope): Gate {
  const wants = `no pod of it left${scope.claims ? ' or on its claims' : ''}, not even a terminating one`;
  return gateOn(refOf(workload), podsGoneCheck(workload, scope), wants, {
    queries: { pods: { ...Kinds.Pod, namespace: workload.metadata.namespace } },
    essential: true,
    graceSeconds: gracePeriodOf(workload),
  });
}

/** Stays watched for as long as a Job runs. */
export function stillStoppedGuard(workloads: Workload[], exceptJobs: string[]): Gate {
  const queries = workloads.flatMap((workload, index) => [
    [`workload${index}`, queryOf(refOf(workload))],
    [`workload${index}.pods`, { ...Kinds.Pod, namespace: workload.metadata.namespace }],
  ]);
  const checks = workloads.map((workload, index) => ({
    ...podsGoneCheck(workload, { claims: true, exceptJobs }),
    query: `workload${index}`,
  }));
  const names = workloads.map(({ kind, metadata }) => `${kind}/${metadata.name}`).join(' and ');
  return {
    wants: `no pod of ${names}`,
    queries: Object.fromEntries(queries),
    check: { type: 'all', checks },
    essential: true,
  };
}
