// Is what git describes healthy now? Every gate is judged, on objects of ours or of another tool alike.

import { type Code, columnsOf } from '../base/codes.js';
import { distinct } from '../base/grouping.js';
import type { Problem } from '../base/problem.js';
import { listOf } from '../base/wording.js';
import { OLD_PODS } from '../gates/rollout.js';
import type { Suspect } from '../gates/verdict.js';
import { lastWriterOf } from '../kube/field-ownership.js';
import { isKind, Kinds, WORKLOAD_KINDS, type Workload } from '../kube/kinds.js';
import { Annotation, OWNER_LABEL, SECRET_FIELDS } from '../kube/marks.js';
import { type KubeObject, keyOf, nameInKey, type ObjectRef, refOf } from '../kube/object.js';
import { describePath, valueAt } from '../kube/path.js';
import { describeNeed, meets, needsOf } from '../kube/pod-needs.js';
import { startsPods } from '../kube/pods.js';
import type { Change, Finding, Gate, Step } from '../plan/model.js';
import { isFinished } from '../plan/receipts.js';
import type { Desired } from './desired/desired.js';
import { Unreadable } from './facts/cluster-reader.js';
import type { Facts } from './facts/facts.js';
import { judgeNow } from './facts/observe.js';
import { isApplication } from './facts/reconciled.js';
import { hasSucceededEarlier } from './objects/job-history.js';
import { readinessGate } from './objects/readiness.js';
import { factsOf, type PlannerInput, planTarget } from './plan-target.js';
import { warnOfPause } from './policies/holds.js';
import { emptyServicesOf } from './policies/selectors.js';
import type { Subject } from './procedure/object-plan.js';
import { examineStorage, problem } from './storage-health.js';

interface HealthProblem extends Problem {
  suspects?: Suspect[];
}

export interface Health {
  problems: HealthProblem[];
  /** Worth knowing, but no fault in what git describes. */
  remarks: Problem[];
}

const RISKS_OF_STARTS: Code[] = ['stranded-data', 'major-upgrade'];
const LAST_RUN_FAILED = "The Job's last run failed.";
const IS_DUE = 'The Job is due again, and the next apply runs it.';
const MISSING = 'The object is not in the cluster.';

export async function examine(input: PlannerInput): Promise<Health> {
  const { changes, steps, findings } = await planTarget(input);
  const facts = factsOf(input);
  const changeOf = new Map(changes.filter(({ cluster }) => !cluster).map((change) => [keyOf(change.object), change]));
  const ofObjects = [...facts.desired.values()].map((one) => examineObject(facts, one, changeOf.get(one.key)));
  const others = [laggingClaims(facts, steps), emptyServicesOf(facts)];
  const [storage, ...ofGates] = await Promise.all([examineStorage(facts), ...ofObjects, ...others]);

  const leftGit = `The object has left git, and ${facts.reconciled ? 'its reconciler' : 'the next apply'} deletes it.`;
  const leftOver = changes.flatMap(({ action, object: ref }) =>
    action === 'delete' ? problem('left-git', { ref }, leftGit) : [],
  );
  // A plan calls a deleted claim a risk if it ends the claim's pod, and the fault is the same.
  const faults = inStatus(findings, 'fault').filter(
    ({ message }) => !storage.problems.some((one) => one.message === message),
  );
  const problems = [...faults, ...storage.problems, ...failedReplicasOf(facts), ...ofGates.flat()];
  // With nothing to change, a risk of a start is about a member that runs already.
  const ofStarts = findings.filter(
    ({ code, severity, object }) =>
      severity === 'risk' && RISKS_OF_STARTS.includes(code) && object && !changeOf.has(keyOf(object)),
  );
  return {
    problems: problems.length > 0 ? problems : ofStarts.map(asProblem),
    remarks: [...inStatus(findings, 'remark'), ...leftOver, ...storage.remarks],
  };
}

function inStatus(findings: Finding[], as: 'fault' | 'remark'): Problem[] {
  // A blocker is about a change that git asks for, which shows as drift.
  const isDrift = ({ code, severity }: Finding): boolean => code === 'claims-differ' && severity === 'blocker';
  return findings.filter((one) => columnsOf(one.code).inStatus === as && !isDrift(one)).map(asProblem);
}

function asProblem({ code, message, next, object, origin }: Finding): Problem {
  return { code, message, next, object, origin };
}

async function examineObject(facts: Facts, desired: Desired, change: Change | undefined): Promise<HealthProblem[]> {
  const { state, reader } = facts;
  const { key, ref, annotations } = desired;
  // A hook that we never ran is another tool's, or not due.
  if (annotations.hook && !state.inventory.has(key) && !state.receipts.has(key)) return [];
  const hasRun = isFinished(state.receipts.get(key)) || annotations.done || hasSucceededEarlier(facts, desired);
  const live = reader.live(ref);
  // A Job that has succeeded may still be there when the data has lost its work.
  if (live && !hasRun && state.receipts.get(key)?.outcome === 'due') return [problem('not-ready', desired, IS_DUE)];
  if (!live) return !hasRun && (change || !isKind(ref, Kinds.Job)) ? [problem('missing', desired, MISSING)] : [];
  const gate = hasRun ? undefined : await readinessGate(facts, desired, false);
  return [
    // What an unfinished apply has left is reported as held, and is nobody's edit.
    ...(change && !state.holds.has(key) ? driftOf(facts, desired, live, change) : []),
    ...(gate ? await ifClosed(facts, 'not-ready', desired, gate) : []),
    ...(await missingNeedsOf(facts, desired, live)),
  ];
}

