// The planner's entry for `snapshot take` and `snapshot discard`, which compare nothing with git.

import { GateplanError } from '../base/problem.js';
import { listOf } from '../base/wording.js';
import { isKind, Kinds } from '../kube/kinds.js';
import { describeRef, type KubeObject, refOf } from '../kube/object.js';
import type { SnapshotCommand } from '../plan/model.js';
import { isMovingClaims } from '../plan/target-state.js';
import { isNamedBy, parseObjectName } from './desired/object-name.js';
import { Unreadable } from './facts/cluster-reader.js';
import { type Facts, liveObjectsOf } from './facts/facts.js';
import { orNone } from './facts/or-none.js';
import { finishPlan, type Planned } from './finish-plan.js';
import { clearLeftovers } from './moves/leftovers.js';
import { unseenSuccessesOf } from './objects/job-history.js';
import { factsOf, type PlannerInput } from './plan-target.js';
import { type ObjectPlan, type Remarks, warn } from './procedure/object-plan.js';
import { planDiscard, planVolumeDiscard } from './restore-points/discard.js';
import { keptVolumesAmong, readTargetPoints } from './restore-points/of-target.js';
import { ambiguity, isAmong, readable } from './restore-points/select-restore.js';
import { planTake } from './restore-points/take.js';
import { compile } from './steps/compile.js';
import { sortSteps } from './steps/sort.js';

/** `only`: the workload to take a point of, or those whose point is to go. */
export async function planUpkeep(
  input: PlannerInput,
  { verb, name }: SnapshotCommand,
  only: string[],
): Promise<Planned> {
  const facts = factsOf(input);
  const plans =
    verb === 'take' ? [await planTake(facts, workloadNamed(facts, only), name)] : await discard(facts, name, only);
  const { fallbacks, ...graph } = compile(new Map(plans.map(({ procedure }, at) => [`${name} ${at}`, procedure])));
  const planned = finishPlan(
    { ...facts, reconciled: undefined },
    [{ entries: unseenSuccessesOf(facts) }, ...plans, warnOfJournal(facts)],
    sortSteps(graph).steps,
    input,
  );
  return {
    ...planned,
    fallbacks: fallbacks.map(({ on, graph: own }) => ({ on, steps: sortSteps(own).steps })),
    bookkeeping: { ...planned.bookkeeping, spent: undefined },
  };
}

function workloadNamed(facts: Facts, [text = '']: string[]): KubeObject {
  const name = parseObjectName(text);
  const all = liveObjectsOf(facts).filter((one) => isKind(one, Kinds.StatefulSet, Kinds.Deployment));
  const named = all.filter((one) => name && isNamedBy(refOf(one), name));
  if (named[0] && named.length === 1) return named[0];
  const choices = listOf(
    (named.length > 0 ? named : all).map((one) => describeRef(refOf(one))),
    20,
  );
  const message = `The target has ${named.length > 0 ? 'more than one' : 'applied no'} StatefulSet or Deployment that "${text}" names.`;
  const next = choices ? `Write one of ${choices}.` : "Check the target's name, namespace and context.";
  throw new GateplanError({ code: 'usage', message, next });
}

async function discard(facts: Facts, name: string, only: string[]): Promise<ObjectPlan[]> {
  const points = readable(await readTargetPoints(facts));
  const workloadsOf = ({ users, namespace, workload = '' }: (typeof points)[number]): string[] =>
    users.length > 0 ? users.map((one) => describeRef(refOf(one))) : [`${namespace}/${workload}`];
  const named = points
    .filter((point) => point.name === name)
    .filter((point) =>
      workloadsOf(point).some((one) => isAmong(only, { apiVersion: '', kind: '', name: '', ...parseObjectName(one) })),
    );
  const workloads = new Set(named.map((point) => workloadsOf(point).join()));
  if (workloads.size > 1 && only.length === 0) throw ambiguity(name, [...workloads]);
  // The copies of a take that was cut short are still temporary claims.
  const leftovers =
    named.some(({ isWhole }) => !isWhole) && !isMovingClaims(facts.state) ? [clearLeftovers(facts, [])] : [];
  if (named.length > 0) return Promise.all([...named.map((point) => planDiscard(facts, point)), ...leftovers]);

  const volumes = await facts.reader.list(Kinds.Volume, undefined);
  const volume = keptVolumesAmong(facts, orNone(volumes)).find(({ metadata }) => metadata.name === name);
  if (volume) return [await planVolumeDiscard(facts, volume, orNone(volumes))];
  const message =
    volumes instanceof Unreadable
      ? `The target has no restore point named ${name}, and its kept volumes cannot be read: ${volumes.reason}`
      : `The target has no restore point and no kept volume named ${name}.`;
  throw new GateplanError({ code: 'no-snapshot', message, next: 'See "gateplan snapshot list".' });
}

/** The state has the plan of one run only. */
function warnOfJournal({
  state: {
    history: [last],
  },
  command,
}: Facts): Remarks {
  const isRepeat = last?.command?.verb === command?.verb && last?.command?.name === command?.name;
  if (!last || last.outcome === 'succeeded' || isRepeat) return {};
  const message = 'The last apply did not finish, and after this command "apply --resume" no longer has its plan.';
  return warn('unfinished-apply', undefined, message, 'To finish that apply afterwards, plan and apply again.');
}
