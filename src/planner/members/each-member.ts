import { Kinds, type Workload } from '../../kube/kinds.js';
import { gracePeriodOf } from '../../kube/pods.js';
import { CHOSEN, type Check, type Gate, type Roll, type TurnCheck, turnKeyOf } from '../../plan/model.js';
import { hasStorage } from '../data/claims.js';
import type { Desired } from '../desired/desired.js';
import { runStep } from '../objects/template-runs.js';
import type { WorkloadChange } from '../objects/workload/workload-change.js';
import { gateOn, selectedBy } from '../procedure/gate-parts.js';
import { inOrder, type Procedure, step } from '../procedure/procedure.js';
import { deleteClaims } from './rebuild.js';

const ROLL_ON =
  'The other members run on. Fix the cause, in git if it is there, and apply again. A revert rolls from here too.';

export function eachMember(
  change: WorkloadChange,
  roll: Roll,
  checks: Desired[],
  switchovers: Desired[],
): Procedure | undefined {
  const { workload, name, current } = change;
  const { key, ref, manifest, annotations } = workload;
  const { timeoutSeconds } = annotations;
  const member = `${ref.name}-${CHOSEN.ordinal}`;
  const claims = hasStorage(manifest) ? { claims: { ...Kinds.Claim, namespace: ref.namespace } } : undefined;
  const gate = (check: Check, wants: string, more: Partial<Gate> = {}): Gate =>
    gateOn(ref, check, wants, {
      queries: { pods: selectedBy(manifest), ...claims },
      essential: true,
      timeoutSeconds,
      ...more,
    });
  const total = roll.replicas - (roll.partition ?? 0);

  // A member that an earlier apply left unchecked may have become the primary since. It still goes first.
  const mayLeadUnchecked = change.hold !== undefined && checks.length > 0 && switchovers.length > 0;
  const turnOf = (number: number): Procedure | undefined => {
    const takesPrimary = !roll.primary || roll.lowestFirst || number === total || (number === 1 && mayLeadUnchecked);
    const primary = !takesPrimary ? 'stays' : switchovers.length > 0 ? 'steps-down' : 'goes';
    const turn = (purpose: TurnCheck['for'], wants: string): Gate =>
      gate({ type: 'turn', roll, for: purpose, primary }, wants);
    const who = {
      stays: 'an old replica',
      'steps-down': 'an old member that is no longer the primary',
      goes: 'an old member',
    };
    const spared = `${who[primary]}, while all the others are ready${roll.primary ? ' and there is one primary' : ''}`;
    const place = `(${number} of ${total})`;
    const forgets = [turnKeyOf(key, CHOSEN.ordinal)];
    return inOrder([
      ...(takesPrimary ? switchovers : []).map((job) =>
        runStep(`switch-over-${number}`, job, {
          title: `Move the primary of ${name} away, with Job/${job.ref.name}`,
          why: 'one member at a time',
          turn: turn('switchover', 'the primary, if it is to go next, while all the others are ready'),
          timeoutSeconds,
          wayOut: ROLL_ON,
        }),
      ),
      deleteClaims(change, number, { turn: turn('claims', spared), place }),
      step(
        `evict-${number}`,
        { ...Kinds.Pod, namespace: ref.namespace, name: member },
        {
          title: `Replace a member of ${name} ${place}`,
          why: 'one member at a time',
          turn: turn('eviction', spared),
          action: { type: 'evict', uid: CHOSEN.uid },
          gate: gate({ type: 'member', pod: member, ready: true, roll }, 'the new pod is up to date and ready', {
            graceSeconds: gracePeriodOf(current ?? manifest),
            steadySeconds: (manifest as Workload).spec?.minReadySeconds || undefined,
          }),
          forgets: checks.length > 0 ? undefined : forgets,
          wayOut: ROLL_ON,
        },
      ),
      ...checks.map((job) =>
        runStep(`check-${number}`, job, {
          title: `Check that member with Job/${job.ref.name} ${place}`,
          why: 'ready is not caught up',
          turn: turn('check', 'the one that has been replaced'),
          // gateplan repeats it. The Job's own retries would wait longer and longer.
          spec: { backoffLimit: 0, template: { spec: { restartPolicy: 'Never' } } },
          repeats: true,
          timeoutSeconds,
          forgets: job === checks.at(-1) ? forgets : undefined,
          wayOut: ROLL_ON,
        }),
      ),
    ]);
  };
  return inOrder([
    ...Array.from({ length: total }, (_, index) => turnOf(index + 1)),
    step('rolled', ref, {
      bookkeeping: true,
      title: `Count the members of ${name}`,
      why: 'each has had its turn',
      turn: gate({ type: 'turn', roll, for: 'over', primary: 'goes' }, 'none that is old, or unchecked'),
      wayOut: 'Something else has changed the StatefulSet meanwhile. Plan and apply again.',
    }),
  ]);
}
