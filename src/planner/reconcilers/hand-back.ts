// The steps around gateplan's own:
//
//   pause -> [gateplan's steps] -> move the branch -> Flux has the commit -> every parent has applied it -> resume -> converged
import { type Application, ancestorsOf } from '../../base/application.js';
import { distinct } from '../../base/grouping.js';
import { ArgoCd, sourcesOf } from '../../kube/argocd.js';
import { Flux, helmChartOf, REQUESTED_AT, SUSPENDED } from '../../kube/flux.js';
import { isKind } from '../../kube/kinds.js';
import { describeRef, keyOf, type ObjectRef } from '../../kube/object.js';
import { valueAt } from '../../kube/path.js';
import { type Gate, OF_THE_RUN } from '../../plan/model.js';
import type { Verb } from '../../plan/verbs.js';
import type { Facts } from '../facts/facts.js';
import { allOfAny } from '../procedure/gate-parts.js';
import { inOrder, type Procedure, releasing, type SingleStep, sideBySide, step } from '../procedure/procedure.js';
import { arrivedGate, stageGate, stageGuard } from './gates.js';
import { isSuspended } from './safety.js';

const STAYS_PAUSED = 'The application stays paused until an apply finishes. Remove the cause, and apply again.';

/** Flux answers each new value, also while it is suspended. */
const request = (what: string): { annotations: Record<string, string> } => ({
  annotations: { [REQUESTED_AT]: `${OF_THE_RUN.now} ${what}` },
});

export function confirm(verb: Verb, ref: ObjectRef, title: string, gate: Gate, more: Partial<SingleStep>): SingleStep {
  return step(verb, ref, { title, gate, handOver: 'confirm', ...more });
}

export function pause({ ref }: Application): SingleStep {
  const name = describeRef(ref);
  const isArgo = isKind(ref, ArgoCd.Application);
  return step('pause', ref, {
    title: isArgo ? `Record that ${name} is to be synced afterwards` : `Suspend ${name}`,
    why: 'the commit must be the one that is deployed next',
    handOver: 'pause',
    action: { type: 'patch', patch: isArgo ? {} : { metadata: request('pause'), spec: { suspend: true } } },
    gate: stageGate(ref, 'paused'),
    wayOut: `The application may be in the middle of a run, or its controller may be down. ${STAYS_PAUSED}`,
  });
}

export function push(branch: string, repository: ObjectRef): SingleStep {
  return step('push', repository, {
    title: `Move the branch ${branch} forward to this commit`,
    why: 'all that must come before Flux is done',
    handOver: 'push',
    wayOut: 'Check that the token may push to that branch, and that nothing else moves it. Then apply again.',
  });
}

export function fetch(repository: ObjectRef, branch: string | undefined): SingleStep {
  return step('fetch', repository, {
    title: `Have ${describeRef(repository)} fetch this commit`,
    why: 'the branch has it',
    handOver: 'fetch',
    action: { type: 'patch', patch: { metadata: request('fetch') } },
    gate: stageGate(repository, 'fetched', true),
    wayOut: branch
      ? `Check that it follows the branch ${branch}, and apply again.`
      : 'Merge this commit into the branch that Flux follows. If a later one has been merged, apply that.',
  });
}

/** Whether the application is left suspended, as someone else wants it. */
export function staysSuspended(facts: Facts, application: Application): boolean {
  return isSuspended(facts, application) || valueAt(application.object, SUSPENDED) === true;
}

/** `paused`: the keys of all that this plan pauses. `workloads`: those of its own on which gateplan has acted. */
export function handBack(
  facts: Facts,
  application: Application,
  paused: ReadonlySet<string>,
  workloads: ObjectRef[],
): Procedure | undefined {
  const { ref, readsCommit } = application;
  const gate = stageGate(ref, 'converged', readsCommit && !isKind(ref, Flux.HelmRelease));
  const converged = confirm('converge', ref, `Wait until ${describeRef(ref)} has taken over`, gate, {
    why: 'it is at work again',
    guard: allOfAny(workloads.map((workload) => stageGuard(workload, 'undisturbed'))),
    wayOut:
      "gateplan's steps are done, and it is no longer paused. See its status, and what it changed, for the cause.",
  });
  const stays = staysSuspended(facts, application);
  const inputs = sideBySide(awaitInputs(facts, application, paused));
  return inOrder([inputs, releasing(resume(application, stays)), !stays && converged]);
}

