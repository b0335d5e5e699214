// A restore puts each claim of a workload back to a restore point. The volumes that it replaces are kept.

import { distinct } from '../../base/grouping.js';
import { isInUse, requestOf, templateSizesOf, usesClaim } from '../../kube/claims.js';
import type { Claim, Workload } from '../../kube/kinds.js';
import { Annotation, itemsInMark, markOf, RESTORED_FROM, RESTORING } from '../../kube/marks.js';
import { describeRef, type KubeObject, keyOf, keyOfObject, type ObjectRef, refOf } from '../../kube/object.js';
import { startsWith, valueAt, withValueAt, withValuesFrom } from '../../kube/path.js';
import { atLeast } from '../../kube/quantity.js';
import { REPLICAS, templateClaimsAmong } from '../../kube/statefulsets.js';
import { sizeOf } from '../../kube/volumes.js';
import { fieldsKeptLive } from '../compare/kept-fields.js';
import type { Desired } from '../desired/desired.js';
import { originalOf } from '../facts/claims.js';
import { Unreadable } from '../facts/cluster-reader.js';
import { type Facts, isRestoredByCommand, ownerLabelsIn, restorePointOf } from '../facts/facts.js';
import type { MoveSource, Transfer } from '../facts/move.js';
import { isSpentRestore } from '../facts/spent.js';
import {
  combine,
  combineAll,
  note,
  type ObjectPlan,
  type Remarks,
  risk,
  unreadable,
} from '../procedure/object-plan.js';
import { sideBySide, step } from '../procedure/procedure.js';
import {
  commandFor,
  isReady,
  partFor,
  pointsOn,
  type RestorePoint,
  readRestorePoints,
} from '../record/restore-points.js';
import { historyOf, restoredMarksOf } from '../record/snapshots.js';
import { jobsOnData } from '../record/stopped-jobs.js';
import type { Found } from './declared.js';
import { formerRefOf } from './declared.js';
import { claimInPlaceOf, shapeOf } from './new-claims.js';
import { announceRestore, refuseMissing, refusePartial, warnOfLostSettings } from './restore-findings.js';
import { sourcesIn } from './sources.js';
import { refuseSharedJobs, refuseUndoneJobs } from './undone-jobs.js';
import { uses } from './users.js';

export interface Restore extends Found {
  workload: Desired;
  /** The keys of the Jobs that ran after the snapshot. */
  undone: string[];
  /** The images that ran on the snapshot's data. Empty if that is not known. */
  images: string[];
}

const restoredFrom = ({ metadata }: Claim): string | undefined => metadata.annotations?.[RESTORED_FROM];
/** The command has a mark of its own, so that a `restore-from` which stays in git is still known to be done. */
const lastRestoredFrom = (claim: Claim): string | undefined =>
  itemsInMark(claim, RESTORING)?.[0] ?? restoredFrom(claim);

export async function readRestore(facts: Facts, workload: Desired, held: MoveSource[]): Promise<Restore> {
  const { ref } = workload;
  const name = restorePointOf(facts, workload) ?? '';
  const nothing = (remarks: Remarks): Restore => ({ ...remarks, workload, transfers: [], undone: [], images: [] });
  const all = await sourcesIn(facts, ref.namespace, held);
  if (all instanceof Unreadable) return nothing(unreadable(workload, 'The PVCs that it is to restore', all.reason));
  if (!isRestoredByCommand(facts, workload) && isRestoredAlready(facts, workload, all)) {
    const message = `The workload's PVCs have been put back to ${name}, and that is not done again.`;
    return nothing(note('restored', workload, message, `Remove ${Annotation.restoreFrom}.`));
  }

  const sources = all.filter((source) => placeOf(workload, source));
  const points = await restorePointsOf(facts, workload, sources);
  if (points instanceof Unreadable) return nothing(unreadable(workload, 'Its restore points', points.reason));
  const point = points.find((one) => one.name === name);
  const partOf = ({ claim }: MoveSource): KubeObject | undefined => point && partFor(point, claim);
  const restorable = sources.filter((source) => isReady(partOf(source)));
  const lacking = sources.filter((source) => !restorable.includes(source));
  const starting = await asItStarts(facts, workload);
  const needed = lacking.filter(({ claim }) => isInUse(starting, claim));
  const first = restorable[0] && partOf(restorable[0]);
  if (!point || !first) return nothing(refuseMissing(workload, name, sources, points));
  if (needed.length > 0) return nothing(refusePartial(facts, workload, point, needed));

  const claims = restorable.flatMap(({ held, claim }) => [held ?? [], claim].flat());
  const { later, images } = historyOf(first, name, jobsOnData(facts, workload.key, claims));
  const [undone, names] = [distinct(later.map(({ key }) => key)), later.map((job) => job.name)];
  const transfers = restorable.map((one) => transferOf(facts, workload, one, partOf(one) ?? first, names));
  const remarks = combine(
    announceRestore(workload, name, first, lacking),
    refuseUndoneJobs(facts, workload, undone),
    refuseSharedJobs(facts, workload, undone),
    await warnOfLostSettings(facts, workload, point),
  );
  return { ...remarks, workload, transfers, undone, images };
}

/** Git may leave the number of members to an autoscaler, or to whoever scales it. */
async function asItStarts(facts: Facts, workload: Desired): Promise<Workload> {
  const [{ manifest }, original] = [workload, originalOf(facts, workload)];
  const kept = original ? await fieldsKeptLive(facts, workload, facts.reader.live(workload.ref) ?? original) : [];
  const isOthers = valueAt(manifest, REPLICAS) === undefined || kept.some((path) => startsWith(path, REPLICAS));
  return original && isOthers ? withValuesFrom(manifest, original, [REPLICAS]) : manifest;
}

