// Nothing restarts while a Job of an earlier apply has a pod or could get one, whether or not git still has that Job.

import { Kinds } from '../../../kube/kinds.js';
import { describeRef, keyOfObject, nameInKey, refOf } from '../../../kube/object.js';
import type { Gate, PodsGoneCheck } from '../../../plan/model.js';
import { unendedJobAt } from '../../facts/jobs.js';
import { podsGoneGate } from '../../procedure/pods-gone.js';
import { inOrder, type Procedure, sideBySide, step } from '../../procedure/procedure.js';
import type { WorkloadFacts } from '../workload-facts.js';
import { keysOfRuns } from './stopped-jobs.js';

export function awaitEarlierJobs(facts: WorkloadFacts): Procedure | undefined {
  const { state, hold, current, name, workload, dueJobs } = facts;
  const runNow = keysOfRuns(dueJobs);
  const others = hold?.jobs.filter((key) => !runNow.includes(key)) ?? [];
  if (!current || others.length === 0) return undefined;
  const [home] = others.flatMap((key) => state.inventory.get(key)?.object.namespace ?? []);
  const stopped = podsGoneGate(current, { claims: true });
  const values = others.map(nameInKey);
  const selector = { matchExpressions: [{ key: 'batch.kubernetes.io/job-name', operator: 'In', values }] };
  const ofJobs: PodsGoneCheck = { type: 'pods-gone', query: 'jobs', selector, claims: [], claimPrefixes: [] };
  const gate: Gate = {
    ...stopped,
    wants: 'no pod of it, or of its Jobs, running',
    queries: { ...stopped.queries, 'jobs.pods': { ...Kinds.Pod, namespace: home ?? current.metadata.namespace } },
    check: { type: 'all', checks: [stopped.check, ofJobs] },
  };
  const wait = { title: `Wait until no Job is at work on ${name}`, why: 'it must exist', gate };
  const unended = others.flatMap((key) => unendedJobAt(facts, key) ?? []);
  if (unended.length === 0) return step('quiet', workload.ref, wait);

  const suspensions = unended.map((job) =>
    step('suspend', refOf(job), {
      title: `Suspend ${describeRef(refOf(job))}, which could still start a pod`,
      why: 'no work is cut short',
      precedes: facts.desired.has(keyOfObject(job)) ? [] : [{ key: keyOfObject(job), reason: 'no work is cut short' }],
      action: { type: 'patch', patch: { spec: { suspend: true } }, uid: job.metadata.uid, ifPresent: true },
    }),
  );
  return inOrder([
    step('quiet', workload.ref, { ...wait, gate: { ...gate, check: { ...ofJobs, scheduled: true } } }),
    sideBySide(suspensions),
    step('quiet', workload.ref, { ...wait, number: 2, bookkeeping: true }),
  ]);
}
