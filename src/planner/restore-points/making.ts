// A restore point is made of VolumeSnapshots. Where the volumes' driver has none, it is made of copies.

import { type Claim, Kinds } from '../../kube/kinds.js';
import { STAGED_BY } from '../../kube/marks.js';
import { refOf } from '../../kube/object.js';
import { sizeOf } from '../../kube/volumes.js';
import { checkOtherClaimUsers } from '../checks/claim-users.js';
import { NO_ANNOTATIONS } from '../desired/annotations.js';
import { storageClassOf } from '../facts/claims.js';
import { Unreadable } from '../facts/cluster-reader.js';
import type { Facts } from '../facts/facts.js';
import type { Transfer } from '../facts/move.js';
import { checkTransfers } from '../moves/checks.js';
import { shapeOf } from '../moves/new-claims.js';
import { planNewVolume } from '../moves/new-volume.js';
import { COPY_PREFIX, jobRefOf, stagedClaims } from '../moves/staged.js';
import { allOf } from '../procedure/gate-parts.js';
import { combine, type Remarks } from '../procedure/object-plan.js';
import { unusedGate } from '../procedure/pods-gone.js';
import { inOrder, type Procedure, type SingleStep, sideBySide, step } from '../procedure/procedure.js';
import {
  awaitUploads,
  hasSeveralPerMember,
  marksOfPart,
  type NewPoint,
  takeSnapshots,
} from '../workloads/storage/restore-point.js';
import { checkSnapshotClass } from '../workloads/storage/snapshot-class.js';

export interface Making {
  needsStop: boolean;
  /** Ends the sentence "It is stopped while". */
  how: string;
  /** Beside the running server. */
  prepare?: Procedure;
  take?: Procedure;
  /** After a failure, and after a success. */
  undo?: Procedure;
  finish?: Procedure;
}

export async function makingOf(facts: Facts, point: NewPoint): Promise<Making & { remarks: Remarks }> {
  const { user, claims } = point;
  const canAll = (await Promise.all(claims.map((claim) => canSnapshot(facts, claim)))).every(Boolean);
  if (!canAll) return byCopies(facts, point);
  const [needsStop, how] = [hasSeveralPerMember(user, claims), 'its PVCs are snapshotted'];
  return {
    needsStop,
    how,
    take: takeSnapshots(facts, { ...point, untilCut: needsStop }),
    finish: awaitUploads(point),
    remarks: await checkSnapshotClass(facts, { ref: point.workload }, claims, point.className),
  };
}

/** A cluster may have snapshots for one driver, and none for another. Where that cannot be seen, a snapshot is tried. */
async function canSnapshot(facts: Facts, claim: Claim): Promise<boolean> {
  const { catalog, reader } = facts;
  if (!catalog.isServed(Kinds.Snapshot)) return false;
  const classes = catalog.isServed(Kinds.SnapshotClass) && (await reader.list(Kinds.SnapshotClass, undefined));
  const driver = (await storageClassOf(facts, claim))?.provisioner;
  return !classes || classes instanceof Unreadable || !driver || classes.some((one) => one.driver === driver);
}

async function byCopies(facts: Facts, point: NewPoint): Promise<Making & { remarks: Remarks }> {
  const { name, workload, user, claims, timeoutSeconds } = point;
  const subject = { ref: workload, annotations: { ...NO_ANNOTATIONS, timeoutSeconds } };
  const transfers = claims.map((claim): Transfer => {
    const to = { ...Kinds.Claim, metadata: { ...claim.metadata }, spec: shapeOf(claim, sizeOf(claim)) };
    return { subject, source: { ref: refOf(claim), claim, isClaimed: true }, to, by: 'copy' };
  });
  const copies = await Promise.all(transfers.map((one) => planNewVolume(facts, one, user, `${COPY_PREFIX}${name}-`)));
  const staged = copies.map((copy) => copy.staged);
  const guard = unusedGate([user], claims, { exceptJobs: staged.map((one) => jobRefOf(refOf(one)).name) });
  const { findings } = await checkOtherClaimUsers(facts, {
    subject,
    purpose: 'copy',
    namespace: workload.namespace,
    isWanted: (wanted) => claims.some(({ metadata }) => metadata.name === wanted),
    stopped: [user],
    jobs: (await stagedClaims(facts)).map((claim) => jobRefOf(refOf(claim))),
  });
  const refusals = copies.map((copy) => ({ findings: copy.findings }));
  return {
    needsStop: true,
    how: 'its data is copied and compared',
    prepare: sideBySide(copies.map(({ stage, prepare }) => inOrder([stage, prepare]))),
    take: inOrder([
      sideBySide(copies.map(({ fill }) => fill && { ...fill, guard: allOf([guard, fill.guard]) })),
      sideBySide(claims.map((claim, at) => seal(facts, point, claim, staged[at] as Claim))),
    ]),
    undo: sideBySide(copies.map(({ undo }) => undo)),
    finish: sideBySide(copies.map(({ volume }) => ({ do: 'unretain', verb: 'unretain', volume }))),
    remarks: combine({ findings }, ...refusals, await checkTransfers(facts, transfers, staged, { keepsSources: true })),
  };
}

/** Until this step, the copy is a temporary claim, which any later plan discards. */
function seal(facts: Facts, point: NewPoint, claim: Claim, copy: Claim): SingleStep {
  const { labels, annotations = {}, record } = marksOfPart(facts, point, claim);
  const patch = { metadata: { labels: { ...labels, [STAGED_BY]: null }, annotations } };
  return step('seal', refOf(copy), {
    title: `Make the copy of ${claim.metadata.name} a part of ${point.name}`,
    why: 'every copy must be whole',
    action: { type: 'patch', patch, record },
  });
}
