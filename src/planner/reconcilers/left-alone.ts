// Where an object differs from git, and its reconciler will do nothing about it.
import { groupBy } from '../../base/grouping.js';
import { listOf } from '../../base/wording.js';
import type { HelmRelease } from '../../kube/flux.js';
import { describeRef, keyOf } from '../../kube/object.js';
import { isGateplansJob } from '../desired/beside-reconciler.js';
import type { Facts } from '../facts/facts.js';
import { type ObjectPlan, warn } from '../procedure/object-plan.js';
import type { MaybeGate } from '../procedure/procedure.js';

/** Returns the plans that it empties. */
export async function leaveAlone(facts: Facts): Promise<Map<string, ObjectPlan<MaybeGate>>> {
  const { reconciled, desired, changes, state, reader } = facts;
  const emptied = new Map<string, ObjectPlan<MaybeGate>>();
  const changed = reconciled ? [...changes.keys()].flatMap((key) => desired.get(key) ?? []) : [];
  for (const [application, own] of groupBy(changed, (one) => one.application ?? [])) {
    const left = own.filter(({ ref, isOnlyCreated }) => isOnlyCreated && reader.live(ref));
    const others = own.filter(
      (one) => !left.includes(one) && !one.annotations.hook && !isGateplansJob(one.annotations),
    );
    const correctsDrift = (application.object as HelmRelease | undefined)?.spec?.driftDetection?.mode === 'enabled';
    const isBusy =
      state.holds.has(keyOf(application.ref)) || own.some(({ annotations }) => isGateplansJob(annotations));
    const drifted = application.release?.isCurrent && !correctsDrift && !isBusy ? others : [];
    // What a hook needs comes and goes with it.
    const idle = others.length === drifted.length ? own.filter(({ annotations }) => annotations.hook) : [];
    for (const { key } of [...left, ...drifted, ...idle]) emptied.set(key, {});
    if (drifted.length === 0) continue;
    const names = listOf(drifted.map(({ ref }) => describeRef(ref)));
    const message = `The cluster differs from its chart in ${names}. Helm has this chart version and these values, so Flux leaves that until the next upgrade.`;
    const next =
      'If the chart in git has changed, raise its version, or set reconcileStrategy: Revision. To undo edits in the cluster, set driftDetection.mode: enabled.';
    emptied.set(`drift of ${keyOf(application.ref)}`, warn('drift-left', application, message, next));
  }
  return emptied;
}
