// `gateplan/snapshot`: each claim is snapshotted before a Job works on it, and before any change of image or storage.

import { distinct } from '../../../base/grouping.js';
import { canonicalJson, jsonEqual } from '../../../kube/json.js';
import { type Claim, itemsOf, Kinds, type Workload } from '../../../kube/kinds.js';
import {
  Annotation,
  SNAPSHOT_FOLDERS,
  SNAPSHOT_IMAGES,
  SNAPSHOT_JOBS,
  shortHash,
  snapshotNameOf,
} from '../../../kube/marks.js';
import { describeRef, keyOfObject, type ObjectRef, refOf } from '../../../kube/object.js';
import { imagesOf, mountedClaims } from '../../../kube/pods.js';
import { atLeast, sameQuantity } from '../../../kube/quantity.js';
import { templateClaimsAmong, templateNamesOf } from '../../../kube/statefulsets.js';
import { orNone, Unreadable } from '../../cluster-reader.js';
import { claimsOf, claimVolumesOf, requestOf, templateSizesOf } from '../../data/claims.js';
import { foldersWrittenBy, mountsOf } from '../../data/mounts.js';
import type { Desired } from '../../desired/desired.js';
import type { Facts } from '../../facts.js';
import { predecessorOf } from '../../moves/move.js';
import { block, combineAll, note, type ObjectPlan, type Remarks, warn, withPart } from '../../object-plan.js';
import { startedJobs } from '../../policies/upgrades.js';
import { type Procedure, sideBySide } from '../../procedure/procedure.js';
import { jobNameInGit } from '../../procedure/receipts.js';
import { snapshotGate } from '../readiness.js';
import type { WorkloadChange } from './workload-change.js';

export interface Snapshots extends ObjectPlan {
  /** `stopped`: a member has several claims, which agree only while nothing writes. `moved`: they get their names first. */
  when?: 'running' | 'stopped' | 'moved';
}

async function boundClaims(facts: Facts, { current, workload, recreation }: WorkloadChange): Promise<Claim[]> {
  const claims: Claim[] = orNone(
    await claimsOf(facts, (!recreation?.renamesTemplates && current) || workload.manifest),
  );
  return claims.filter((claim) => claim.status?.phase === 'Bound');
}

function snapshotRefOf({ metadata }: Claim, suffix: string): ObjectRef {
  return { ...Kinds.Snapshot, namespace: metadata.namespace, name: snapshotNameOf(metadata.name, suffix) };
}

function refuseWithoutSnapshots(subject: Desired): Remarks {
  return block(
    'no-snapshots',
    subject,
    `${Annotation.snapshot} needs VolumeSnapshots, which this cluster does not serve.`,
    "Install your storage driver's snapshot controller, or remove the annotation.",
  );
}

interface Request {
  suffix: string;
  className?: string;
  timeoutSeconds?: number;
  annotations?: Record<string, string>;
  /** An earlier apply has asked for it. */
  exists?: boolean;
}

/** An upgrade may move the data to another folder, so a restore must know where it was. */
function folderMarkOf({ reader, imageRules }: Facts, user: Workload, claim: Claim): Record<string, string> | undefined {
  const templates = templateClaimsAmong([claim], user).map(({ template }) => template);
  const named = itemsOf(user.spec?.template?.spec?.volumes)
    .filter(({ persistentVolumeClaim }) => persistentVolumeClaim?.claimName === claim.metadata.name)
    .map(({ name }) => name);
  const mounts = mountsOf(user, reader.live, imageRules).filter(({ volume }) =>
    [...templates, ...named].includes(volume),
  );
  const folders = foldersWrittenBy(mounts, reader.redact);
  return folders.length > 0 ? { [SNAPSHOT_FOLDERS]: folders.join() } : undefined;
}

function snapshot(claim: Claim, { suffix, className, timeoutSeconds, annotations, exists }: Request): Procedure {
  const ref = snapshotRefOf(claim, suffix);
  const spec = { volumeSnapshotClassName: className, source: { persistentVolumeClaimName: claim.metadata.name } };
  const manifest = { ...Kinds.Snapshot, metadata: { namespace: ref.namespace, name: ref.name, annotations }, spec };
  return {
    do: 'once',
    verb: 'snapshot',
    object: ref,
    title: `Snapshot ${describeRef(refOf(claim))} as ${ref.name}`,
    start: exists ? undefined : { type: 'create', manifest, generated: true },
    done: snapshotGate(ref, timeoutSeconds),
  };
}

