// `gateplan/snapshot`: each claim is snapshotted before a Job works on it, and before any change of image or storage.

import { distinct } from '../../../base/grouping.js';
import { claimVolumesOf, requestOf, templateSizesOf } from '../../../kube/claims.js';
import { canonicalJson, jsonEqual } from '../../../kube/json.js';
import { type Claim, itemsOf, Kinds, type Workload } from '../../../kube/kinds.js';
import {
  Annotation,
  markOf,
  RECEIPT_PREFIX,
  SNAPSHOT_FOLDERS,
  SNAPSHOT_IMAGES,
  SNAPSHOT_JOBS,
  shortHash,
  snapshotNameOf,
} from '../../../kube/marks.js';
import { describeRef, keyOf, keyOfObject, type ObjectRef, refOf } from '../../../kube/object.js';
import { imagesOf, mountedClaims } from '../../../kube/pods.js';
import { atLeast, sameQuantity } from '../../../kube/quantity.js';
import { templateClaimsAmong, templateNamesOf } from '../../../kube/statefulsets.js';
import { foldersWrittenBy, type Mount, mountsOf } from '../../data/mounts.js';
import type { Desired } from '../../desired/desired.js';
import { originalOf } from '../../facts/claims.js';
import { Unreadable } from '../../facts/cluster-reader.js';
import type { Facts } from '../../facts/facts.js';
import { predecessorOf } from '../../facts/move.js';
import { orNone } from '../../facts/or-none.js';
import { snapshotGate } from '../../objects/readiness.js';
import {
  block,
  combineAll,
  note,
  type ObjectPlan,
  operation,
  type Remarks,
  unreadable,
  warn,
  withPlacement,
} from '../../procedure/object-plan.js';
import { type Prerequisite, Rank } from '../../procedure/placement.js';
import { type Procedure, sideBySide } from '../../procedure/procedure.js';
import { latePasswordsOf, passwordsOf } from '../../record/passwords.js';
import { howToRestore, recordOf, snapshotsKeyOf } from '../../record/snapshots.js';
import { jobsOnData } from '../../record/stopped-jobs.js';
import { aheadOfNewPods, claimsUsedBy, type WorkloadFacts } from '../workload-facts.js';

interface Snapshots {
  plan: ObjectPlan;
  /** `stopped`: a member has several claims, which agree only while nothing writes. `moved`: the claims get their names first. */
  when: 'running' | 'stopped' | 'moved';
  /** What to do if the change fails. */
  wayBack?: string;
}

function boundClaims({ current, workload, recreation, claims }: WorkloadFacts): Claim[] {
  const user = (!recreation?.renamesTemplates && current) || workload.manifest;
  return claimsUsedBy(user, orNone(claims)).filter((claim) => claim.status?.phase === 'Bound');
}

function snapshotRefOf({ metadata }: Claim, suffix: string): ObjectRef {
  return { ...Kinds.Snapshot, namespace: metadata.namespace, name: snapshotNameOf(metadata.name, suffix) };
}

function refuseWithoutSnapshots(subject: Desired): Remarks {
  const message = `${Annotation.snapshot} needs VolumeSnapshots, which this cluster does not serve.`;
  const next = "Install your storage driver's snapshot controller, or remove the annotation.";
  return block('no-snapshots', subject, message, next);
}

interface Request {
  suffix: string;
  className?: string;
  timeoutSeconds?: number;
  /** The workload whose data it is, and the Jobs of this plan that have worked on it by then. */
  user: Workload;
  afterJobs?: string[];
  /** An earlier apply has asked for the snapshot. */
  exists?: boolean;
}

function mountsOn({ reader, imageRules }: Facts, user: Workload, claim: Claim): Mount[] {
  const templates = templateClaimsAmong([claim], user).map(({ template }) => template);
  const named = itemsOf(user.spec?.template?.spec?.volumes)
    .filter(({ persistentVolumeClaim }) => persistentVolumeClaim?.claimName === claim.metadata.name)
    .map(({ name }) => name);
  return mountsOf(user, reader.live, imageRules).filter(({ volume }) => [...templates, ...named].includes(volume));
}

/** What a restore must know. An upgrade may also move the data to another folder. */
function marksFor(facts: WorkloadFacts, claim: Claim, { user, afterJobs = [] }: Request): Record<string, string> {
  const jobs = jobsOnData(facts, facts.workload.key, [claim]).filter(({ hasSucceeded }) => hasSucceeded);
  const folders = foldersWrittenBy(mountsOn(facts, user, claim), facts.reader.redact);
  return {
    ...recordOf(claim),
    ...Object.fromEntries(afterJobs.map((job) => [RECEIPT_PREFIX + job, markOf(['succeeded'])])),
    [SNAPSHOT_IMAGES]: imagesOf(user).join(),
    [SNAPSHOT_JOBS]: distinct([...jobs.map(({ name }) => name), ...afterJobs]).join(),
    ...(folders.length > 0 && { [SNAPSHOT_FOLDERS]: folders.join() }),
  };
}

