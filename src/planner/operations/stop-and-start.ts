import { Kinds, type Workload } from '../../kube/kinds.js';
import { type Path, startsWith, valueAt, withValueAt } from '../../kube/path.js';
import { listOf } from '../../kube/wording.js';
import type { Gate, PatchAction } from '../../plan/model.js';
import { REPLICAS } from '../compare/kept-fields.js';
import { gateOn } from '../gate-parts.js';
import { podsGoneGate } from './pods-gone.js';
import type { Sequence } from './sequence.js';

export const WHEN_SCALED: Path = ['spec', 'persistentVolumeClaimRetentionPolicy', 'whenScaled'];

const set = (path: Path, value: string | number): PatchAction => ({
  type: 'patch',
  patch: withValueAt({}, path, value),
});

/** `jobNames`: the Jobs about to run. One of them may have pods already, from an earlier apply. */
export function stop(sequence: Sequence, jobNames: string[]): void {
  const { context, workload, current, name } = sequence;
  const gate = podsGoneGate(current ?? workload.manifest, { claims: true, exceptJobs: jobNames });
  if (!current) {
    sequence.add('stop', { title: `Wait until no pod uses the claims of ${name}`, gate }, 'its claims grow first');
    return;
  }
  if (valueAt(current, WHEN_SCALED) === 'Delete') {
    sequence.addHolding(
      'retain',
      {
        title: `Make ${name} keep its claims while it is stopped`,
        action: set(WHEN_SCALED, 'Retain'),
        gate: gateOn(workload.ref, { type: 'observed' }, 'its controller has seen whenScaled: Retain', {
          essential: true,
        }),
      },
      'it must exist',
    );
  }
  const wayOut =
    'Find out what holds the pod, and apply again. Do not force-delete it: its process may still be writing.';
  sequence.addHolding(
    'stop',
    {
      title: `Stop ${name}`,
      action: set(REPLICAS, 0),
      gate: { ...gate, timeoutSeconds: workload.directives.timeoutSeconds },
      wayOut,
    },
    'its storage comes first',
  );
  if (!sequence.isStopped && current.spec?.replicas !== 0) {
    context.draft.consequence(
      'downtime',
      workload.ref,
      `is stopped for as long as ${listOf(jobNames.map((job) => `Job/${job}`))} ${jobNames.length === 1 ? 'runs' : 'run'}`,
    );
  }
  sequence.isStopped = true;
}

/** Nothing restarts while a Job of an earlier apply still has pods, whether or not git still has that Job. */
export function awaitHeldJobs(sequence: Sequence): void {
  const { context, hold, jobs, current, name } = sequence;
  const others = hold?.jobs.filter((key) => !jobs.includes(key)) ?? [];
  if (!current || !sequence.isStopped || others.length === 0) return;
  const homes = others.map((key) => context.ledger.inventory.get(key)?.object).filter((ref) => ref !== undefined);
  const values = others.map((key) => key.slice(key.lastIndexOf('/') + 1));
  const gate = podsGoneGate(current, { claims: true });
  const selector = { matchExpressions: [{ key: 'batch.kubernetes.io/job-name', operator: 'In', values }] };
  const queries = {
    ...gate.queries,
    'jobs.pods': { ...Kinds.Pod, namespace: homes[0]?.namespace ?? current.metadata.namespace },
  };
  const check: Gate['check'] = {
    type: 'all',
    checks: [gate.check, { type: 'pods-gone', query: 'jobs', selector, claims: [], claimPrefixes: [] }],
  };
  sequence.add(
    'quiet',
    {
      title: `Wait until no Job is at work on ${name}`,
      gate: { ...gate, wants: 'no pod of it, or of its Jobs, running', queries, check },
    },
    'it must exist',
  );
}

/** It restarts to git's count, or to the held one where git has none or an autoscaler owns it. */
export function start(sequence: Sequence, keepLive: Path[], gate: Gate | undefined): void {
  const { workload, name } = sequence;
  const count = keepLive.some((path) => startsWith(path, REPLICAS))
    ? undefined
    : (workload.manifest as Workload).spec?.replicas;
  const action: PatchAction =
    count === undefined ? { type: 'patch', patch: {}, fromHold: [REPLICAS] } : set(REPLICAS, count);
  sequence.add('start', { title: `Start ${name}`, action, gate }, 'it starts on the new template');
  if (valueAt(workload.manifest, WHEN_SCALED) === 'Delete') {
    sequence.add(
      'unretain',
      { title: `Give ${name} its retention policy back`, action: set(WHEN_SCALED, 'Delete') },
      'it must be running again',
    );
  }
}
