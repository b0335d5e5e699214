// A new operator may restart everything that it runs, some time after its own rollout has succeeded.
import { splitImage } from '../../kube/images.js';
import { isKind, Kinds } from '../../kube/kinds.js';
import { describeRef, type KubeObject, keyOfObject, refOf } from '../../kube/object.js';
import { imagesOf } from '../../kube/pods.js';
import type { Gate } from '../../plan/model.js';
import type { Operator, Profile } from '../../plan/profile.generated.js';
import type { Desired } from '../desired/desired.js';
import { Unreadable } from '../facts/cluster-reader.js';
import { type Facts, liveObjectsOf } from '../facts/facts.js';
import { orNone } from '../facts/or-none.js';
import { withValueBefore } from '../facts/profiles.js';
import { announceRestartOf } from '../objects/operator-effects.js';
import { readinessGate } from '../objects/readiness.js';
import { combine, combineAll, type ObjectPlan, type Plans, unchecked } from '../procedure/object-plan.js';
import { type MaybeGate, step } from '../procedure/procedure.js';

/** A new operator is ready before it has won its election. With a sign that it has looked, it need only decide. */
const STEADY_SECONDS = { unseen: 45, seen: 10 };

/** Returns the plans that it adds to. */
export async function planOperatorUpgrades(facts: Facts, earlier: Plans): Promise<Map<string, ObjectPlan<MaybeGate>>> {
  const plans = new Map<string, ObjectPlan<MaybeGate>>();
  const add = (key: string, more: ObjectPlan): void => {
    plans.set(key, combine<MaybeGate>(plans.get(key) ?? earlier.get(key), more));
  };
  for (const { deployment, profile, operator, isNewVersion } of upgradesIn(facts)) {
    const resource = facts.catalog
      .named(profile.kind)
      .find((one) => isKind(one, profile) && facts.catalog.isServed(one));
    const listed = resource ? await facts.reader.list(resource, undefined) : [];
    const isUnread = listed instanceof Unreadable;
    const run = isUnread ? liveObjectsOf(facts).filter((one) => isKind(one, profile)) : orNone(listed);
    const staying = run.filter((one) => facts.changes.get(keyOfObject(one))?.action !== 'delete');
    const restarts = combineAll(staying.map((one) => announceRestartOf(facts, one, 'gets a new operator, and then ')));
    add(
      deployment.key,
      combine(restarts, isUnread && unchecked(deployment, `which other ${profile.kind}s it restarts`, listed.reason)),
    );

    for (const live of staying) {
      const desired = facts.desired.get(keyOfObject(live));
      const gate = desired && (await settledGate(facts, desired, live, isNewVersion ? operator.seen : undefined));
      const after = [{ key: deployment.key, until: 'open' as const, reason: 'a new operator may restart it' }];
      const title = `Wait for ${describeRef(refOf(live))} under its new operator`;
      if (gate) add(desired.key, { procedure: step('settle', desired.ref, { title, gate, after }) });
    }
  }
  return plans;
}

function upgradesIn(
  facts: Facts,
): { deployment: Desired; profile: Profile; operator: Operator; isNewVersion: boolean }[] {
  const changed = [...facts.changes].filter(([, { object }]) => isKind(object, Kinds.Deployment, Kinds.StatefulSet));
  const profiles = facts.profiles.filter(
    (profile, at, all) => profile.operator && !all.slice(0, at).some((one) => one.operator && isKind(one, profile)),
  );
  return changed.flatMap(([key, { object }]) => {
    const [deployment, live] = [facts.desired.get(key), facts.reader.live(object)];
    return profiles.flatMap(({ operator, ...profile }) => {
      const imageIn = (workload: KubeObject | undefined): string | undefined =>
        workload &&
        imagesOf(workload).find((image) => operator && new RegExp(operator.image).test(splitImage(image).repository));
      const [from, to] = [imageIn(live), imageIn(facts.outcomes.get(key)?.object)];
      if (!deployment || !operator || !from || !to || from === to) return [];
      // The same version from another registry is the same program, and leaves no sign.
      const versionOf = (image: string): string | undefined =>
        /\d+\.\d+\.\d+(-rc\d+)?/.exec(splitImage(image).tag)?.[0];
      return {
        deployment,
        profile,
        operator,
        isNewVersion: versionOf(from) !== undefined && versionOf(to) !== undefined && versionOf(from) !== versionOf(to),
      };
    });
  });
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