async function laggingClaims(facts: Facts, steps: Step[]): Promise<HealthProblem[]> {
  // The last gate on an object's claims is the one that accepts nothing less than their real size.
  const gates = new Map<string, { ref: ObjectRef; gate: Gate }>();
  for (const { object: ref, gate } of steps)
    if (ref && (gate?.check.type === 'claims' || gate?.check.type === 'claim-groups'))
      gates.set(keyOf(ref), { ref, gate });
  const closed = [...gates].map(([key, { ref, gate }]) =>
    ifClosed(facts, 'claims-lag', facts.desired.get(key) ?? { ref }, gate),
  );
  return (await Promise.all(closed)).flat();
}

async function ifClosed({ reader, state }: Facts, code: Code, subject: Subject, gate: Gate): Promise<HealthProblem[]> {
  const verdict = await judgeNow(reader, gate);
  const live: Workload | undefined = reader.live(subject.ref);
  // Under a partition, old pods are what git asks for. Under OnDelete, they are overdue.
  if (verdict.code === OLD_PODS && live?.spec?.updateStrategy?.type === 'OnDelete') {
    // A roll has set that strategy, and is reported as held. Deleting pods would pass the roll's checks by.
    if (state.holds.has(keyOf(subject.ref))) return [];
    const next = `An apply replaces them if the StatefulSet has ${Annotation.roll}: one-by-one. Or delete them yourself, one at a time.`;
    return [problem(OLD_PODS, subject, `Sees ${verdict.sees}`, next)];
  }
  if (verdict.state === 'open') return [];
  return [{ ...problem(code, subject, `Wants ${gate.wants}.\nSees ${verdict.sees}`), suspects: verdict.suspects }];
}

/** A target's health, where the cluster's own objects stand in for git's. What only git could show is left out. */
export async function examineDeployed(input: PlannerInput): Promise<Health> {
  const { problems, remarks } = await examine(input);
  const unseen = [...input.state.inventory].filter(([key]) => !input.desired.has(key));
  const ofUnseen = unseen.flatMap(([key, { object: ref }]) => {
    if (!isKind(ref, Kinds.Job)) return input.reader.live(ref) ? [] : problem('missing', { ref }, MISSING);
    return input.state.receipts.get(key)?.outcome === 'failed' ? problem('not-ready', { ref }, LAST_RUN_FAILED) : [];
  });
  // Without its sources, a plan cannot tell that the target is a reconciler's.
  const paused = [...input.state.holds.values()]
    .filter(({ object }) => isApplication(object) && input.reader.live(refOf(object)))
    .flatMap(({ object, since }) => warnOfPause({ ref: refOf(object) }, since).findings ?? [])
    .map(asProblem);
  const withoutOrigins = <T extends Problem>(all: T[]): T[] =>
    all.filter(({ code }) => code !== 'drift' && code !== 'hand-edit').map((one) => ({ ...one, origin: undefined }));
  return { problems: [...withoutOrigins(problems), ...paused, ...ofUnseen], remarks: withoutOrigins(remarks) };
}

/** Git has one Job for all the runs of a per-replica Job, and that one is never in the cluster. */
function failedReplicasOf({ desired, state }: Facts): Problem[] {
  return [...state.receipts].flatMap(([key, { outcome, replicaOf = '' }]) => {
    const job = desired.get(replicaOf);
    if (!job || outcome !== 'failed' || isFinished(state.receipts.get(replicaOf))) return [];
    return problem('not-ready', { ...job, ref: { ...job.ref, name: nameInKey(key) } }, LAST_RUN_FAILED);
  });
}

/** A workload's pods may run, and still never start again. What git has is reported as missing by itself. */
async function missingNeedsOf({ reader, desired }: Facts, subject: Subject, live: KubeObject): Promise<Problem[]> {
  if (!isKind(live, Kinds.CronJob, ...WORKLOAD_KINDS) || !startsPods(live)) return [];
  const checks = needsOf(live).map(async (need) => {
    const found = await reader.get(need.ref);
    const isMissing = !(found instanceof Unreadable) && !meets(found, need) && (found || !desired.has(keyOf(need.ref)));
    return isMissing ? [describeNeed(found ? need : { ref: need.ref })] : [];
  });
  const missing = distinct((await Promise.all(checks)).flat());
  const message = `The workload's pods need ${listOf(missing)}, which the cluster does not have. No new pod would start.`;
  return missing.length > 0 ? [problem('missing-need', subject, message, 'Add it to git, and apply.')] : [];
}

/** Only what git itself says counts: another tool's labels, and the lack of ours, are no drift. */
function driftOf({ reconciled }: Facts, desired: Desired, live: KubeObject, { action, fields }: Change): Problem[] {
  const differing = fields.filter(
    ({ path }) =>
      path.at(-1) !== OWNER_LABEL &&
      path.at(-1) !== SECRET_FIELDS &&
      (action === 'update' || valueAt(desired.manifest, path) !== undefined),
  );
  if (differing.length === 0) return [];
  const managers = distinct(differing.flatMap(({ takenFrom }) => takenFrom ?? []));
  const cause =
    managers.length > 0 ? `last set by ${listOf(managers)}` : `and was last written by ${lastWriterOf(live)}`;
  const message = `The object differs from git in ${listOf(differing.map(({ path }) => describePath(path)))}, ${cause}.`;
  const next = reconciled
    ? 'See what its application says, and whether that has this commit.'
    : 'Apply, to make it as git says. Or, if the cluster is right, change git.';
  return [problem('drift', desired, message, next)];
}
