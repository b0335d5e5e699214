// What is done to one member in a roll. In a rebuild it also gives up its claims, and catches up from its peers.

import { distinct } from '../../../base/grouping.js';
import { hasStorage } from '../../../kube/claims.js';
import { Kinds, type Workload } from '../../../kube/kinds.js';
import { gracePeriodOf } from '../../../kube/pods.js';
import { CHOSEN, type Roll } from '../../../plan/model.js';
import { MOVES } from '../../facts/move.js';
import { runStep } from '../../objects/template-runs.js';
import { queryOf, selectedBy } from '../../procedure/gate-parts.js';
import type { ObjectPlan } from '../../procedure/object-plan.js';
import { type EachMember, type SingleStep, sideBySide, step } from '../../procedure/procedure.js';
import { retained, volumeBoundTo } from '../../procedure/volumes.js';
import type { WorkloadFacts } from '../workload-facts.js';
import { jobsOfRoll } from './roll.js';

const ROLL_ON =
  'The other members run on. Fix the cause, in git if it is there, and apply again. A revert rolls from here too.';

export function eachMember(facts: WorkloadFacts, roll: Roll): EachMember {
  const { workload, name, current, hold } = facts;
  const { ref, manifest, annotations } = workload;
  const { checks, switchovers } = jobsOfRoll(facts, roll);
  const [timeoutSeconds, pod] = [annotations.timeoutSeconds, `${ref.name}-${CHOSEN.ordinal}`];
  const claims = hasStorage(manifest) ? { claims: { ...Kinds.Claim, namespace: ref.namespace } } : undefined;
  const watch = {
    queries: { self: queryOf(ref), pods: selectedBy(manifest), ...claims },
    essential: true,
    timeoutSeconds,
  };
  return {
    ...{ do: 'each-member', set: ref, roll, watch, mayResume: hold !== undefined },
    switchovers: switchovers.map((job) =>
      runStep('switch-over', job, {
        title: `Move the primary of ${name} away, with Job/${job.ref.name}`,
        timeoutSeconds,
        wayOut: ROLL_ON,
      }),
    ),
    unclaims: giveUpClaims(facts, pod),
    eviction: step(
      'evict',
      { ...Kinds.Pod, namespace: ref.namespace, name: pod },
      {
        title: `Replace a member of ${name}`,
        action: { type: 'evict', uid: CHOSEN.uid },
        gate: {
          ...watch,
          check: { type: 'member', pod, ready: true, roll },
          wants: 'the new pod is up to date and ready',
          graceSeconds: gracePeriodOf(current ?? manifest),
          steadySeconds: (manifest as Workload).spec?.minReadySeconds || undefined,
        },
        wayOut: ROLL_ON,
      },
    ),
    checks: checks.map((job) =>
      runStep('check', job, {
        title: `Check that member with Job/${job.ref.name}`,
        why: 'ready is not caught up',
        // gateplan repeats the Job. Its own retries would wait longer and longer.
        spec: { backoffLimit: 0, template: { spec: { restartPolicy: 'Never' } } },
        repeats: true,
        timeoutSeconds,
        wayOut: ROLL_ON,
      }),
    ),
  };
}

/** A claim goes only once its pod has, so these steps wait for nothing. The eviction's gate waits for the new claims. */
function giveUpClaims({ workload, name, rebuilt }: WorkloadFacts, pod: string): SingleStep[] {
  return distinct(rebuilt.map(({ template }) => template)).map((template) =>
    step(
      'unclaim',
      { ...Kinds.Claim, namespace: workload.ref.namespace, name: `${template}-${pod}` },
      {
        title: `Give up the PVC ${template} of a member of ${name}`,
        guard: retained(...rebuilt.map(({ claim }) => volumeBoundTo(claim))),
        action: {
          type: 'delete',
          uids: rebuilt.map(({ claim }) => String(claim.metadata.uid)),
          propagation: 'Background',
        },
        wayOut: 'Every old volume is set to Retain. Remove the cause and apply again, which finishes the rebuild.',
      },
    ),
  );
}

export function retainVolumes({ rebuilt }: WorkloadFacts): ObjectPlan {
  const after = [{ key: MOVES, until: 'open' as const, reason: 'what an earlier apply held is settled first' }];
  return { procedure: sideBySide(rebuilt.map(({ claim }) => ({ do: 'retain', volume: volumeBoundTo(claim), after }))) };
}

export function keepVolumes({ target: { owner }, rebuilt }: WorkloadFacts): ObjectPlan {
  const why = 'its member is rebuilt';
  return {
    procedure: sideBySide(
      rebuilt.map(({ claim }) => ({ do: 'dispose', verb: 'keep', volume: volumeBoundTo(claim), owner, why })),
    ),
  };
}
