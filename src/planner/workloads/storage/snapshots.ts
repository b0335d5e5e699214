// `gateplan/snapshot`: each claim is snapshotted before a Job works on it, and before any change of image or storage.

import { claimVolumesOf, requestOf, templateSizesOf } from '../../../kube/claims.js';
import { canonicalJson, jsonEqual } from '../../../kube/json.js';
import { type Claim, Kinds, type Workload } from '../../../kube/kinds.js';
import { Annotation, shortHash } from '../../../kube/marks.js';
import { describeRef, keyOfObject } from '../../../kube/object.js';
import { imagesOf, mountedClaims } from '../../../kube/pods.js';
import { atLeast, sameQuantity } from '../../../kube/quantity.js';
import { templateClaimsAmong, templateNamesOf } from '../../../kube/statefulsets.js';
import { isFinished } from '../../../plan/receipts.js';
import { lastingDataOf } from '../../data/inline-data.js';
import { mountsOf } from '../../data/mounts.js';
import type { Desired } from '../../desired/desired.js';
import { originalOf } from '../../facts/claims.js';
import { Unreadable } from '../../facts/cluster-reader.js';
import type { Facts } from '../../facts/facts.js';
import { predecessorOf } from '../../facts/move.js';
import { orNone } from '../../facts/or-none.js';
import {
  block,
  combine,
  note,
  type ObjectPlan,
  operation,
  type Remarks,
  unreadable,
  warn,
  withPlacement,
} from '../../procedure/object-plan.js';
import { inOrder, type Procedure } from '../../procedure/procedure.js';
import { commandFor, pointMarkOf } from '../../record/restore-points.js';
import { howToRestore, snapshotsKeyOf } from '../../record/snapshots.js';
import { jobsMarkedOn } from '../../record/stopped-jobs.js';
import { aheadOfNewPods, claimsUsedBy, type WorkloadFacts } from '../workload-facts.js';
import {
  awaitUploads,
  deleteSnapshots,
  hasSeveralPerMember,
  type NewPoint,
  saveSettings,
  snapshotRefOf,
  takeSnapshots,
} from './restore-point.js';
import { checkSnapshotClass } from './snapshot-class.js';

interface Snapshots {
  plan: ObjectPlan;
  /** `stopped`: a member has several claims, which agree only while nothing writes. `moved`: the claims get their names first. */
  when: 'running' | 'stopped' | 'moved';
  /** In a stop: what takes the snapshots back if the workload starts again without them, and the wait for their upload. */
  undo?: Procedure;
  upload?: Procedure;
  /** What to do if the change fails. */
  wayBack?: string;
}

function boundClaims({ current, workload, recreation, claims }: WorkloadFacts): Claim[] {
  const user = (!recreation?.renamesTemplates && current) || workload.manifest;
  return claimsUsedBy(user, orNone(claims)).filter((claim) => claim.status?.phase === 'Bound');
}

function refuseWithoutSnapshots(subject: Desired): Remarks {
  const message = `${Annotation.snapshot} needs VolumeSnapshots, which this cluster does not serve.`;
  const next =
    'Install your storage driver\'s snapshot controller. Or remove the annotation, and run "gateplan snapshot take" before the change, which copies the volumes.';
  return block('no-snapshots', subject, message, next);
}

function refuseInlineData({ workload, imageRules }: WorkloadFacts, subject: Desired): Remarks | undefined {
  const [data] = lastingDataOf(workload.manifest, imageRules);
  if (!data) return undefined;
  const message = `${Annotation.snapshot} needs a PVC, and the data of ${describeRef(workload.ref)} is on the ${data.volume.type} volume ${data.volume.name}.`;
  return block('no-snapshots', subject, message, 'Back the data up by other means, and remove the annotation.');
}

