// What is left to the reconciler is only waited for.
import { type Application, ancestorsOf } from '../../base/application.js';
import { groupBy } from '../../base/grouping.js';
import { type ArgoApplication, ArgoCd, syncsByItself } from '../../kube/argocd.js';
import { TTL } from '../../kube/jobs.js';
import { isKind, Kinds } from '../../kube/kinds.js';
import { describeRef, keyOf } from '../../kube/object.js';
import { valueAt } from '../../kube/path.js';
import type { Change, Gate, Step } from '../../plan/model.js';
import type { Facts } from '../facts/facts.js';
import { isApplication, manners } from '../facts/reconciled.js';
import { applicationOf } from '../facts/reconciler-view.js';
import { allOf } from '../procedure/gate-parts.js';
import { combine, combineAll, note, type ObjectPlan, warn, withPlacement } from '../procedure/object-plan.js';
import { inOrder, type Procedure, sideBySide } from '../procedure/procedure.js';
import { arrivedGate, stageGate } from './gates.js';
import { confirm, handBackKeyOf, staysSuspended } from './hand-back.js';
import { fluxCommand } from './safety.js';

/** `steps`: those by which gateplan would have made these changes itself. `paused`: the keys of what it hands back. */
export function awaitChanges(facts: Facts, changes: Change[], steps: Step[], paused: ReadonlySet<string>): ObjectPlan {
  const stepsOf = groupBy(steps, ({ object }) => (object ? keyOf(object) : []));
  const groups = groupBy(changes, ({ object }) => {
    const application = applicationOf(facts, keyOf(object));
    return (application && facts.reconciled?.applications.get(keyOf(application.ref))) ?? application ?? [];
  });
  const plans = [...groups].map(([application, own]) => {
    const suspended = [application, ...ancestorsOf(application)].find((one) => staysSuspended(facts, one));
    const key = keyOf(application.ref);
    if (suspended && (suspended === application || facts.changes.has(key))) return warnOfSuspension(suspended);
    const waits = own
      .filter(({ action }) => !(isManual(application) && action === 'delete'))
      .map((change) => waitFor(facts, change, application, stepsOf.get(keyOf(change.object)) ?? []));
    if (paused.has(key)) return afterHandBack(application, sideBySide(waits));
    return whileRunning(facts, application, sideBySide(waits));
  });
  return { ...combineAll(plans), procedure: sideBySide(plans.map(({ procedure }) => procedure)) };
}

function isManual({ ref, object }: Application): boolean {
  return isKind(ref, ArgoCd.Application) && object !== undefined && !syncsByItself(object as ArgoApplication);
}

function afterHandBack(application: Application, waits: Procedure | undefined): ObjectPlan {
  const after = [{ key: handBackKeyOf(application), until: 'open' as const, reason: 'it applies them' }];
  return withPlacement({ procedure: waits }, { after });
}

/** The waits for an application that gateplan never pauses. */
function whileRunning({ reconciled }: Facts, application: Application, waits: Procedure | undefined): ObjectPlan {
  const { ref, object } = application;
  const hasOwnGate = !isKind(ref, ArgoCd.Application) && object && reconciled?.applications.has(keyOf(ref));
  const why = 'its objects come first';
  const converged = confirm('converge', ref, `Wait for ${describeRef(ref)}`, stageGate(ref, 'converged'), { why });
  const message = 'The application has no automated sync, so an apply waits until someone syncs it.';
  return combine(
    withPlacement({ procedure: inOrder([waits, hasOwnGate && converged]) }, { after: [] }),
    isManual(application) && note('manual-sync', application, message),
  );
}

export function warnOfSuspension(application: Application): ObjectPlan {
  const message = 'The application is suspended, and stays so. Flux applies nothing of it until it is resumed.';
  return warn('suspended', application, message, `When you are ready: ${fluxCommand('resume', application)}`);
}

function waitFor({ desired }: Facts, change: Change, application: Application, steps: Step[]): Procedure | undefined {
  const { object: ref, action } = change;
  const one = desired.get(keyOf(ref));
  // A hook, or a Job with a TTL, may have come and gone before anyone looks.
  if (one?.annotations.hook || (isKind(ref, Kinds.Job) && valueAt(one?.manifest, TTL) !== undefined)) return undefined;
  const { name } = manners(application);
  const wayOut = application.object
    ? `See what ${name} says of ${describeRef(application.ref)}.`
    : `No application of ${name}'s was found that applies it. If none does, apply it as you did before.`;
  const gatesOf = (isDelete: boolean): Gate[] =>
    steps.flatMap(({ action, gate }) =>
      gate && (action?.type === 'delete') === isDelete ? { ...gate, essential: undefined } : [],
    );
  if (action === 'delete') {
    const gone = gatesOf(true).at(-1);
    return gone && confirm('await', ref, `Wait until ${name} has deleted ${describeRef(ref)}`, gone, { wayOut });
  }
  const [first, ...later] = isApplication(ref) ? [] : gatesOf(false);
  const arrived = arrivedGate(change, application);
  const ready = first && { ...allOf([first, arrived]), wants: `${arrived.wants}, and ${first.wants}` };
  return inOrder([
    confirm('await', ref, `Wait until ${name} has applied ${describeRef(ref)}`, ready ?? arrived, { wayOut }),
    ...later.map((gate, index) => confirm('check', ref, `Check ${describeRef(ref)}`, gate, { number: index + 1 })),
  ]);
}
