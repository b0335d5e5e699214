// Turns the plan by which gateplan would apply a target into the plan by which it works beside the target's reconciler.
import type { Application } from '../../base/application.js';
import { groupBy } from '../../base/grouping.js';
import { Flux, type FluxSource } from '../../kube/flux.js';
import { isKind, Kinds, type Workload } from '../../kube/kinds.js';
import { describeRef, keyOf, type ObjectRef, refOf } from '../../kube/object.js';
import { valueAt } from '../../kube/path.js';
import type { Change, Step } from '../../plan/model.js';
import type { Facts } from '../facts/facts.js';
import { isApplication, type Reconciled } from '../facts/reconciled.js';
import { applicationOf } from '../facts/reconciler-view.js';
import { block, combine, combineAll, operation, type Plans, type Remarks, warn } from '../procedure/object-plan.js';
import {
  inOrder,
  needsGateplan,
  type Procedure,
  type ReconcilerPaused,
  sideBySide,
  step,
} from '../procedure/procedure.js';
import type { Anchors } from '../steps/graph.js';
import { compilePaused } from '../steps/reconciler-paused.js';
import { stageGuard } from './gates.js';
import { fetch, handBack, pause, push, staysSuspended } from './hand-back.js';
import { checkAct, checkJobs, checkLeftChange, checkPause, otherBranchOf, repositoryOf } from './safety.js';
import { awaitChanges, warnOfSuspension } from './waits.js';

/** `all`: the steps by which gateplan would apply the whole target. */
export function handOver(
  facts: Facts,
  reconciled: Reconciled,
  plans: Plans,
  anchors: ReadonlyMap<string, Anchors>,
  all: Step[],
): Remarks & { steps: Step[] } {
  const acted = [...plans].flatMap(([key, { procedure }]) =>
    needsGateplan(procedure) || isLeftByRevert(facts, key) || isOwnLeaver(facts, key) ? key : [],
  );
  const own = stepsFor(acted, anchors, all);
  const ids = new Set(own.map(({ id }) => id));
  const written = new Set(own.flatMap(({ object, action }) => (object && action ? keyOf(object) : [])));
  const overwritten = [...written].filter((key) => facts.changes.get(key)?.action !== 'create');
  const paused = applicationsToPause(facts, reconciled, [...acted, ...overwritten]);
  const left = [...facts.changes].filter(([key, { cluster }]) => !written.has(key) && !cluster);
  const repositories = repositoriesToFetch(facts, reconciled, paused);
  const others = all.filter(({ id }) => !ids.has(id));
  const division = { acted, own, left: left.map(([, change]) => change), others, paused, repositories };
  const { procedure, ...ofWaits } = whileReconcilerPaused(facts, reconciled, division);
  const remarks = combineAll([
    ofWaits,
    ...acted.map((key) => checkAct(facts, key, plans.get(key)?.procedure)),
    ...paused.flatMap((one) => [checkPause(facts, one), staysSuspended(facts, one) && warnOfSuspension(one)]),
    ...left.map(([key]) => checkLeftChange(facts, key)),
    ...[...written].map((key) => checkWrite(facts, key)),
    checkJobs(facts, written),
    ...repositories.map((one) => reconciled.deployBranch !== undefined && checkBranch(facts, one)),
  ]);
  return { ...remarks, steps: compilePaused(procedure) };
}

/** How the work is divided between gateplan and the reconciler. */
interface Division {
  /** The keys of the objects that need gateplan, and their steps. */
  acted: string[];
  own: Step[];
  /** The changes that the reconciler makes, and the steps that gateplan would have had for them. */
  left: Change[];
  others: Step[];
  paused: Application[];
  repositories: ObjectRef[];
}