/** The claim as which the workload mounts this data. A rename that has yet to finish has given it another. */
export function placeOf({ manifest }: Desired, { ref, claim }: MoveSource): ObjectRef | undefined {
  return [ref, refOf(claim)].find((one) => uses(manifest, one));
}

/** Newest first. */
export async function restorePointsOf(
  facts: Facts,
  { ref }: Desired,
  sources: MoveSource[],
): Promise<RestorePoint[] | Unreadable> {
  const claims = sources.map(({ claim }) => claim);
  const points = await readRestorePoints(facts, ref.namespace, claims);
  return points instanceof Unreadable ? points : pointsOn(points, claims);
}

/** It may have been under the name that the workload has until this plan's rename. */
function isRestoredAlready(facts: Facts, workload: Desired, sources: MoveSource[]): boolean {
  const { ref, manifest, annotations } = workload;
  return [ref, formerRefOf(workload)].some((named) => {
    const user = withValueAt(manifest, ['metadata', 'name'], named.name);
    const own = sources.filter((source) => usesClaim(user, source.ref.name));
    return (
      isSpentRestore(facts, { ...workload, key: keyOf(named) }) ||
      own.some(({ held, claim }) => restoredFrom(held ?? claim) === annotations.restoreFrom)
    );
  });
}

function transferOf(
  facts: Facts,
  subject: Desired,
  source: MoveSource,
  snapshot: KubeObject,
  undone: string[],
): Transfer {
  const [{ claim, held }, ref] = [source, placeOf(subject, source) as ObjectRef];
  const point = restorePointOf(facts, subject) ?? '';
  const isSwapped = held !== undefined && held.spec?.volumeName !== claim.spec?.volumeName;
  if (isSwapped && lastRestoredFrom(claim) === point)
    return { subject, source, to: claim, by: 'none', point, snapshot };

  const inGit: Claim | undefined = facts.desired.get(keyOf(ref))?.manifest;
  const [member] = templateClaimsAmong([claim], subject.manifest);
  const asked = inGit
    ? requestOf(inGit)
    : (templateSizesOf(subject.manifest).get(member?.template ?? '') ?? requestOf(claim));
  const needed = sizeOf(snapshot) ?? requestOf(claim);
  const old = { ...claim, metadata: { ...claim.metadata, annotations: restoredMarksOf(claim, snapshot, undone) } };
  const spec = { ...inGit?.spec, ...shapeOf(claim, atLeast(asked, needed) ? asked : needed), volumeName: undefined };
  const isMarked = isRestoredByCommand(facts, subject) || itemsInMark(claim, RESTORING);
  const marks = {
    ...(isMarked && { [RESTORING]: markOf([point]) }),
    ...(!isRestoredByCommand(facts, subject) && { [RESTORED_FROM]: point }),
  };
  const added = { annotations: marks, labels: inGit && ownerLabelsIn(facts) };
  return { subject, source, to: claimInPlaceOf(old, ref, spec, added), by: 'snapshot', point, snapshot };
}

/** After half a restore, some claims may be from before a Job, and others from after it. */
export function checkAbandonedRestores(facts: Facts, transfers: Transfer[]): Remarks {
  const risks = transfers.map(({ subject, source: { claim, held }, snapshot }) => {
    const suffix = lastRestoredFrom(claim);
    if (snapshot || !held || !suffix || suffix === lastRestoredFrom(held)) return undefined;
    const message = `A restore was cut short after it had put ${claim.metadata.name} back, and git no longer asks for it. Its PVCs and its receipts may not agree.`;
    const command = facts.reconciled ? '' : `, or with:\n${commandFor(facts, 'restore', suffix)}`;
    const next = `Finish it first, with ${Annotation.restoreFrom}: ${suffix}${command}`;
    return risk('data-loss', facts.desired.get(keyOf(subject.ref)) ?? subject, message, next);
  });
  return combineAll(risks);
}

/** Once git no longer asks for a restore, the same snapshot can be asked for again. */
export function clearRestoreMarks(
  { moves, desired, unselected }: Facts,
  { manifest }: Desired,
  claims: Claim[],
): ObjectPlan {
  const isAskedFor = (claim: Claim): boolean =>
    [...desired.values(), ...unselected.values()].some(
      (one) => one.annotations.restoreFrom && uses(one.manifest, refOf(claim)),
    );
  const spentMarksOn = (claim: Claim): string[] =>
    [RESTORING, ...(isAskedFor(claim) ? [] : [RESTORED_FROM])].filter((mark) => claim.metadata.annotations?.[mark]);
  const steps = claims
    .filter((claim) => usesClaim(manifest, claim.metadata.name) && spentMarksOn(claim).length > 0)
    .map((claim) =>
      step('unmark', refOf(claim), {
        bookkeeping: true,
        title: `Forget that ${describeRef(refOf(claim))} was restored`,
        action: {
          type: 'patch',
          // A claim that moves is another by then.
          uid: moves.byDestination.has(keyOfObject(claim)) ? undefined : claim.metadata.uid,
          patch: { metadata: { annotations: Object.fromEntries(spentMarksOn(claim).map((mark) => [mark, null])) } },
        },
      }),
    );
  return { procedure: sideBySide(steps) };
}
