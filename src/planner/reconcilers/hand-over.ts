// Turns the plan by which gateplan would apply a target into the plan by which it works beside the target's reconciler.
import type { Application } from '../../base/application.js';
import { groupBy } from '../../base/grouping.js';
import { Flux, type FluxSource } from '../../kube/flux.js';
import { isKind, Kinds, type Workload } from '../../kube/kinds.js';
import { MANAGER } from '../../kube/marks.js';
import { describeRef, keyOf, type ObjectRef, refOf } from '../../kube/object.js';
import { valueAt } from '../../kube/path.js';
import type { Gate, Step } from '../../plan/model.js';
import { isGateplansJob, isRunByReconciler } from '../desired/beside-reconciler.js';
import type { Facts } from '../facts.js';
import { block, combine, combineAll, type ObjectPlan, type Remarks, warn } from '../object-plan.js';
import { sortSteps } from '../order/sort.js';
import { compile } from '../procedure/compile.js';
import { allOf } from '../procedure/gate-parts.js';
import { type Anchors, edgesBetween } from '../procedure/graph.js';
import { inOrder, type MaybeGate, type Procedure, sideBySide, step } from '../procedure/procedure.js';
import { stageGuard } from './gates.js';
import { fetch, handBack, pause, push, staysSuspended } from './hand-back.js';
import { needsGateplan, stepsFor } from './own-work.js';
import { isApplication, manners, type Reconciled } from './reconciled.js';
import { checkAct, checkJobs, checkLeftChange, checkPause, otherBranchOf, repositoryOf } from './safety.js';
import { applicationOf } from './view.js';
import { awaitChanges, warnOfSuspension } from './waits.js';

type Plans = ReadonlyMap<string, ObjectPlan<MaybeGate>>;

const [BEFORE, AFTER] = ['before gateplan', 'after gateplan'];

export function handOver(
  facts: Facts,
  reconciled: Reconciled,
  plans: Plans,
  anchors: ReadonlyMap<string, Anchors>,
  all: Step[],
): Remarks & { steps: Step[] } {
  const acted = [...plans].flatMap(([key, { procedure }]) =>
    needsGateplan(facts, procedure) || isLeftByRevert(facts, key) || isOwnLeaver(facts, key) ? key : [],
  );
  const own = stepsFor(acted, anchors, all);
  const written = new Set(own.flatMap(({ object, action }) => (object && action ? keyOf(object) : [])));
  const paused = applicationsToPause(facts, reconciled, [
    ...acted,
    ...[...written].filter((key) => facts.changes.get(key)?.action !== 'create'),
  ]);
  const pausedKeys = new Set(paused.map(({ ref }) => keyOf(ref)));
  const ids = new Set(own.map(({ id }) => id));
  const others = all.filter(({ id }) => !ids.has(id));
  const left = [...facts.changes].filter(([key, { cluster }]) => !written.has(key) && !cluster);
  const { procedure: waits, ...ofWaits } = awaitChanges(
    facts,
    left.map(([, change]) => change),
    others,
    pausedKeys,
  );

  const { deployBranch } = reconciled;
  const repositories = repositoriesToFetch(facts, reconciled, paused);
  const fetching = sideBySide(
    repositories.map((one) => (otherBranchOf(facts, one) && deployBranch ? undefined : fetch(one, deployBranch))),
  );
  const [repository] = repositories;
  const workloadsOf = groupBy(
    acted.flatMap((key) => workloadToWatch(facts, key) ?? []),
    (ref) => applicationOf(facts, keyOf(ref)),
  );
  const before = inOrder([!deployBranch && fetching, sideBySide(paused.map(pause))]);
  const after = inOrder([
    deployBranch !== undefined && repository && inOrder([consentTo(others), push(deployBranch, repository), fetching]),
    sideBySide([...paused.map((one) => handBack(facts, one, pausedKeys, workloadsOf.get(one) ?? [])), waits]),
  ]);

  const guards = paused.map(({ ref }) => stageGuard(ref, 'paused'));
  const acts = own.map((one) =>
    inNameOfReconciler(facts, one.guard ? { ...one, guard: allOf([one.guard, ...guards]) } : one),
  );
  const remarks = combine(
    ofWaits,
    combineAll(acted.map((key) => checkAct(facts, key, plans.get(key)?.procedure))),
    combineAll(
      paused.map((one) => combine(checkPause(facts, one), staysSuspended(facts, one) && warnOfSuspension(one))),
    ),
    combineAll(left.map(([key]) => checkLeftChange(facts, key))),
    combineAll([...written].map((key) => checkWrite(facts, key))),
    checkJobs(facts, written),
    deployBranch !== undefined && combineAll(repositories.map((one) => checkBranch(facts, one))),
  );
  return { ...remarks, steps: around(acts, before, after).map(withoutOwnerLabel) };
}

/** An earlier apply has changed it, and Helm, which never saw that commit, finds nothing to take back. */
function isLeftByRevert({ desired, changes, state }: Facts, key: string): boolean {
  const { application, annotations } = desired.get(key) ?? {};
  return (
    changes.has(key) &&
    !annotations?.hook &&
    application?.release?.isCurrent === true &&
    state.holds.has(keyOf(application.ref))
  );
}

/** A Job that gateplan made has left git, and no reconciler knows of it. */
function isOwnLeaver({ changes, reconciled }: Facts, key: string): boolean {
  return changes.get(key)?.action === 'delete' && !reconciled?.deployedBy.has(key);
}