export async function snapshotBeforeJob(facts: Facts, change: WorkloadChange, job: Desired): Promise<ObjectPlan> {
  const wanted = job.annotations.snapshot ?? change.workload.annotations.snapshot;
  if (!wanted) return {};
  if (!facts.catalog.isServed(Kinds.Snapshot)) return refuseWithoutSnapshots(job);
  const request = { ...wanted, suffix: `before-${job.ref.name}`, timeoutSeconds: job.annotations.timeoutSeconds };
  const snapshotOf = async (claim: Claim): Promise<ObjectPlan> => {
    const ref = snapshotRefOf(claim, request.suffix);
    const existing = await facts.reader.get(ref);
    const refuse = (cause: string): ObjectPlan =>
      block(
        'snapshot-exists',
        job,
        `${describeRef(ref)} ${cause}.`,
        'Delete that snapshot, or give the Job a new name.',
      );
    if (existing instanceof Unreadable) return refuse(`cannot be read: ${existing.reason}`);
    if (existing && !change.hold) return refuse('exists from an earlier time, and may lack recent writes');
    const annotations = change.current && folderMarkOf(facts, change.current, claim);
    return { procedure: snapshot(claim, { ...request, annotations, exists: existing !== undefined }) };
  };
  const plans = await Promise.all((await boundClaims(facts, change)).map(snapshotOf));
  const procedure = sideBySide(plans.map((plan) => plan.procedure));
  return withPart({ ...combineAll(plans), procedure }, { why: 'nothing may be writing' });
}

/** For a plan that runs no Job on its data. */
export async function snapshotBeforeChange(facts: Facts, change: WorkloadChange): Promise<Snapshots> {
  const { workload, comparison, move } = change;
  const { key, manifest, annotations } = workload;
  const former = change.current ?? predecessorOf(facts.moves, key) ?? (move?.stops ? manifest : undefined);
  if (!annotations.snapshot || !former) return {};
  const none = (say: typeof note, why: string): Remarks =>
    say('no-snapshot', workload, `${Annotation.snapshot} takes no snapshot: ${why}.`);
  const claims = await boundClaims(facts, change);
  const resized = claims.filter((claim) => isResized(facts, workload, claim));
  const placesIn = (one: Workload): unknown =>
    mountsOf(one, facts.reader.live, facts.imageRules)
      .filter(({ volume }) => claimVolumesOf(one).includes(volume))
      .map(({ volume, path, subPath }) => [volume, path, subPath]);
  const storageOf = (one: Workload): unknown => [mountedClaims(one), templateNamesOf(one), placesIn(one)];
  const changesData =
    move?.stops ||
    resized.length > 0 ||
    !jsonEqual([imagesOf(former), storageOf(former)], [imagesOf(manifest), storageOf(manifest)]);
  if (move?.restoredImages.has(key)) return none(note, 'the restore keeps the volumes that it replaces');
  if (!changesData) return comparison?.fields.length ? none(note, 'neither its images nor its storage change') : {};
  if (claims.length === 0) return none(warn, 'it has no PVC that is bound to a volume');
  if (!facts.catalog.isServed(Kinds.Snapshot)) return refuseWithoutSnapshots(workload);

  const existing = await facts.reader.list(Kinds.Snapshot, workload.ref.namespace);
  if (existing instanceof Unreadable)
    return block(
      'unreadable',
      workload,
      `The workload's snapshots cannot be read: ${existing.reason}`,
      'Plan with credentials that can list them.',
    );
  const names = new Set(existing.map(({ metadata }) => metadata.name));
  const what = canonicalJson([imagesOf(former), imagesOf(manifest), [...templateSizesOf(manifest)]]);
  // One from an earlier attempt lacks what was written since.
  const unused = (attempt: number): string => {
    const suffix = `before-${shortHash(`${what} ${attempt}`)}`;
    return claims.some((claim) => names.has(snapshotRefOf(claim, suffix).name)) ? unused(attempt + 1) : suffix;
  };
  const jobs = startedJobs(facts, key).map(({ job }) => jobNameInGit(facts.state, job));
  const request = { ...annotations.snapshot, suffix: unused(0), timeoutSeconds: annotations.timeoutSeconds };
  const history = { [SNAPSHOT_IMAGES]: imagesOf(former).join(), [SNAPSHOT_JOBS]: distinct(jobs).join() };
  const procedure = sideBySide(
    claims.map((claim) =>
      snapshot(claim, { ...request, annotations: { ...history, ...folderMarkOf(facts, former, claim) } }),
    ),
  );
  const members = templateClaimsAmong(claims, manifest);
  const perMember = distinct(members.map(({ template }) => template)).length + claims.length - members.length;
  const precedes = resized
    .map(keyOfObject)
    .filter((claim) => facts.desired.has(claim) && !facts.moves.byDestination.has(claim))
    .map((claim) => ({ key: claim, reason: 'its snapshot comes first' }));
  return {
    ...withPart({ procedure }, { precedes, why: 'its data must be as it was' }),
    when: move?.stops && move.settlesLast ? 'moved' : perMember > 1 ? 'stopped' : 'running',
  };
}

function isResized({ desired }: Facts, { manifest }: Desired, claim: Claim): boolean {
  const inGit: Claim | undefined = desired.get(keyOfObject(claim))?.manifest;
  if (inGit) return !sameQuantity(requestOf(inGit), requestOf(claim));
  const size = templateSizesOf(manifest).get(templateClaimsAmong([claim], manifest)[0]?.template ?? '');
  return size !== undefined && !atLeast(requestOf(claim), size);
}
