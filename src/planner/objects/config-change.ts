// Running pods do not notice that a ConfigMap or Secret has changed. They are named, or restarted if they ask for it.

import { groupBy } from '../../base/grouping.js';
import { listOf } from '../../base/wording.js';
import { isKind, Kinds, WORKLOAD_KINDS, type Workload } from '../../kube/kinds.js';
import { Annotation, RESTART_COUNT } from '../../kube/marks.js';
import { describeRef, keyOf } from '../../kube/object.js';
import { type Path, valueAt, withValueAt } from '../../kube/path.js';
import { configurationOf, rollsByItself } from '../../kube/pods.js';
import type { Change } from '../../plan/model.js';
import { baselineOf } from '../compare/changed-fields.js';
import { changesPodTemplate } from '../compare/compare.js';
import type { Desired } from '../desired/desired.js';
import type { Facts } from '../facts.js';
import { checkDegradedRollout } from '../members/degraded.js';
import { isRolled } from '../members/roll.js';
import { combine, type ObjectPlan, warn } from '../object-plan.js';
import { observedGate } from '../procedure/gate-parts.js';
import { type MaybeGate, partsOf, type Run, step } from '../procedure/procedure.js';
import { receiptOf } from '../procedure/receipts.js';
import { reasonToLeaveAlone } from './create-only.js';
import { readinessGate } from './readiness.js';
import { announceRollout } from './restart-notice.js';
import { planStoppedJobs } from './workload/stopped-jobs.js';
import { planWorkload } from './workload/workload.js';
import { readWorkloadChange } from './workload/workload-change.js';

type Plan = ObjectPlan<MaybeGate>;

const COUNT: Path = ['spec', 'template', 'metadata', 'annotations', RESTART_COUNT];

/** A restart has a receipt, as a Job has: once the config is written, nothing else shows that it is still due. */
const RESTART_SUFFIX = ' restart';

const changesContent = ({ action, object, fields }: Change): boolean =>
  isKind(object, Kinds.ConfigMap, Kinds.Secret) &&
  action !== 'delete' &&
  fields.some(({ path }) => path[0] === 'data' || path[0] === 'binaryData');

/** Returns the plans that it extends: those of the workloads that restart, and of the configs that go unnoticed. */
export async function planRestarts(facts: Facts, plans: ReadonlyMap<string, Plan>): Promise<Map<string, Plan>> {
  const { desired, unselected, changes, state, reader } = facts;
  const changed = new Set([...changes].flatMap(([key, change]) => (changesContent(change) ? key : [])));
  const extended = new Map<string, Plan>();
  const unnoticing: { workload: Desired; configs: string[] }[] = [];
  for (const workload of [...desired.values(), ...unselected.values()]) {
    const { key, ref, manifest, annotations } = workload;
    const live: Workload | undefined = isKind(ref, ...WORKLOAD_KINDS) ? reader.live(ref) : undefined;
    if (!live) continue;
    const receipt = state.receipts.get(key + RESTART_SUFFIX);
    const due = receipt?.outcome === 'due' ? receipt.spec : undefined;
    const read = changed.size > 0 ? configurationOf(manifest, false).map(keyOf) : [];
    const configs = read.filter((config) => changed.has(config));
    if (configs.length === 0 && !due) continue;

    const plan = plans.get(key) ?? {};
    const next = configs.length === 0 && due ? due : String((Number(valueAt(live, COUNT)) || 0) + 1);
    if (unselected.has(key)) {
      // It is left alone for now, and restarts with the next whole plan.
      if (annotations.restartOnChange) extended.set(key, { entries: [receiptOf(restartRun(workload, next), 'due')] });
      unnoticing.push({ workload, configs });
    } else if (getsNewPodsAnyway(changes.get(key), plan, live)) {
      if (due) extended.set(key, combine(plan, { entries: [receiptOf(restartRun(workload, due), 'succeeded')] }));
    } else if (annotations.restartOnChange && (rollsByItself(manifest) || isRolled(facts, workload))) {
      extended.set(key, await withRestart(facts, { workload, live, plan, count: next, configs }));
    } else {
      unnoticing.push({ workload, configs });
    }
  }
  for (const [key, readers] of groupBy(unnoticing, ({ configs }) => configs)) {
    const names = readers.map(({ workload }) => describeRef(workload.ref));
    const message = `The pods of ${listOf(names, 8)} are not restarted. They keep the old values in variables and subPath mounts; other mounted files change under them.`;
    const next = `To restart a workload that rolls out by itself, annotate it ${Annotation.restartOnChange}: "true".`;
    extended.set(
      key,
      combine(plans.get(key), warn('config-unnoticed', desired.get(key), message, facts.reconciled ? undefined : next)),
    );
  }
  return extended;
}

