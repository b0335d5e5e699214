// A new operator may restart everything that it runs, some time after its own rollout has succeeded.
import { splitImage } from '../../kube/images.js';
import { isKind, Kinds } from '../../kube/kinds.js';
import { describeRef, type KubeObject, keyOfObject, refOf } from '../../kube/object.js';
import { imagesOf } from '../../kube/pods.js';
import type { Gate } from '../../plan/model.js';
import type { Profile } from '../../plan/profile.generated.js';
import type { Desired } from '../desired/desired.js';
import { Unreadable } from '../facts/cluster-reader.js';
import { type Facts, liveObjectsOf } from '../facts/facts.js';
import { withValueBefore } from '../facts/profiles.js';
import { announceRestartOf } from '../objects/operator-effects.js';
import { readinessGate } from '../objects/readiness.js';
import { combine, combineAll, type ObjectPlan, type Plans, unchecked } from '../procedure/object-plan.js';
import { type MaybeGate, step } from '../procedure/procedure.js';

/** A new operator is ready before it has won its election. With a sign that it has looked, it need only decide. */
const STEADY_SECONDS = { unseen: 45, seen: 10 };

/** A workload whose image is an operator's, and changes. */
interface Upgrade {
  deployment: Desired;
  profile: Profile;
  /** The sign that the new operator has looked at an object, if it will leave one. */
  seen: string | undefined;
}

/** Returns only the plans that gain something. */
export async function planOperatorUpgrades(facts: Facts, earlier: Plans): Promise<Map<string, ObjectPlan<MaybeGate>>> {
  const plans = new Map<string, ObjectPlan<MaybeGate>>();
  const add = (key: string, more: ObjectPlan): void => {
    plans.set(key, combine<MaybeGate>(plans.get(key) ?? earlier.get(key), more));
  };
  for (const { deployment, profile, seen } of upgradesIn(facts)) {
    const resource = facts.catalog
      .named(profile.kind)
      .find((one) => isKind(one, profile) && facts.catalog.isServed(one));
    const listed = resource ? await facts.reader.list(resource, undefined) : [];
    const isUnread = listed instanceof Unreadable;
    const run = isUnread ? liveObjectsOf(facts).filter((one) => isKind(one, profile)) : listed;
    const staying = run.filter((one) => facts.changes.get(keyOfObject(one))?.action !== 'delete');
    const restarts = combineAll(staying.map((one) => announceRestartOf(facts, one, 'gets a new operator, and then ')));
    add(
      deployment.key,
      combine(restarts, isUnread && unchecked(deployment, `which other ${profile.kind}s it restarts`, listed.reason)),
    );

    for (const live of staying) {
      const desired = facts.desired.get(keyOfObject(live));
      const gate = desired && (await settledGate(facts, desired, live, seen));
      const after = [{ key: deployment.key, until: 'open' as const, reason: 'a new operator may restart it' }];
      const title = `Wait for ${describeRef(refOf(live))} under its new operator`;
      if (gate) add(desired.key, { procedure: step('settle', desired.ref, { title, gate, after }) });
    }
  }
  return plans;
}

function upgradesIn({ changes, desired, outcomes, profiles, reader }: Facts): Upgrade[] {
  const changed = [...changes].filter(([, { object }]) => isKind(object, Kinds.Deployment, Kinds.StatefulSet));
  const operated = profiles.filter(
    (profile) => profile === profiles.find((one) => one.operator && isKind(one, profile)),
  );
  return changed.flatMap(([key, { object }]) =>
    operated.flatMap((profile) => {
      const deployment = desired.get(key);
      const [from, to] = [reader.live(object), outcomes.get(key)?.object].map((one) => operatorImageIn(one, profile));
      if (!deployment || !from || !to || from === to) return [];
      return { deployment, profile, seen: isNewVersion(from, to) ? profile.operator?.seen : undefined };
    }),
  );
}

function operatorImageIn(workload: KubeObject | undefined, { operator }: Profile): string | undefined {
  if (!workload || !operator) return undefined;
  return imagesOf(workload).find((image) => new RegExp(operator.image).test(splitImage(image).repository));
}

/** One version from another registry is the same program, and leaves no sign. */
function isNewVersion(fromImage: string, toImage: string): boolean {
  const [from, to] = [fromImage, toImage].map((image) => /\d+\.\d+\.\d+(-rc\d+)?/.exec(splitImage(image).tag)?.[0]);
  return from !== undefined && to !== undefined && from !== to;
}

async function settledGate(
  facts: Facts,
  desired: Desired,
  live: KubeObject,
  seen: string | undefined,
): Promise<Gate | undefined> {
  const ready = await readinessGate(facts, desired, false);
  if (!ready) return undefined;
  const steadySeconds = seen ? STEADY_SECONDS.seen : STEADY_SECONDS.unseen;
  const gate = { ...ready, steadySeconds, wants: `${ready.wants}, for ${steadySeconds}s on end` };
  if (!seen) return gate;
  const rules = [
    { when: `(${seen}) == before`, state: 'waiting' as const, why: "'the new operator has not looked at it yet'" },
  ];
  const check = { type: 'all' as const, checks: [{ type: 'profile' as const, ready: 'true', rules }, gate.check] };
  return withValueBefore(facts, { ...gate, check }, seen, live);
}
