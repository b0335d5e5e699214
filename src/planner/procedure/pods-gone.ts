import { groupBy } from '../../base/grouping.js';
import { listOf } from '../../base/wording.js';
import { isKind, Kinds, type Workload } from '../../kube/kinds.js';
import { type KubeObject, refOf } from '../../kube/object.js';
import { gracePeriodOf, mountedClaims } from '../../kube/pods.js';
import { claimPrefixesOf } from '../../kube/statefulsets.js';
import type { Gate, PodsGoneCheck } from '../../plan/model.js';
import { gateOn, queryOf, selectorOf } from './gate-parts.js';

interface PodScope {
  /** Whether anyone's pod counts if it mounts one of the workload's claims. */
  claims: boolean;
  exceptJobs?: string[];
}

function podsGoneCheck(workload: Workload, { claims, exceptJobs }: PodScope): PodsGoneCheck {
  return {
    type: 'pods-gone',
    selector: selectorOf(workload),
    claims: claims ? mountedClaims(workload) : [],
    claimPrefixes: claims && isKind(workload, Kinds.StatefulSet) ? claimPrefixesOf(workload) : [],
    ...(exceptJobs && exceptionsFor(exceptJobs)),
  };
}

/** Each replica's step has a guard, so a guard that named every replica would make the plan quadratic. */
function exceptionsFor(jobs: string[]): Pick<PodsGoneCheck, 'exceptJobs' | 'exceptJobPrefixes'> {
  const byPrefix = [...groupBy(jobs, (name) => name.replace(/(?<=-)\d+$/, ''))];
  const prefixes = byPrefix.filter(([, names]) => names.length > 1).map(([prefix]) => prefix);
  return {
    exceptJobs: byPrefix.flatMap(([, names]) => (names.length > 1 ? [] : names)),
    exceptJobPrefixes: prefixes.length > 0 ? prefixes : undefined,
  };
}

export function podsGoneGate(workload: Workload, scope: PodScope): Gate {
  const wants = `all its pods are gone, terminating ones too${scope.claims ? ', and no other pod mounts its PVCs' : ''}`;
  return gateOn(refOf(workload), podsGoneCheck(workload, scope), wants, {
    queries: { pods: { ...Kinds.Pod, namespace: workload.metadata.namespace } },
    essential: true,
    graceSeconds: gracePeriodOf(workload),
  });
}

/** A check for each workload that it has no pod, under query names that do not clash. */
function stoppedParts(workloads: Workload[], scope: PodScope): Pick<Gate, 'queries' | 'check'>[] {
  return workloads.map((workload, index) => {
    const query = `workload${index}`;
    const pods = { ...Kinds.Pod, namespace: workload.metadata.namespace };
    const check = { ...podsGoneCheck(workload, scope), query };
    return { queries: { [query]: queryOf(refOf(workload)), [`${query}.pods`]: pods }, check };
  });
}

function gateOfParts(parts: Pick<Gate, 'queries' | 'check'>[], wants: string, wayOut: string): Gate {
  const queries = Object.assign({}, ...parts.map((part) => part.queries));
  return { wants, queries, check: { type: 'all', checks: parts.map(({ check }) => check) }, essential: true, wayOut };
}

/** The workloads stay stopped for as long as a Job runs. */
export function stillStoppedGuard(workloads: Workload[], exceptJobs: string[]): Gate {
  const names = workloads.map(({ kind, metadata }) => `${kind}/${metadata.name}`).join(' and ');
  const wayOut = [
    'Something other than the Job is using the data. Stop it first. If it is the workload, that is:',
    ...workloads.map(
      ({ kind, metadata }) => `  kubectl scale ${kind}/${metadata.name} -n ${metadata.namespace} --replicas=0`,
    ),
    'Let the Job end, check the data, and plan again.',
  ].join('\n');
  return gateOfParts(stoppedParts(workloads, { claims: true, exceptJobs }), `no pod of ${names} exists`, wayOut);
}

/** The workloads are at 0, and no pod has these claims. Their other claims may be anybody's. */
export function unusedGate(workloads: Workload[], claims: KubeObject[], more: Partial<PodsGoneCheck> = {}): Gate {
  const unmounted = [...groupBy(claims, ({ metadata }) => metadata.namespace)].map(([namespace, own], index) => {
    const query = `claims${index}`;
    const names = own.map(({ metadata }) => metadata.name);
    const check: PodsGoneCheck = { type: 'pods-gone', query, selector: {}, claims: names, claimPrefixes: [], ...more };
    return { queries: { [`${query}.pods`]: { ...Kinds.Pod, namespace } }, check };
  });
  const wants = `no pod mounts ${listOf(claims.map(({ metadata }) => metadata.name))}${more.ended ? ', not even one that has ended' : ''}`;
  const wayOut = 'Something else has started on the data. Stop it, delete its pods, and plan again.';
  return gateOfParts([...stoppedParts(workloads, { claims: false }), ...unmounted], wants, wayOut);
}