/** `afterJobs`: the names of the Jobs that run earlier in the same stop. */
export async function snapshotBeforeJob(
  facts: WorkloadFacts,
  job: Desired,
  afterJobs: string[],
): Promise<ObjectPlan & Pick<Snapshots, 'undo'>> {
  const wanted = job.annotations.snapshot ?? facts.workload.annotations.snapshot;
  if (!wanted) return {};
  const refusal = facts.catalog.isServed(Kinds.Snapshot) ? refuseInlineData(facts, job) : refuseWithoutSnapshots(job);
  if (refusal) return refusal;
  const { workload, moves } = facts;
  const former = originalOf(facts, workload) ?? predecessorOf(moves, workload.key);
  const [user, data] = [former ?? workload.manifest, dataBeforeJob(facts, former, afterJobs)];
  const { timeoutSeconds } = job.annotations;
  const [name, claims] = [`before-${job.ref.name}`, boundClaims(facts)];
  const point = { ...wanted, name, workload: workload.ref, user, data, claims, afterJobs, timeoutSeconds };
  const found = await Promise.all(claims.map((claim) => facts.reader.get(snapshotRefOf(claim, name))));
  const only = job.annotations.whileStopped.length > 1 ? ` --only ${describeRef(workload.ref)}` : '';
  const refusals = claims.map((claim, at) => {
    const next = `Give the Job a new name. Or discard that restore point:\n${commandFor(facts, 'discard', name)}${only}`;
    const [snapshot, existing] = [describeRef(snapshotRefOf(claim, name)), found[at]];
    const refuse = (cause: string): Remarks => block('snapshot-exists', job, `${snapshot} ${cause}.`, next);
    if (existing instanceof Unreadable) return refuse(`cannot be read: ${existing.reason}`);
    // Nothing has written since a try of this very Job, also where a rename or a removal has left no hold.
    const isRetry =
      facts.isStopped || jobsMarkedOn(facts.state, claim).some((one) => one.key === job.key && !one.hasSucceeded);
    return existing && !isRetry && refuse('exists from an earlier time, and may lack recent writes');
  });
  const existing = claims.filter((_, at) => found[at]);
  const isNew = claims.length > 0 && existing.length === 0 && data !== 'unused';
  const procedure = inOrder([isNew && saveSettings(facts, point, true), takeSnapshots(facts, point, existing)]);
  const ofClass = await checkSnapshotClass(
    facts,
    job,
    claims.filter((_, at) => !found[at]),
    wanted.className,
  );
  const plan = withPlacement(combine(...refusals, ofClass, { procedure }), { why: 'nothing may be writing' });
  return { ...plan, undo: deleteSnapshots(facts, point) };
}

function dataBeforeJob(facts: WorkloadFacts, former: Workload | undefined, afterJobs: string[]): NewPoint['data'] {
  const { workload, hold, state } = facts;
  const followsJob = afterJobs.length > 0 || hold?.jobs.some((key) => isFinished(state.receipts.get(key)));
  if (!former) return 'unused';
  return followsJob && !jsonEqual(imagesOf(former), imagesOf(workload.manifest)) ? 'moved-on' : undefined;
}

/** The snapshots before a change of image or storage. A stop for a Job takes the Job's own instead. */
export function snapshotsBeforeChange(facts: WorkloadFacts): Snapshots {
  const { workload, name, current, move, dueJobs } = facts;
  const former = current ?? predecessorOf(facts.moves, workload.key) ?? (move?.stops ? workload.manifest : undefined);
  if (!workload.annotations.snapshot || !former || dueJobs.length > 0) return { plan: {}, when: 'running' };
  const claims = boundClaims(facts);
  const refusal = reasonForNone(facts, former, claims);
  if (refusal) return { plan: refusal, when: 'running' };

  const precedes = claims
    .filter((claim) => isResized(facts, claim))
    .map(keyOfObject)
    .filter((key) => facts.desired.has(key) && !facts.moves.byDestination.has(key))
    .map((key) => ({ key, reason: 'its snapshot comes first' }));
  const { snapshot: wanted, timeoutSeconds } = workload.annotations;
  const point = {
    ...wanted,
    name: unusedNameFor(facts, former),
    workload: workload.ref,
    user: former,
    data: former === workload.manifest ? ('unused' as const) : undefined,
    claims,
    timeoutSeconds,
  };
  const when = timingOf(facts, claims);
  const untilCut = when !== 'running' && jsonEqual(imagesOf(former), imagesOf(workload.manifest));
  const procedure = inOrder([
    !point.data && saveSettings(facts, point, true),
    takeSnapshots(facts, { ...point, untilCut }),
  ]);
  const plan = operation(`Snapshot the volumes of ${name}`, aheadOfNewPods(facts), { procedure });
  return {
    plan: withPlacement(plan, { precedes, writes: snapshotsKeyOf(workload), why: 'its data must be as it was' }),
    when,
    undo: deleteSnapshots(facts, point),
    upload: untilCut ? awaitUploads(point) : undefined,
    wayBack: `Fix the cause in git, and apply again. The restore point ${point.name} has the data from before this change. ${howToRestore(facts, workload, point.name)}`,
  };
}