function snapshot(facts: WorkloadFacts, claim: Claim, request: Request): Procedure {
  const { suffix, className, timeoutSeconds, user, exists } = request;
  const ref = snapshotRefOf(claim, suffix);
  const spec = { volumeSnapshotClassName: className, source: { persistentVolumeClaimName: claim.metadata.name } };
  const metadata = { namespace: ref.namespace, name: ref.name, annotations: marksFor(facts, claim, request) };
  const mounts = mountsOn(facts, user, claim);
  const record = { passwordsOf: latePasswordsOf(user, mounts), jobsOf: facts.workload.key };
  const after = [...passwordsOf([{ mounts }]).values()].flatMap(({ source }): Prerequisite[] =>
    source
      ? [{ key: keyOf(source.ref), until: 'open', reason: 'its password must be settled', rank: Rank.reference }]
      : [],
  );
  return {
    do: 'once',
    verb: 'snapshot',
    object: ref,
    title: `Snapshot ${describeRef(refOf(claim))} as ${ref.name}`,
    start: exists
      ? undefined
      : { type: 'create', manifest: { ...Kinds.Snapshot, metadata, spec }, generated: true, record },
    done: snapshotGate(ref, timeoutSeconds),
    after,
  };
}

/** `afterJobs`: the names of the Jobs that run earlier in the same stop. */
export async function snapshotBeforeJob(facts: WorkloadFacts, job: Desired, afterJobs: string[]): Promise<ObjectPlan> {
  const wanted = job.annotations.snapshot ?? facts.workload.annotations.snapshot;
  if (!wanted) return {};
  if (!facts.catalog.isServed(Kinds.Snapshot)) return refuseWithoutSnapshots(job);
  const { workload, moves } = facts;
  const user = originalOf(facts, workload) ?? predecessorOf(moves, workload.key) ?? workload.manifest;
  const { timeoutSeconds } = job.annotations;
  const request = { ...wanted, suffix: `before-${job.ref.name}`, timeoutSeconds, user, afterJobs };
  const snapshotOf = async (claim: Claim): Promise<ObjectPlan> => {
    const ref = snapshotRefOf(claim, request.suffix);
    const existing = await facts.reader.get(ref);
    const next = 'Delete that snapshot, or give the Job a new name.';
    const refuse = (cause: string): Remarks => block('snapshot-exists', job, `${describeRef(ref)} ${cause}.`, next);
    if (existing instanceof Unreadable) return refuse(`cannot be read: ${existing.reason}`);
    if (existing && !facts.hold) return refuse('exists from an earlier time, and may lack recent writes');
    return { procedure: snapshot(facts, claim, { ...request, exists: existing !== undefined }) };
  };
  const plans = await Promise.all(boundClaims(facts).map(snapshotOf));
  const procedure = sideBySide(plans.map((plan) => plan.procedure));
  return withPlacement({ ...combineAll(plans), procedure }, { why: 'nothing may be writing' });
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
  const request = { ...wanted, suffix: unusedSuffixFor(facts, former, claims), timeoutSeconds, user: former };
  const procedure = sideBySide(claims.map((claim) => snapshot(facts, claim, request)));
  const plan = operation(`Snapshot the volumes of ${name}`, aheadOfNewPods(facts), { procedure });
  return {
    plan: withPlacement(plan, { precedes, writes: snapshotsKeyOf(workload), why: 'its data must be as it was' }),
    when: timingOf(facts, claims),
    wayBack: `Fix the cause in git, and apply again. The snapshots ${request.suffix} have the data from before this change. ${howToRestore(workload, request.suffix)}`,
  };
}

function timingOf({ workload, move }: WorkloadFacts, claims: Claim[]): Snapshots['when'] {
  if (move?.stops && move.settlesLast) return 'moved';
  const members = templateClaimsAmong(claims, workload.manifest);
  const perMember = distinct(members.map(({ template }) => template)).length + claims.length - members.length;
  return perMember > 1 ? 'stopped' : 'running';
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

function unusedSuffixFor(facts: WorkloadFacts, former: Workload, claims: Claim[]): string {
  const { manifest } = facts.workload;
  const names = new Set(orNone(facts.snapshots).map(({ metadata }) => metadata.name));
  const what = canonicalJson([imagesOf(former), imagesOf(manifest), [...templateSizesOf(manifest)]]);
  // A snapshot from an earlier attempt lacks what was written since.
  const unused = (attempt: number): string => {
    const suffix = `before-${shortHash(`${what} ${attempt}`)}`;
    return claims.some((claim) => names.has(snapshotRefOf(claim, suffix).name)) ? unused(attempt + 1) : suffix;
  };
  return unused(0);
}

function isResized({ desired, workload: { manifest } }: WorkloadFacts, claim: Claim): boolean {
  const inGit: Claim | undefined = desired.get(keyOfObject(claim))?.manifest;
  if (inGit) return !sameQuantity(requestOf(inGit), requestOf(claim));
  const size = templateSizesOf(manifest).get(templateClaimsAmong([claim], manifest)[0]?.template ?? '');
  return size !== undefined && !atLeast(requestOf(claim), size);
}
