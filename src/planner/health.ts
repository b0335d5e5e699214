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
import { keyOf, nameInKey, refOf } from '../kube/object.js';
import { describePath, valueAt } from '../kube/path.js';
import { describeNeed, meets, needsOf } from '../kube/pod-needs.js';
import { startsPods } from '../kube/pods.js';
import type { Change, Gate } from '../plan/model.js';
import { isFinished } from '../plan/receipts.js';
import type { Desired } from './desired/desired.js';
import { Unreadable } from './facts/cluster-reader.js';
import type { Facts } from './facts/facts.js';
import { judgeNow } from './facts/observe.js';
import { isApplication } from './facts/reconciled.js';
import { readinessGate } from './objects/readiness.js';
import { factsOf, type PlannerInput, planTarget } from './plan-target.js';
import { warnOfPause } from './policies/holds.js';
import { examineStorage } from './storage-health.js';

export interface HealthProblem extends Problem {
  suspects?: Suspect[];
}

export interface Health {
  problems: HealthProblem[];
  /** Worth knowing, but no fault in what git describes. */
  remarks: Problem[];
}

const LAST_RUN_FAILED = "The Job's last run failed.";

/** Under a partition, old pods are what git asks for. */
const isOnDelete = (live: Workload | undefined): boolean => live?.spec?.updateStrategy?.type === 'OnDelete';

export async function examine(input: PlannerInput): Promise<Health> {
  const { changes, steps, findings } = await planTarget(input);
  const facts = factsOf(input);
  const changeOf = new Map(changes.filter(({ cluster }) => !cluster).map((change) => [keyOf(change.object), change]));
  const closed = async (
    code: Code,
    subject: Pick<Desired, 'ref'> & Partial<Desired>,
    gate: Gate | undefined,
  ): Promise<HealthProblem[]> => {
    const verdict = gate && (await judgeNow(input.reader, gate));
    if (verdict?.code === OLD_PODS && isOnDelete(input.reader.live(subject.ref))) {
      // A roll has set that strategy, and is reported as held. Deleting its pods would pass its checks by.
      if (input.state.holds.has(keyOf(subject.ref))) return [];
      const next = `An apply replaces them if the StatefulSet has ${Annotation.roll}: one-by-one. Or delete them yourself, one at a time.`;
      return [{ code: OLD_PODS, message: `Sees ${verdict.sees}`, next, object: subject.ref, origin: subject.origin }];
    }
    if (!gate || !verdict || verdict.state === 'open') return [];
    return [
      {
        code,
        message: `Wants ${gate.wants}.\nSees ${verdict.sees}`,
        object: subject.ref,
        origin: subject.origin,
        suspects: verdict.suspects,
      },
    ];
  };

  const ofObjects = [...input.desired.values()].map(async (desired): Promise<HealthProblem[]> => {
    const { key, ref, origin, annotations } = desired;
    const hasRun = isFinished(input.state.receipts.get(key)) || annotations.done;
    const change = changeOf.get(key);
    // A hook that we never ran is another tool's, or not due.
    if (annotations.hook && !input.state.inventory.has(key) && !input.state.receipts.has(key)) return [];
    if (!input.reader.live(ref)) {
      const isExpected = !hasRun && (change !== undefined || !isKind(ref, Kinds.Job));
      return isExpected ? [{ code: 'missing', message: 'The object is not in the cluster.', object: ref, origin }] : [];
    }
    const gate = hasRun ? undefined : await readinessGate(facts, desired, false);
    return [
      // What an unfinished apply has left is reported as held, and is nobody's edit.
      ...(change && !input.state.holds.has(key) ? driftOf(facts, desired, change) : []),
      ...(await closed('not-ready', desired, gate)),
      ...(await missingNeedsOf(facts, desired)),
    ];
  });
  // The last gate on an object's claims is the one that accepts nothing less than their real size.
  const claimGates = new Map(
    steps.flatMap(({ object, gate }) =>
      object && (gate?.check.type === 'claims' || gate?.check.type === 'claim-groups')
        ? [[keyOf(object), { object, gate }]]
        : [],
    ),
  );
  const ofClaims = [...claimGates].map(([key, { object, gate }]) =>
    closed('claims-lag', input.desired.get(key) ?? { ref: object }, gate),
  );

  const found = (as: 'fault' | 'remark'): Problem[] =>
    findings
      // A blocker is about a change that git asks for, which shows as drift.
      .filter(
        ({ code, severity }) =>
          columnsOf(code).inStatus === as && !(code === 'claims-differ' && severity === 'blocker'),
      )
      .map(({ code, message, next, object, origin }) => ({ code, message, next, object, origin }));
  const storage = await examineStorage(facts);
  const deleter = facts.reconciled ? 'its reconciler' : 'the next apply';
  const leftOver = changes
    .filter(({ action }) => action === 'delete')
    .map(({ object }) => ({
      code: 'left-git' as const,
      message: `The object has left git, and ${deleter} deletes it.`,
      object,
    }));
  return {
    problems: [
      // A plan calls a deleted claim a risk if it ends the claim's pod, and the fault is the same.
      ...found('fault').filter(({ message }) => !storage.problems.some((one) => one.message === message)),
      ...storage.problems,
      ...failedReplicasOf(facts),
      ...(await Promise.all([...ofObjects, ...ofClaims])).flat(),
    ],
    remarks: [...found('remark'), ...leftOver, ...storage.remarks],
  };
}