function getsNewPodsAnyway(change: Change | undefined, { procedure }: Plan, live: Workload): boolean {
  const isStopped = partsOf(procedure).some((part) => part.do === 'while-paused');
  const isRewritten = change !== undefined && (change.action === 'replace' || changesPodTemplate(change));
  return live.spec?.replicas === 0 || isRewritten || isStopped;
}

function restartRun({ key }: Desired, count: string): Run {
  return { key: key + RESTART_SUFFIX, spec: count };
}

interface Restart {
  workload: Desired;
  live: Workload;
  /** The workload's plan without the restart. */
  plan: Plan;
  /** The pod template gets a count, and not a hash of the config, which may be secret. */
  count: string;
  configs: string[];
}

async function withRestart(facts: Facts, { workload, live, plan, count, configs }: Restart): Promise<Plan> {
  const { key, ref, origin, secretPaths } = workload;
  const before = valueAt(live, COUNT);
  const isWritten = before === count;
  const change: Change = facts.changes.get(key) ?? {
    action: 'update',
    object: ref,
    origin,
    checked: 'server',
    fields: [],
    live: baselineOf(live, secretPaths),
  };
  const run = restartRun(workload, count);
  const restart = step('restart', ref, {
    title: `Restart ${describeRef(ref)}, for its changed configuration`,
    why: 'its other changes come first',
    after: configs.map((config) => ({ key: config, until: 'written', reason: 'the new pods must read this' })),
    action: isWritten ? undefined : { type: 'patch', patch: withValueAt({}, COUNT, count) },
    gate: await readinessGate(facts, workload, true),
    completes: run,
  });
  const shown = !isWritten && {
    changes: [{ ...change, fields: [...change.fields, { path: COUNT, before, after: count }] }],
  };
  const due = { entries: [receiptOf(run, 'due')] };
  if (isRolled(facts, workload)) {
    const naming = [...facts.desired.values()].filter(({ annotations }) => annotations.whileStopped.length > 0);
    const jobs = (await planStoppedJobs(facts, naming)).filter(({ workloads }) => workloads.includes(workload));
    const createOnly = reasonToLeaveAlone(facts, workload, jobs);
    if (createOnly) {
      const message = `${createOnly}, and a roll would apply git's manifest. So its pods are not restarted, and keep their old configuration.`;
      return combine(
        plan,
        warn('config-unnoticed', workload, message, 'Remove that mark, or restart the pods yourself.'),
      );
    }
    const seen = {
      ...restart,
      title: `Mark the pods of ${describeRef(ref)} as old, for their changed configuration`,
      gate: observedGate(ref, 'the new template'),
    };
    return combine(await planWorkload(facts, workload, jobs, seen), shown, due);
  }
  // Its old pods may be unready for the very reason that the restart cures, so a mere wait for them gives way.
  const isMereWait = plan.procedure?.do === 'step' && plan.procedure.verb === 'wait';
  const ofSet = !isWritten && isKind(ref, Kinds.StatefulSet);
  const { precondition, ...degraded } = ofSet
    ? await checkDegradedRollout(facts, await readWorkloadChange(facts, workload), true)
    : {};
  return combine(
    isMereWait ? { ...plan, procedure: undefined } : plan,
    shown,
    !isWritten && announceRollout(workload, live),
    degraded,
    { ...due, procedure: { ...restart, precondition } },
  );
}
