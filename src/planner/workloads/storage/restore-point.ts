// What makes a restore point, whether an annotation or a command asks for it.

import { distinct } from '../../../base/grouping.js';
import { usesClaim } from '../../../kube/claims.js';
import { type Claim, itemsOf, Kinds, type Workload } from '../../../kube/kinds.js';
import {
  LAST_RAN,
  markOf,
  PART_OF,
  RECEIPT_PREFIX,
  RESTORE_POINT,
  SNAPSHOT_FOLDERS,
  SNAPSHOT_IMAGES,
  SNAPSHOT_JOBS,
  shortHash,
  snapshotNameOf,
  TAKEN_BY,
  UNFINISHED,
} from '../../../kube/marks.js';
import { describeRef, keyOf, keyOfObject, type Metadata, type ObjectRef, refOf } from '../../../kube/object.js';
import { imagesOf, isRolledOut, startsPods } from '../../../kube/pods.js';
import { templateClaimsAmong } from '../../../kube/statefulsets.js';
import type { LateRecord } from '../../../plan/model.js';
import { foldersWrittenBy, type Mount, mountsOf } from '../../data/mounts.js';
import type { Facts } from '../../facts/facts.js';
import { snapshotGate } from '../../objects/readiness.js';
import { gateOn, whilePresent } from '../../procedure/gate-parts.js';
import { type Prerequisite, Rank } from '../../procedure/placement.js';
import { unusedGate } from '../../procedure/pods-gone.js';
import { inOrder, type Procedure, type SingleStep, sideBySide, step } from '../../procedure/procedure.js';
import { latePasswordsOf, passwordsOf } from '../../record/passwords.js';
import { originOf, type PointMark, secretRefOf } from '../../record/restore-points.js';
import { recordOf } from '../../record/snapshots.js';
import { jobsOnData } from '../../record/stopped-jobs.js';

export interface NewPoint {
  name: string;
  workload: ObjectRef;
  /** The workload that has run on the data. Before a rename, it is another. */
  user: Workload;
  /** `unused`: no workload has the data, and `user` is git's. `moved-on`: a Job has changed the data since `user` ran on it. */
  data?: 'unused' | 'moved-on';
  claims: Claim[];
  /** The Jobs of this plan that have worked on the data by then. */
  afterJobs?: string[];
  /** What follows leaves the data as it is, so a stop need not last until the snapshots are uploaded. */
  untilCut?: boolean;
  className?: string;
  timeoutSeconds?: number;
}

export function snapshotRefOf({ metadata }: Claim, point: string): ObjectRef {
  return { ...Kinds.Snapshot, namespace: metadata.namespace, name: snapshotNameOf(metadata.name, point) };
}

/** A member's claims agree with each other only while nothing writes. */
export function hasSeveralPerMember(workload: Workload, claims: Claim[]): boolean {
  const members = templateClaimsAmong(claims, workload);
  return distinct(members.map(({ template }) => template)).length + claims.length - members.length > 1;
}

function markFor({ name, workload, claims }: NewPoint): PointMark {
  const id = shortHash(String(claims.map(({ metadata }) => metadata.name).sort()));
  return { name, workload: `${workload.kind}/${workload.name}`, parts: claims.length, id };
}

function metadataOf({ target }: Facts, point: NewPoint): Pick<Metadata, 'labels' | 'annotations'> {
  const { name, workload, parts, id } = markFor(point);
  return {
    labels: { [TAKEN_BY]: target.owner },
    annotations: { [RESTORE_POINT]: markOf([name, workload, String(parts), id]) },
  };
}

/** A template that has never become ready says nothing of the data, nor does one that some pods have yet to get. */
function knowsImages({ state }: Facts, { user, data }: NewPoint): boolean {
  const { status } = user;
  if (data || !status || !startsPods(user)) return !data;
  const hasOldPods = (status.updatedReplicas ?? 0) < (status.replicas ?? 0);
  return !hasOldPods && (isRolledOut(user) || !state.inventory.get(keyOfObject(user))?.owed);
}

/** The claim under the name by which `user` knows it. */
function asUsedBy({ moves }: Facts, user: Workload, claim: Claim): Claim {
  const name = moves.byDestination.get(keyOfObject(claim))?.source.ref.name;
  return name && usesClaim(user, name) ? { ...claim, metadata: { ...claim.metadata, name } } : claim;
}

function mountsOn(facts: Facts, user: Workload, moved: Claim): Mount[] {
  const [{ reader, imageRules }, claim] = [facts, asUsedBy(facts, user, moved)];
  const templates = templateClaimsAmong([claim], user).map(({ template }) => template);
  const named = itemsOf(user.spec?.template?.spec?.volumes)
    .filter(({ persistentVolumeClaim }) => persistentVolumeClaim?.claimName === claim.metadata.name)
    .map(({ name }) => name);
  return mountsOf(user, reader.live, imageRules).filter(({ volume }) => [...templates, ...named].includes(volume));
}

