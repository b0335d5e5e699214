// What is done to one member in a roll. In a rebuild it also gives up its claims, and catches up from its peers.

import { distinct } from '../../../base/grouping.js';
import { hasStorage } from '../../../kube/claims.js';
import { Kinds, type Workload } from '../../../kube/kinds.js';
import { gracePeriodOf } from '../../../kube/pods.js';
import { ordinalsOf } from '../../../kube/statefulsets.js';
import { CHOSEN, type Roll } from '../../../plan/model.js';
import { receiptOf } from '../../../plan/receipts.js';
import type { Desired } from '../../desired/desired.js';
import { MOVES } from '../../facts/move.js';
import { runStep } from '../../objects/template-runs.js';
import { queryOf, selectedBy } from '../../procedure/gate-parts.js';
import type { ObjectPlan } from '../../procedure/object-plan.js';
import { type EachMember, type SingleStep, sideBySide, step } from '../../procedure/procedure.js';
import { retained, volumeBoundTo } from '../../procedure/volumes.js';
import type { WorkloadFacts } from '../workload-facts.js';
import { jobsOfRoll } from './roll.js';

const ROLL_ON =
  'Any other members run on. Fix the cause, in git if it is there, and apply again. A revert rolls from here too.';

export function eachMember(facts: WorkloadFacts, roll: Roll): EachMember {
  const { ref, manifest, annotations } = facts.workload;
  const { timeoutSeconds } = annotations;
  const jobs = jobsOfRoll(facts, roll);
  const pod = `${ref.name}-${CHOSEN.ordinal}`;
  const claims = hasStorage(manifest) ? { claims: { ...Kinds.Claim, namespace: ref.namespace } } : undefined;
  const queries = { self: queryOf(ref), pods: selectedBy(manifest), ...claims };
  const watch = { queries, essential: true, timeoutSeconds };
  const switchovers = jobs.switchovers.map((job) => {
    const title = `Move the primary of ${facts.name} away, with Job/${job.ref.name}`;
    return runStep('switch-over', job, { title, timeoutSeconds, wayOut: ROLL_ON });
  });
  const [unclaims, eviction] = [giveUpClaims(facts, pod), evict(facts, pod, roll, watch)];
  const checks = jobs.checks.map((job) => checkMember(job, timeoutSeconds));
  const mayResume = facts.hold !== undefined;
  return { do: 'each-member', set: ref, roll, watch, mayResume, switchovers, unclaims, eviction, checks };
}

function evict(facts: WorkloadFacts, pod: string, roll: Roll, watch: EachMember['watch']): SingleStep {
  const { workload, name, current } = facts;
  const ref = { ...Kinds.Pod, namespace: workload.ref.namespace, name: pod };
  return step('evict', ref, {
    title: `Replace a member of ${name}`,
    action: { type: 'evict', uid: CHOSEN.uid },
    gate: {
      ...watch,
      check: { type: 'member', pod, ready: true, roll },
      wants: 'the new pod is up to date and ready',
      graceSeconds: gracePeriodOf(current ?? workload.manifest),
      steadySeconds: (workload.manifest as Workload).spec?.minReadySeconds || undefined,
    },
    wayOut: ROLL_ON,
  });
}

function checkMember(job: Desired, timeoutSeconds: number | undefined): SingleStep {
  return runStep('check', job, {
    title: `Check that member with Job/${job.ref.name}`,
    why: 'ready is not caught up',
    // gateplan repeats the Job. Its own retries would wait longer and longer.
    spec: { backoffLimit: 0, template: { spec: { restartPolicy: 'Never' } } },
    repeats: true,
    timeoutSeconds,
    wayOut: ROLL_ON,
  });
}

/** A claim goes only once its pod has, so these steps wait for nothing. The eviction's gate waits for the new claims. */
function giveUpClaims({ workload, name, rebuilt }: WorkloadFacts, pod: string): SingleStep[] {
  const uids = rebuilt.map(({ claim }) => String(claim.metadata.uid));
  return distinct(rebuilt.map(({ template }) => template)).map((template) => {
    const ref = { ...Kinds.Claim, namespace: workload.ref.namespace, name: `${template}-${pod}` };
    return step('unclaim', ref, {
      title: `Give up the PVC ${template} of a member of ${name}`,
      guard: retained(...rebuilt.map(({ claim }) => volumeBoundTo(claim))),
      action: { type: 'delete', uids, propagation: 'Background' },
      wayOut:
        'Every old volume is set to Retain. Remove the cause, and plan and apply again, which finishes the rebuild.',
    });
  });
}

export function retainVolumes({ rebuilt }: WorkloadFacts): ObjectPlan {
  const after = [{ key: MOVES, until: 'open' as const, reason: 'what an earlier apply held is settled first' }];
  return { procedure: sideBySide(rebuilt.map(({ claim }) => ({ do: 'retain', volume: volumeBoundTo(claim), after }))) };
}

export function keepVolumes({ target: { owner }, rebuilt }: WorkloadFacts): ObjectPlan {
  const why = 'its member is rebuilt';
  const volumes = rebuilt.map(({ claim }) => volumeBoundTo(claim));
  return { procedure: sideBySide(volumes.map((volume) => ({ do: 'dispose', verb: 'keep', volume, owner, why }))) };
}

/** A member that joins during a rebuild is as empty as a rebuilt one, so it is checked before any other goes. */
export function checkJoiners({ workload: { key }, afterwards, members, rebuilt }: WorkloadFacts): ObjectPlan {
  const joining = rebuilt.length > 0 ? ordinalsOf(afterwards).filter((ordinal) => !members.includes(ordinal)) : [];
  return { entries: joining.map((ordinal) => receiptOf({ is: 'turn', key, ordinal, oldUid: 'none' }, 'due')) };
}