/** The same, where the cluster's own objects stand in for git's. What only git could show is left out. */
export async function examineDeployed(input: PlannerInput): Promise<Health> {
  const { problems, remarks } = await examine(input);
  const unseen = [...input.state.inventory].filter(([key]) => !input.desired.has(key));
  const ofUnseen = unseen.flatMap(([key, { object }]): Problem[] => {
    if (!isKind(object, Kinds.Job))
      return input.reader.live(object)
        ? []
        : [{ code: 'missing', message: 'The object is not in the cluster.', object }];
    return input.state.receipts.get(key)?.outcome === 'failed'
      ? [{ code: 'not-ready', message: LAST_RUN_FAILED, object }]
      : [];
  });
  // Without its sources, a plan cannot tell that the target is a reconciler's.
  const paused = [...input.state.holds.values()]
    .filter(({ object }) => isApplication(object) && input.reader.live(refOf(object)))
    .flatMap(({ object, since }) => warnOfPause({ ref: refOf(object) }, since).findings ?? [])
    .map(({ code, message, next, object }) => ({ code, message, next, object }));
  const withoutOrigins = <T extends Problem>(all: T[]): T[] =>
    all.filter(({ code }) => code !== 'drift' && code !== 'hand-edit').map((one) => ({ ...one, origin: undefined }));
  return { problems: [...withoutOrigins(problems), ...paused, ...ofUnseen], remarks: withoutOrigins(remarks) };
}

/** Git has one Job for them all, which is never in the cluster itself. */
function failedReplicasOf({ desired, state }: Facts): Problem[] {
  return [...state.receipts].flatMap(([key, { outcome, replicaOf = '' }]) => {
    const job = desired.get(replicaOf);
    if (!job || outcome !== 'failed' || isFinished(state.receipts.get(replicaOf))) return [];
    return {
      code: 'not-ready',
      message: LAST_RUN_FAILED,
      object: { ...job.ref, name: nameInKey(key) },
      origin: job.origin,
    };
  });
}

/** Its pods may run, and still never start again. What git has is reported as missing by itself. */
async function missingNeedsOf({ reader, desired }: Facts, { ref, origin }: Desired): Promise<HealthProblem[]> {
  const live = isKind(ref, Kinds.CronJob, ...WORKLOAD_KINDS) ? reader.live(ref) : undefined;
  const checks = (live && startsPods(live) ? needsOf(live) : []).map(async (need) => {
    const found = await reader.get(need.ref);
    const isMissing = !(found instanceof Unreadable) && !meets(found, need) && (found || !desired.has(keyOf(need.ref)));
    return isMissing ? [describeNeed(found ? need : { ref: need.ref })] : [];
  });
  const missing = distinct((await Promise.all(checks)).flat());
  const message = `The workload's pods need ${listOf(missing)}, which the cluster does not have. No new pod would start.`;
  return missing.length > 0
    ? [{ code: 'missing-need', message, next: 'Add it to git, and apply.', object: ref, origin }]
    : [];
}

/** Only what git itself says counts: another tool's labels, and the lack of ours, are no drift. */
function driftOf(
  { reader, reconciled }: Facts,
  { ref, origin, manifest }: Desired,
  { action, fields }: Change,
): HealthProblem[] {
  const live = reader.live(ref);
  const differing = fields.filter(
    ({ path }) =>
      path.at(-1) !== OWNER_LABEL &&
      path.at(-1) !== SECRET_FIELDS &&
      (action === 'update' || valueAt(manifest, path) !== undefined),
  );
  if (!live || differing.length === 0) return [];
  const managers = [...new Set(differing.flatMap(({ takenFrom }) => takenFrom ?? []))];
  const cause =
    managers.length > 0 ? `last set by ${listOf(managers)}` : `and was last written by ${lastWriterOf(live)}`;
  return [
    {
      code: 'drift',
      message: `The object differs from git in ${listOf(differing.map(({ path }) => describePath(path)))}, ${cause}.`,
      next: reconciled
        ? 'See what its application says, and whether that has this commit.'
        : 'Apply, to make it as git says. Or, if the cluster is right, change git.',
      object: ref,
      origin,
    },
  ];
}