function whileReconcilerPaused(
  facts: Facts,
  { reconciler, deployBranch }: Reconciled,
  { acted, own, left, others, paused, repositories }: Division,
): Remarks & { procedure: ReconcilerPaused } {
  const name = reconciler === 'argocd' ? 'Argo CD' : 'Flux';
  const pausedKeys = new Set(paused.map(({ ref }) => keyOf(ref)));
  const { procedure: waits, ...remarks } = awaitChanges(facts, left, others, pausedKeys);
  const followed = repositories.filter((one) => !(deployBranch && otherBranchOf(facts, one)));
  const fetching = sideBySide(followed.map((one) => fetch(one, deployBranch)));
  const deploying =
    deployBranch && repositories[0] && inOrder([consentTo(others), push(deployBranch, repositories[0]), fetching]);
  const workloadsOf = groupBy(
    acted.flatMap((key) => workloadToWatch(facts, key) ?? []),
    (ref) => applicationOf(facts, keyOf(ref)),
  );
  const handBacks = paused.map((one) => handBack(facts, one, pausedKeys, workloadsOf.get(one) ?? []));
  const after = combine(
    operation(`Have ${name} deploy this commit`, 'gateplan', { procedure: deploying || undefined }),
    operation(paused.length > 0 ? `Hand back to ${name}` : `Wait for ${name}`, 'gateplan', {
      procedure: sideBySide([...handBacks, waits]),
    }),
  );
  const pauses = paused.map((one) => ({ step: pause(one), guard: stageGuard(one.ref, 'paused') }));
  const before = deployBranch ? undefined : fetching;
  return { ...remarks, procedure: { do: 'reconciler-paused', before, pauses, body: own, after: after.procedure } };
}

/** An earlier apply has changed the object, and Helm, which never saw that commit, finds nothing to take back. */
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

/** The applications that would undo what gateplan writes, and those that an earlier apply has left paused. */
function applicationsToPause(facts: Facts, { applications }: Reconciled, keys: string[]): Application[] {
  const held = [...facts.state.holds.values()].map(({ object }) => refOf(object)).filter(isApplication);
  const inUse = keys.flatMap((key) => applicationOf(facts, key)?.ref ?? []).filter((ref) => facts.reader.live(ref));
  const refs = new Map([...inUse, ...held].map((ref) => [keyOf(ref), ref]));
  return [...refs].sort().flatMap(([key, ref]) => {
    const application = applications.get(key) ?? { ref, inputs: [] };
    return application.object || held.includes(ref) ? application : [];
  });
}

/** Moving the deploy branch is work by itself: what cannot be rendered here must be deployed too. */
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

function checkWrite({ desired, changes }: Facts, key: string): Remarks {
  const one = desired.get(key);
  if (!one || !changes.has(key)) return {};
  const sealed = "gateplan's steps need it, and SOPS has no key for it.";
  const next = 'Deploy it first, in a commit of its own. Or give gateplan a key.';
  const twice =
    "The hook must come before gateplan's steps, so gateplan runs it. It runs again when its reconciler takes over.";
  return combine(
    one.isSealed && block('not-decrypted', one, sealed, next),
    one.annotations.hook && isKind(one.ref, Kinds.Job) && warn('hook-runs-twice', one, twice),
  );
}

function checkBranch(facts: Facts, repository: ObjectRef): Remarks {
  const other = isKind(repository, Flux.GitRepository) && otherBranchOf(facts, repository);
  const message = `The GitRepository follows ${other}, and not the deployBranch ${facts.reconciled?.deployBranch}, so Flux does not wait for gateplan.`;
  const inGit = valueAt(facts.desired.get(keyOf(repository))?.manifest, ['spec', 'ref', 'branch']);
  // The commit that makes Flux follow the deploy branch is the very cure.
  if (!other || inGit === facts.reconciled?.deployBranch) return {};
  const next = "Change the GitRepository's spec.ref.branch, once an apply has made that branch.";
  return warn('other-branch', { ref: repository }, message, next);
}

/** The steps of these objects, with all that they wait for. The reconciler is paused by then, so that is ours to write too. */
function stepsFor(keys: string[], anchors: ReadonlyMap<string, Anchors>, steps: Step[]): Step[] {
  const wanted = new Set(keys.flatMap((key) => anchors.get(key)?.last ?? []));
  for (const { id, needs } of steps.toReversed()) if (wanted.has(id)) for (const need of needs) wanted.add(need.step);
  return steps.filter(({ id }) => wanted.has(id));
}