/** With an old spec, old values or an old chart, the application would put the old version back. */
function awaitInputs(facts: Facts, application: Application, paused: ReadonlySet<string>): (Procedure | undefined)[] {
  const { ref, object, inputs, readsCommit } = application;
  const applied = parentsOf(facts, application).map((parent) => ({
    ...awaitUntil('applied', parent.ref, 'has applied this commit', stageGate(parent.ref, 'applied', true)),
    why: 'Flux has the commit',
    after: paused.has(keyOf(parent.ref))
      ? [{ key: handBackKeyOf(parent), until: 'written' as const, reason: 'it must be resumed' }]
      : [],
  }));
  const arrived = distinct([ref, ...inputs].map(keyOf)).map((key) => {
    const change = facts.changes.get(key);
    if (!change || change.action === 'delete') return undefined;
    const gate = { ...arrivedGate(change, facts.desired.get(key)?.application), essential: true };
    const isSource = change.object.apiVersion.startsWith('source.');
    return inOrder([
      awaitUntil('current', change.object, 'is as git has it', gate),
      isSource && awaitUntil('fetched', change.object, 'has fetched', stageGate(change.object, 'fetched')),
    ]);
  });
  const chart = readsCommit && object && isKind(ref, Flux.HelmRelease) ? helmChartOf(object) : undefined;
  return [
    ...applied,
    ...arrived,
    chart && awaitUntil('built', chart, 'is built from this commit', stageGate(chart, 'fetched', true)),
  ];
}

function awaitUntil(verb: Verb, ref: ObjectRef, state: string, gate: Gate): SingleStep {
  return confirm(verb, ref, `Wait until ${describeRef(ref)} ${state}`, gate, { wayOut: STAYS_PAUSED });
}

/** The Kustomizations that apply the application, or what it is rendered from. */
function parentsOf({ desired, reader }: Facts, application: Application): Application[] {
  const makers = application.inputs
    .flatMap((input) => desired.get(keyOf(input))?.application ?? [])
    .flatMap((one) => [one, ...ancestorsOf(one)]);
  return distinct([...ancestorsOf(application), ...makers])
    .filter(({ ref, readsCommit }) => readsCommit && isKind(ref, Flux.Kustomization) && reader.live(ref))
    .filter((one) => ![one, ...ancestorsOf(one)].includes(application));
}

export function handBackKeyOf({ ref }: Application): string {
  return `hand back ${keyOf(ref)}`;
}

function resume(application: Application, staysSuspended: boolean): SingleStep {
  const { ref, object } = application;
  const common = {
    why: 'it has all that it needs of this commit',
    handOver: 'resume' as const,
    writes: handBackKeyOf(application),
  };
  if (isKind(ref, ArgoCd.Application)) {
    const isSingle =
      application.readsCommit && object && sourcesOf(object).length === 1 && !valueAt(object, ['spec', 'sources']);
    const sync = { revision: isSingle ? OF_THE_RUN.commit : undefined };
    const operation = { initiatedBy: { username: 'gateplan' }, sync };
    return step('resume', ref, {
      ...common,
      title: `Have ${describeRef(ref)} synced`,
      action: { type: 'patch', patch: { operation }, ifPresent: true },
    });
  }
  const patch = { metadata: request('resume'), spec: { suspend: valueAt(object, SUSPENDED) === true || null } };
  return step('resume', ref, {
    ...common,
    title: staysSuspended
      ? `Record that the work is finished on ${describeRef(ref)}, which stays suspended`
      : `Hand ${describeRef(ref)} back to Flux`,
    action: { type: 'patch', patch, fromHold: [SUSPENDED], ifPresent: true },
  });
}