/** Those that would undo what gateplan writes, and those that an earlier apply has left paused. */
function applicationsToPause(facts: Facts, { applications }: Reconciled, keys: string[]): Application[] {
  const held = [...facts.state.holds.values()].map(({ object }) => refOf(object)).filter(isApplication);
  const inUse = keys.flatMap((key) => applicationOf(facts, key)?.ref ?? []).filter((ref) => facts.reader.live(ref));
  const refs = new Map([...inUse, ...held].map((ref) => [keyOf(ref), ref]));
  return [...refs].sort().flatMap(([key, ref]) => {
    const application = applications.get(key) ?? { ref, inputs: [] };
    return application.object || held.includes(ref) ? application : [];
  });
}

/** With a branch to move, that is work by itself: what cannot be rendered here must be deployed too. */
function repositoriesToFetch(
  { reader, changes }: Facts,
  { applications, deployBranch, commit }: Reconciled,
  paused: Application[],
): ObjectRef[] {
  const refs = (deployBranch ? [...applications.values()] : paused).flatMap((one) => repositoryOf(one) ?? []);
  const repositories = [...new Map(refs.map((ref) => [keyOf(ref), ref])).values()].filter((ref) => reader.live(ref));
  const lacksCommit = (ref: ObjectRef): boolean =>
    !commit || !(reader.live(ref) as FluxSource).status?.artifact?.revision?.includes(commit);
  return paused.length > 0 || changes.size > 0 || repositories.some(lacksCommit) ? repositories : [];
}

/** Under a partition, some pods are old for good. */
function workloadToWatch({ desired }: Facts, key: string): ObjectRef | undefined {
  const one = desired.get(key);
  const { type, rollingUpdate } = (one?.manifest as Workload | undefined)?.spec?.updateStrategy ?? {};
  const isUneven = Boolean(rollingUpdate?.partition) || (type === 'OnDelete' && !one?.annotations.roll);
  return one && isKind(one.ref, Kinds.StatefulSet, Kinds.Deployment) && !isUneven ? one.ref : undefined;
}

/** Moving the branch is what sets the reconciler's deletes going, so it is held to the consent that they were given. */
function consentTo(steps: Step[]): Procedure | undefined {
  const checks = steps.map(({ object, precondition, action }, index) => {
    const title = `Check that nothing more would go with ${object && describeRef(object)} than is shown`;
    const isFirst = steps.findIndex((other) => other.object === object && other.precondition) === index;
    return object && action && precondition && isFirst && step('consent', object, { title, precondition });
  });
  return sideBySide(checks);
}

function inNameOfReconciler(facts: Facts, step: Step): Step {
  const { action, object } = step;
  const application = object && applicationOf(facts, keyOf(object));
  if (!application || !action || !('manifest' in action) || !action.manifest || action.generated || action.probe)
    return step;
  const inGit = facts.desired.get(keyOf(object));
  if (inGit && isGateplansJob(inGit.annotations) && !isRunByReconciler(inGit)) return step;
  const { manager } = manners(application);
  return {
    ...step,
    action: { ...action, manager, inherit: action.inherit?.map((one) => (one === MANAGER ? manager : one)) },
  };
}

function withoutOwnerLabel(step: Step): Step {
  const self = step.gate?.queries.self;
  return self?.owned
    ? {
        ...step,
        gate: { ...(step.gate as Gate), queries: { ...step.gate?.queries, self: { ...self, owned: undefined } } },
      }
    : step;
}

function around(own: Step[], before: Procedure | undefined, after: Procedure | undefined): Step[] {
  const parts = new Map([
    [BEFORE, before],
    [AFTER, after],
  ] as [string, Procedure][]);
  const { steps, edges, anchors } = compile(new Map([...parts].filter(([, procedure]) => procedure)), new Map());
  const needed = new Set(
    own.flatMap(({ needs }) => needs.flatMap(({ step, until }) => (until === 'open' ? step : []))),
  );
  const [paused, following] = [anchors.get(BEFORE)?.last ?? [], anchors.get(AFTER)?.first ?? []];
  const starts = own.filter(({ needs }) => needs.length === 0).map(({ id }) => id);
  const ends = own.filter(({ id }) => !needed.has(id)).map(({ id }) => id);
  return sortSteps({
    steps: [...steps, ...own],
    edges: [
      ...edges,
      ...own.flatMap(({ id, needs }) => needs.map((need) => ({ ...need, from: id }))),
      ...edgesBetween(starts, paused, { until: 'open', reason: 'the reconciler must keep out of it' }),
      ...edgesBetween(following, own.length > 0 ? ends : paused, {
        until: 'open',
        reason: "gateplan's steps come first",
      }),
    ],
  }).steps;
}

function checkWrite({ desired, changes }: Facts, key: string): Remarks {
  const one = desired.get(key);
  if (!one || !changes.has(key)) return {};
  return combine(
    one.isSealed &&
      block(
        'not-decrypted',
        one,
        "gateplan's steps need it, and SOPS has no key for it.",
        'Deploy it first, in a commit of its own. Or give gateplan a key.',
      ),
    one.annotations.hook &&
      isKind(one.ref, Kinds.Job) &&
      warn(
        'hook-runs-twice',
        one,
        "The hook must come before gateplan's steps, so gateplan runs it. It runs again when its reconciler takes over.",
      ),
  );
}

function checkBranch(facts: Facts, repository: ObjectRef): Remarks {
  const other = isKind(repository, Flux.GitRepository) && otherBranchOf(facts, repository);
  const message = `The GitRepository follows ${other}, and not the deployBranch ${facts.reconciled?.deployBranch}, so Flux does not wait for gateplan.`;
  const inGit = valueAt(facts.desired.get(keyOf(repository))?.manifest, ['spec', 'ref', 'branch']);
  // The commit that makes Flux follow it is the very cure.
  return other && inGit !== facts.reconciled?.deployBranch
    ? warn(
        'other-branch',
        { ref: repository },
        message,
        "Change the GitRepository's spec.ref.branch, once an apply has made that branch.",
      )
    : {};
}
