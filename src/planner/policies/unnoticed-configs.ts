import { groupBy } from '../../base/grouping.js';
import { listOf } from '../../base/wording.js';
import { Annotation } from '../../kube/marks.js';
import { describeRef } from '../../kube/object.js';
import type { Entry } from '../../plan/model.js';
import { completionOf, readReceipt, receiptOf } from '../../plan/receipts.js';
import { changesPodTemplate } from '../compare/compare.js';
import type { Desired } from '../desired/desired.js';
import type { Facts } from '../facts/facts.js';
import { combineAll, type ObjectPlan, warn } from '../procedure/object-plan.js';
import { asksForRestarts, COUNT, type Restart, restartOwedBy } from '../workloads/restart.js';

/** Names the workloads that go on with an old config. A workload that gets new pods anyway no longer owes a restart. */
export function checkUnnoticedConfigs(facts: Facts): ObjectPlan {
  const { desired, unselected, state, reconciled } = facts;
  const entries: Entry[] = [];
  const unnoticing: { workload: Desired; configs: string[] }[] = [];
  for (const workload of [...desired.values(), ...unselected.values()]) {
    const restart = restartOwedBy(facts, workload);
    if (!restart) continue;
    const receipt = readReceipt(state, 'restart', workload.key);
    if (unselected.has(workload.key)) {
      // The next whole plan restarts the workload.
      if (workload.annotations.restartOnChange) entries.push(receiptOf(restart.task, 'due'));
      unnoticing.push({ ...restart, workload });
    } else if (getsNewPodsAnyway(facts, workload, restart)) {
      if (receipt?.outcome === 'due') entries.push(completionOf(receipt));
    } else if (!asksForRestarts(facts, workload)) {
      unnoticing.push({ ...restart, workload });
    }
  }
  const next = `To restart a workload that rolls out by itself, annotate it ${Annotation.restartOnChange}: "true".`;
  const warnings = [...groupBy(unnoticing, ({ configs }) => configs)].map(([key, readers]) => {
    const names = readers.map(({ workload }) => describeRef(workload.ref));
    const message = `The pods of ${listOf(names, 8)} are not restarted. They keep the old values in variables and subPath mounts; other mounted files change under them.`;
    const restarts = readers.map(
      ({ workload: { ref } }) => `kubectl rollout restart ${ref.kind}/${ref.name} -n ${ref.namespace}`,
    );
    const advice = facts.command ? ['To restart them afterwards:', ...restarts].join('\n') : next;
    return warn('config-unnoticed', desired.get(key), message, reconciled ? undefined : advice);
  });
  return combineAll([{ entries }, ...warnings]);
}

function getsNewPodsAnyway({ changes, outcomes }: Facts, { key }: Desired, { live }: Restart): boolean {
  const { action, fields = [] } = changes.get(key) ?? {};
  const isRewritten =
    action === 'replace' || changesPodTemplate({ fields: fields.filter(({ path }) => path !== COUNT) });
  return live.spec?.replicas === 0 || isRewritten || outcomes.get(key)?.isStopped === true;
}