export async function checkSnapshotsBeforeChange(facts: WorkloadFacts): Promise<Remarks> {
  const { workload } = facts;
  const isDue = snapshotsBeforeChange(facts).plan.procedure !== undefined;
  return isDue ? checkSnapshotClass(facts, workload, boundClaims(facts), workload.annotations.snapshot?.className) : {};
}

function timingOf({ workload, move }: WorkloadFacts, claims: Claim[]): Snapshots['when'] {
  if (move?.stops && move.settlesLast) return 'moved';
  return hasSeveralPerMember(workload.manifest, claims) ? 'stopped' : 'running';
}

function reasonForNone(facts: WorkloadFacts, former: Workload, claims: Claim[]): Remarks | undefined {
  const { workload, comparison, move, snapshots } = facts;
  const none = (say: typeof note, why: string): Remarks =>
    say('no-snapshot', workload, `${Annotation.snapshot} takes no snapshot: ${why}.`);
  const changesData =
    move?.stops ||
    claims.some((claim) => isResized(facts, claim)) ||
    !jsonEqual(useOfData(facts, former), useOfData(facts, workload.manifest));
  if (facts.claims instanceof Unreadable && comparison?.fields.length)
    return unreadable(workload, 'The PVCs that it is to snapshot', facts.claims.reason);
  if (move?.restoredImages.has(workload.key)) return none(note, 'the restore keeps the volumes that it replaces');
  if (!changesData) return comparison?.fields.length ? none(note, 'neither its images nor its storage change') : {};
  const ofInlineData = refuseInlineData(facts, workload);
  if (ofInlineData) return ofInlineData;
  if (claims.length === 0) return none(warn, 'it has no PVC that is bound to a volume');
  if (!facts.catalog.isServed(Kinds.Snapshot)) return refuseWithoutSnapshots(workload);
  if (snapshots instanceof Unreadable) return unreadable(workload, "The workload's snapshots", snapshots.reason);
  return undefined;
}

/** What opens the data, and where it finds it. */
function useOfData({ reader, imageRules }: Facts, workload: Workload): unknown {
  const places = mountsOf(workload, reader.live, imageRules)
    .filter(({ volume }) => claimVolumesOf(workload).includes(volume))
    .map(({ volume, path, subPath }) => [volume, path, subPath]);
  return [imagesOf(workload), mountedClaims(workload), templateNamesOf(workload), places];
}

function unusedNameFor({ workload: { key, manifest }, snapshots }: WorkloadFacts, former: Workload): string {
  const taken = orNone(snapshots).map((one) => pointMarkOf(one)?.name);
  const what = canonicalJson([key, imagesOf(former), imagesOf(manifest), [...templateSizesOf(manifest)]]);
  // A snapshot from an earlier attempt lacks what was written since.
  const unused = (attempt: number): string => {
    const name = `before-${shortHash(`${what} ${attempt}`)}`;
    return taken.includes(name) ? unused(attempt + 1) : name;
  };
  return unused(0);
}

function isResized({ desired, workload: { manifest } }: WorkloadFacts, claim: Claim): boolean {
  const inGit: Claim | undefined = desired.get(keyOfObject(claim))?.manifest;
  if (inGit) return !sameQuantity(requestOf(inGit), requestOf(claim));
  const size = templateSizesOf(manifest).get(templateClaimsAmong([claim], manifest)[0]?.template ?? '');
  return size !== undefined && !atLeast(requestOf(claim), size);
}
