// Running pods do not notice that a ConfigMap or Secret has changed. Under `restart-on-change`, they are restarted.

import { isKind, WORKLOAD_KINDS, type Workload } from '../../kube/kinds.js';
import { RESTART_COUNT } from '../../kube/marks.js';
import { describeRef, keyOf } from '../../kube/object.js';
import { type Path, valueAt, withValueAt } from '../../kube/path.js';
import { configurationOf, rollsByItself } from '../../kube/pods.js';
import type { Change, Gate } from '../../plan/model.js';
import { readReceipt, receiptOf, type Task } from '../../plan/receipts.js';
import { baselineOf } from '../compare/changed-fields.js';
import { changesPodTemplate } from '../compare/compare.js';
import type { Desired } from '../desired/desired.js';
import type { Facts } from '../facts/facts.js';
import { isRolled } from '../facts/jobs.js';
import { readinessGate } from '../objects/readiness.js';
import { announceRollout } from '../objects/restart-notice.js';
import { observedGate } from '../procedure/gate-parts.js';
import { combine, type ObjectPlan, operation } from '../procedure/object-plan.js';
import { type StepOptions, step } from '../procedure/procedure.js';

/** The pod template gets a count, and not a hash of the config, which may be secret. */
export const COUNT: Path = ['spec', 'template', 'metadata', 'annotations', RESTART_COUNT];

export interface Restart {
  live: Workload;
  /** The keys of the configs that this plan changes. Empty if the restart is still due from an earlier apply. */
  configs: string[];
  task: Task & { is: 'restart' };
  /** The template has the count already. */
  isWritten: boolean;
}

/** The restart that the workload's pods would need, to read their configs anew. */
export function restartOwedBy({ changes, state, reader }: Facts, { key, ref, manifest }: Desired): Restart | undefined {
  const live = isKind(ref, ...WORKLOAD_KINDS) ? (reader.live(ref) ?? state.holds.get(key)?.object) : undefined;
  if (!live) return undefined;
  const receipt = readReceipt(state, 'restart', key);
  const read = changes.size > 0 ? configurationOf(manifest, false).map(keyOf) : [];
  const configs = read.filter((one) => changesContent(changes.get(one)));
  const written = valueAt(live, COUNT);
  const count = configs.length > 0 ? String((Number(written) || 0) + 1) : receipt?.outcome === 'due' && receipt.count;
  return count ? { live, configs, task: { is: 'restart', key, count }, isWritten: written === count } : undefined;
}

function changesContent(change: Change | undefined): boolean {
  if (!change || change.action === 'delete') return false;
  return change.fields.some(({ path }) => path[0] === 'data' || path[0] === 'binaryData');
}

export function asksForRestarts(facts: Facts, workload: Desired): boolean {
  return workload.annotations.restartOnChange && (rollsByItself(workload.manifest) || isRolled(facts, workload));
}

/** The restart that the workload asks for, if it has pods. */
export function restartOf(facts: Facts, workload: Desired): Restart | undefined {
  const restart = asksForRestarts(facts, workload) ? restartOwedBy(facts, workload) : undefined;
  return restart?.live.spec?.replicas === 0 ? undefined : restart;
}

/** Adds a restart to the `plan` of a DaemonSet or a ReplicaSet, which has no strategy but its controller's. */
export async function withRestart(facts: Facts, workload: Desired, plan: ObjectPlan): Promise<ObjectPlan> {
  const [shown] = plan.changes ?? [];
  const isRenewed = shown && (shown.action === 'replace' || changesPodTemplate(shown));
  const restart = restartOf(facts, workload);
  if (!restart || isRenewed) return plan;
  // The old pods may be unready for the very reason that the restart cures, so nothing waits for them.
  const own = shown ? plan : { ...plan, procedure: undefined };
  return combine(own, await planRestart(facts, workload, restart, { shown }));
}

/** `shown`: the change that the plan makes to the workload besides. */
export async function planRestart(
  facts: Facts,
  workload: Desired,
  restart: Restart,
  { shown, precondition }: { shown?: Change; precondition?: Gate },
): Promise<ObjectPlan> {
  const title = `Restart ${describeRef(workload.ref)}, for its changed configuration`;
  return combine(
    !restart.isWritten && announceRollout(workload, restart.live),
    raiseCount(workload, restart, shown, { title, precondition, gate: await readinessGate(facts, workload, true) }),
  );
}

/** In a set that gateplan rolls, the raised count restarts no pod by itself. */
export function markPodsAsOld(workload: Desired, restart: Restart, shown: Change | undefined): ObjectPlan {
  const title = `Mark the pods of ${describeRef(workload.ref)} as old, for their changed configuration`;
  return raiseCount(workload, restart, shown, { title, gate: observedGate(workload.ref, 'the new template') });
}

function raiseCount(workload: Desired, restart: Restart, shown: Change | undefined, options: StepOptions): ObjectPlan {
  const { ref, origin, secretPaths } = workload;
  const { live, configs, task, isWritten } = restart;
  const baseline = baselineOf(live, secretPaths);
  const change = shown ?? { action: 'update', object: ref, origin, checked: 'server', fields: [], live: baseline };
  const field = { path: COUNT, before: valueAt(live, COUNT), after: task.count };
  return operation(options.title, 'gateplan', {
    changes: isWritten ? [] : [{ ...change, fields: [...change.fields, field] }],
    entries: [receiptOf(task, 'due')],
    procedure: step('restart', ref, {
      ...options,
      why: 'its other changes come first',
      after: configs.map((key) => ({ key, until: 'written', reason: 'the new pods must read this' })),
      action: isWritten ? undefined : { type: 'patch', patch: withValueAt({}, COUNT, task.count) },
      completes: [task],
    }),
  });
}