/** What a restore must know of one claim. An upgrade may also move the data to another folder. */
export function marksOfPart(
  facts: Facts,
  point: NewPoint,
  claim: Claim,
): Pick<Metadata, 'labels' | 'annotations'> & { record: LateRecord } {
  const { workload, user, data, afterJobs = [] } = point;
  const jobs = jobsOnData(facts, keyOf(workload), [claim]).filter(({ hasSucceeded }) => hasSucceeded);
  const [mounts, isKnown] = [data === 'unused' ? [] : mountsOn(facts, user, claim), knowsImages(facts, point)];
  const folders = isKnown ? foldersWrittenBy(mounts, facts.reader.redact) : [];
  const record = Object.entries(recordOf(claim)).filter(([name]) => data !== 'moved-on' || name !== LAST_RAN);
  const { labels, annotations } = metadataOf(facts, point);
  return {
    labels,
    annotations: {
      ...annotations,
      ...Object.fromEntries(record),
      ...Object.fromEntries(afterJobs.map((job) => [RECEIPT_PREFIX + job, markOf(['succeeded'])])),
      [PART_OF]: markOf([claim.metadata.name, originOf(claim).uid]),
      [SNAPSHOT_IMAGES]: isKnown ? imagesOf(user).join() : '',
      [SNAPSHOT_JOBS]: distinct([...jobs.map(({ name }) => name), ...afterJobs]).join(),
      ...(folders.length > 0 && { [SNAPSHOT_FOLDERS]: folders.join() }),
    },
    record: { passwordsOf: latePasswordsOf(user, mounts), jobsOf: keyOf(workload), moment: true },
  };
}

/** The Secret comes first, so that no point is whole without it. */
export function saveSettings(facts: Facts, point: NewPoint, optional?: true): SingleStep {
  const { user, claims, workload } = point;
  const mounts = claims.flatMap((claim) => mountsOn(facts, user, claim));
  const ref = secretRefOf(markFor(point), workload.namespace);
  const metadata = { namespace: ref.namespace, name: ref.name, ...metadataOf(facts, point) };
  const passwords = latePasswordsOf(user, mounts) ?? { workload: refOf(user), variables: {} };
  const saves = { ...passwords, withContainers: knowsImages(facts, point) };
  const after = [...passwordsOf([{ mounts }]).values()].flatMap(({ source }): Prerequisite[] =>
    source && facts.desired.has(keyOf(source.ref))
      ? [{ key: keyOf(source.ref), until: 'open', reason: 'its password must be settled', rank: Rank.reference }]
      : [],
  );
  return step('save', ref, {
    title: `Save the passwords and images of ${describeRef(workload)} for ${point.name}`,
    action: { type: 'create', manifest: { ...Kinds.Secret, metadata }, generated: true, saves, optional },
    after,
  });
}

/** `existing`: the claims whose snapshots an earlier apply has asked for. */
export function takeSnapshots(facts: Facts, point: NewPoint, existing: Claim[] = []): Procedure | undefined {
  const { name, user, claims, className, timeoutSeconds } = point;
  const used = claims.map((claim) => asUsedBy(facts, user, claim));
  const guard = hasSeveralPerMember(user, used) ? unusedGate([user], []) : undefined;
  const snapshots = claims.map((claim) => {
    const [ref, { labels, annotations, record }] = [snapshotRefOf(claim, name), marksOfPart(facts, point, claim)];
    const marks = guard ? { ...annotations, [UNFINISHED]: markOf([]) } : annotations;
    const metadata = { namespace: ref.namespace, name: ref.name, labels, annotations: marks };
    const spec = { volumeSnapshotClassName: className, source: { persistentVolumeClaimName: claim.metadata.name } };
    const [manifest, ready] = [{ ...Kinds.Snapshot, metadata, spec }, snapshotGate(ref, timeoutSeconds)];
    return step('snapshot', ref, {
      title: `Snapshot ${describeRef(refOf(claim))} as ${ref.name}`,
      guard,
      action: existing.includes(claim) ? undefined : { type: 'create', manifest, generated: true, record },
      gate: whilePresent(point.untilCut ? { ...ready, check: { type: 'cut' }, wants: 'cut' } : ready),
    });
  });
  // A snapshot that is cut only after its workload has started again does not agree with the others.
  const seals = snapshots.map(({ object }) =>
    step('seal', object, {
      bookkeeping: true,
      title: `Record that ${object.name} was taken while nothing wrote`,
      why: 'all must be cut',
      guard,
      action: { type: 'patch', patch: { metadata: { annotations: { [UNFINISHED]: null } } } },
    }),
  );
  return inOrder([sideBySide(snapshots), guard && sideBySide(seals)]);
}

export function awaitUploads({ name, claims, timeoutSeconds }: NewPoint): Procedure | undefined {
  const waits = claims.map((claim) => {
    const ref = snapshotRefOf(claim, name);
    return step('uploaded', ref, {
      title: `Wait until ${ref.name} is ready to use`,
      why: 'nothing stays down for an upload',
      gate: whilePresent(snapshotGate(ref, timeoutSeconds)),
      wayOut: `The workload runs, but ${name} is no way back until its snapshots are ready.`,
    });
  });
  return sideBySide(waits);
}

/** Once the workload has started again, a snapshot of this stop would lack its writes, or not agree with the others. */
export function deleteSnapshots({ target }: Facts, { name, claims }: NewPoint): Procedure | undefined {
  const isOurs = `metadata.?labels[?'${TAKEN_BY}'].orValue('') == '${target.owner}'`;
  const deletes = claims.map((claim) => {
    const ref = snapshotRefOf(claim, name);
    return step('undo-snapshot', ref, {
      bookkeeping: true,
      title: `Delete ${ref.name}, if this stop has begun it`,
      postponedUnless: gateOn(ref, { type: 'cel', ready: isOurs }, "it is this target's"),
      action: { type: 'delete', propagation: 'Background' },
    });
  });
  return sideBySide(deletes);
}
