// Running pods do not notice that a ConfigMap or Secret has changed. They are named, or restarted if they ask for it.
import { isKind, Kinds, WORKLOAD_KINDS, type Workload } from '../../kube/kinds.js';
import { Annotation, RESTART_COUNT } from '../../kube/marks.js';
import { describeRef, keyOf } from '../../kube/object.js';
import { type Path, startsWith, valueAt, withValueAt } from '../../kube/path.js';
import { configurationOf } from '../../kube/pods.js';
import { listOf } from '../../kube/wording.js';
import type { Change, Entry } from '../../plan/model.js';
import { baselineOf } from '../compare/changed-fields.js';
import type { Desired } from '../desired.js';
import type { Context } from '../draft.js';
import { readinessGate } from '../gate-for.js';
import { announceRollout } from './restart-notice.js';

const COUNT: Path = ['spec', 'template', 'metadata', 'annotations', RESTART_COUNT];

/** A restart has a receipt, as a Job has: once the config is written, nothing else shows that it is still due. */
export const RESTART_SUFFIX = ' restart';

const changesContent = ({ action, object, fields }: Change): boolean =>
  isKind(object, Kinds.ConfigMap, Kinds.Secret) &&
  action !== 'delete' &&
  fields.some(({ path }) => path[0] === 'data' || path[0] === 'binaryData');

/** Call it once the workloads are planned. */
export async function planConfigChanges(context: Context): Promise<void> {
  const { desired, draft, ledger, world } = context;
  const changed = new Set([...draft.changes].flatMap(([key, change]) => (changesContent(change) ? key : [])));
  const unnoticedBy = new Map<string, string[]>();
  for (const workload of desired.values()) {
    const live: Workload | undefined = isKind(workload.ref, ...WORKLOAD_KINDS) ? world.live(workload.ref) : undefined;
    const receipt = live && ledger.receipts.get(workload.key + RESTART_SUFFIX);
    const due = receipt?.outcome === 'due' ? receipt.spec : undefined;
    const configs =
      live && changed.size > 0
        ? configurationOf(workload.manifest, false)
            .map(keyOf)
            .filter((key) => changed.has(key))
        : [];
    if (!live || (configs.length === 0 && !due)) continue;

    if (getsNewPodsAnyway(context, workload, live)) {
      if (due) draft.bookkeeping.entries.push(receiptOf(workload, 'succeeded', due));
    } else if (workload.directives.restartOnChange && rollsByItself(workload.manifest)) {
      const next = String((Number(valueAt(live, COUNT)) || 0) + 1);
      await restart(context, workload, live, configs.length === 0 && due ? due : next, configs);
    } else {
      for (const key of configs) unnoticedBy.set(key, [...(unnoticedBy.get(key) ?? []), describeRef(workload.ref)]);
    }
  }
  for (const [key, names] of unnoticedBy) {
    const message = `The pods of ${listOf(names, 8)} are not restarted. They keep the old values in variables and subPath mounts; other mounted files change under them.`;
    const next = `To restart a workload that rolls out by itself, annotate it ${Annotation.restartOnChange}: "true".`;
    draft.warn('config-unnoticed', desired.get(key), message, next);
  }
}

function getsNewPodsAnyway({ draft }: Context, { key }: Desired, live: Workload): boolean {
  const change = draft.changes.get(key);
  const isStopped = (): boolean => draft.steps.some(({ id }) => id === `start ${key}`);
  const hasNewTemplate = change?.fields.some(({ path }) => startsWith(path, ['spec', 'template']));
  return live.spec?.replicas === 0 || change?.action === 'replace' || hasNewTemplate || isStopped();
}

function rollsByItself(workload: Workload): boolean {
  return (
    !workload.spec?.paused && workload.spec?.updateStrategy?.type !== 'OnDelete' && !isKind(workload, Kinds.ReplicaSet)
  );
}

function receiptOf({ key }: Desired, outcome: 'due' | 'succeeded', count: string): Entry {
  return { type: 'receipt', key: key + RESTART_SUFFIX, receipt: { outcome, spec: count } };
}

/** The pod template gets a count, and not a hash of the config, which may be secret. */
async function restart(
  context: Context,
  workload: Desired,
  live: Workload,
  count: string,
  configs: string[],
): Promise<void> {
  const { draft } = context;
  const { key, ref, origin, secretPaths } = workload;
  const before = valueAt(live, COUNT);
  if (before !== count) {
    const change = draft.changes.get(key) ?? {
      action: 'update',
      object: ref,
      origin,
      checked: 'server',
      fields: [],
      live: baselineOf(live, secretPaths),
    };
    draft.change({ ...change, fields: [...change.fields, { path: COUNT, before, after: count }] });
    announceRollout(context, workload, live);
  }
  draft.bookkeeping.entries.push(receiptOf(workload, 'due', count));
  const earlier = draft.units.get(key);
  const step = draft.step('restart', ref, {
    title: `Restart ${describeRef(ref)}, for its changed configuration`,
    action: before === count ? undefined : { type: 'patch', patch: withValueAt({}, COUNT, count) },
    gate: await readinessGate(context, workload, true),
    after: [receiptOf(workload, 'succeeded', count)],
  });
  // Its old pods may be unready for the very reason that the restart cures, so a mere wait for them gives way.
  const isMereWait = earlier?.last.id === `wait ${key}`;
  if (isMereWait) draft.steps.splice(draft.steps.indexOf(earlier.last), 1);
  else if (earlier) draft.need(step, earlier.last, 'its other changes come first');
  for (const config of configs) {
    const written = draft.units.get(config)?.written;
    if (written) draft.need(step, written, 'the new pods must read this', 'written');
  }
  draft.units.set(
    key,
    earlier && !isMereWait ? { ...earlier, last: step } : { first: [step], written: step, last: step },
  );
}
