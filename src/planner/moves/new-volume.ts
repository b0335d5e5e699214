// A new volume for a claim. A temporary claim brings it into being, and it is filled from the old one or from a restore point.

import { type Claim, isKind, Kinds, type Workload } from '../../kube/kinds.js';
import { FILLED_FROM, STAGED_BY } from '../../kube/marks.js';
import { describeRef, groupOf, type KubeObject, type ObjectRef, refOf } from '../../kube/object.js';
import type { Check, Gate } from '../../plan/model.js';
import type { Facts } from '../facts/facts.js';
import type { Transfer } from '../facts/move.js';
import { enablersOf } from '../objects/growth.js';
import { gateOn } from '../procedure/gate-parts.js';
import { combine, type Remarks } from '../procedure/object-plan.js';
import { inOrder, type Procedure, type SingleStep, step } from '../procedure/procedure.js';
import { newVolumeOf, ownVolumeGate, type Volume } from '../procedure/volumes.js';
import { bytesOf, type Copier, copierFor, isShareable, jobFor } from './copier.js';
import type { CopyPhase } from './copy-script.js';
import { intactSources } from './sources.js';
import { fillMarkOf, spareVolumeFor } from './spare-volumes.js';
import { discard, jobRefOf, podsOfJobOn, stagedRefFor } from './staged.js';

export interface NewVolume extends Remarks {
  staged: Claim;
  volume: Volume;
  copier: Copier;
  /** Beside the running server: the temporary claim, and what follows once that exists. */
  stage?: Procedure;
  prepare?: Procedure;
  /** While the server is stopped. */
  fill?: SingleStep;
  undo?: Procedure;
}

/** A slow disk's speed. Each pass of a copy gets the time for that, on top of the timeout. */
const BYTES_PER_SECOND = 20 * 2 ** 20;
export const REQUIRED_PROBE = { type: 'create', generated: true, probe: true, required: true } as const;
export const NOTHING_MOVED =
  'No data has moved, and the old volumes are as they were. Remove the cause, or revert the commit, and apply again.';

/** `prefix`: of the temporary claim's name. */
export async function planNewVolume(
  facts: Facts,
  transfer: Transfer,
  user: Workload | undefined,
  prefix?: string,
): Promise<NewVolume> {
  const { source, to, snapshot } = transfer;
  const ref = await stagedRefFor(facts, source, prefix);
  const { copier, ...refusal } = await copierFor(facts, transfer, ref, user);
  const spare = await spareVolumeFor(facts, transfer, ref);
  const [staged, volume] = [stagedClaimFor(facts, transfer, ref, spare.name), newVolumeOf(ref, to.metadata.name)];
  const stage = step('stage', ref, {
    title: `Ask for a new volume for ${describeRef(refOf(to))}${snapshot ? `, from ${snapshot.metadata.name}` : ''}`,
    why: 'the old one is safe',
    precondition: snapshot && sameSnapshotGate(snapshot),
    action: { type: 'create', manifest: staged, generated: true },
    after: enablersOf(facts, staged, 'it must allow the new volume'),
    wayOut: NOTHING_MOVED,
  });
  const { check, beside, stopped } = fillingOf(facts, transfer, { ...copier, isUsed: spare.isUsed });
  const marks = check && { [FILLED_FROM]: fillMarkOf(transfer) };
  const wayOut = `${NOTHING_MOVED}\nThe storage class must give each PVC a folder of its own, named after the PVC or its volume.`;
  return {
    ...combine(refusal, { findings: spare.findings }),
    staged,
    volume,
    copier,
    stage: inOrder([spare.procedure, stage]),
    prepare: inOrder([check, { do: 'retain', volume, gate: ownVolumeGate(volume), wayOut, marks }, beside]),
    fill: stopped,
    undo: inOrder([{ do: 'unretain', verb: 'undo-retain', volume, ifHeld: true }, discard(facts, 'undo-stage', ref)]),
  };
}

/** The Jobs that look into a new volume, that fill it beside the running server, and that finish it in the stop. */
interface Filling {
  check?: SingleStep;
  beside?: SingleStep;
  stopped?: SingleStep;
}

function fillingOf(facts: Facts, transfer: Transfer, copier: Copier): Filling {
  const { source, snapshot } = transfer;
  if (snapshot && isKind(snapshot, Kinds.Snapshot)) return {};
  if (snapshot) {
    // Nothing runs on a restore point's copy, which may be on another node than the server.
    const fromCopy = { ...transfer, source: { ref: refOf(snapshot), claim: snapshot, isClaimed: true } };
    const copy = (phase: CopyPhase): SingleStep => copyStep(facts, fromCopy, { ...copier, beside: undefined }, phase);
    return { check: copy('check'), beside: copy('copy') };
  }
  const copy = (phase: CopyPhase): SingleStep => copyStep(facts, transfer, copier, phase);
  const precopies = copier.beside && isShareable(source.claim);
  return { check: copy('check'), beside: precopies ? copy('precopy') : undefined, stopped: copy('copy') };
}

function copyStep(facts: Facts, transfer: Transfer, copier: Copier, phase: CopyPhase): SingleStep {
  const { name } = transfer.source.claim.metadata;
  const { title, why, wants } = {
    check: {
      title: `Check that ${name} can be copied to it`,
      why: 'its PVC must exist',
      wants: 'both volumes reach one node, and the data fits',
    },
    precopy: {
      title: `Copy ${name} while it is in use, to shorten the stop`,
      why: 'it fits',
      wants: 'a first copy is done',
    },
    copy: {
      title: `Copy ${name}, and compare the copy`,
      why: 'nothing may be writing',
      wants: 'every file is the same, with its owner, mode and links',
    },
  }[phase];
  const [job, watch] = [jobRefOf(copier.staged), watchOf(transfer, copier)];
  const hasRun: Check = { type: 'all', checks: [{ type: 'ran' }, { type: 'pulled' }] };
  const manifest = jobFor(facts, transfer, copier, phase);
  return step(phase, job, {
    title,
    why,
    guard: intactSources([transfer]),
    wayOut: NOTHING_MOVED,
    action: { ...REQUIRED_PROBE, manifest, staysOnFailure: phase === 'check' || undefined },
    gate: gateOn(job, hasRun, wants, phase === 'check' ? { ...watch, graceSeconds: undefined } : watch),
  });
}

export function watchOf({ subject, source }: Transfer, { staged }: Copier): Partial<Gate> {
  const timeoutSeconds = subject.annotations?.timeoutSeconds;
  const graceSeconds = timeoutSeconds ? undefined : Math.ceil(bytesOf(source.claim) / BYTES_PER_SECOND);
  return { queries: { pods: podsOfJobOn(staged) }, essential: true, timeoutSeconds, graceSeconds };
}

/** A backup schedule may give a snapshot's name to one of another day. */
function sameSnapshotGate(snapshot: KubeObject): Gate {
  const isSame: Check = { type: 'cel', failed: `metadata.uid != '${snapshot.metadata.uid}'` };
  const isReady: Check = { type: isKind(snapshot, Kinds.Snapshot) ? 'snapshot' : 'bound' };
  const check: Check = { type: 'all', checks: [isSame, isReady] };
  return gateOn(refOf(snapshot), check, 'the snapshot that the plan showed, ready to use', { essential: true });
}

function stagedClaimFor(
  { target }: Facts,
  { to, wanted, snapshot }: Transfer,
  { name, namespace }: ObjectRef,
  volumeName?: string,
): Claim {
  const dataSource =
    snapshot && isKind(snapshot, Kinds.Snapshot)
      ? { apiGroup: groupOf(snapshot.apiVersion), kind: snapshot.kind, name: snapshot.metadata.name }
      : undefined;
  // A driver may read a claim's annotations when it provisions the volume.
  const annotations = wanted?.metadata?.annotations;
  const spec = { ...to.spec, volumeName, dataSource, dataSourceRef: undefined };
  return { ...Kinds.Claim, metadata: { name, namespace, labels: { [STAGED_BY]: target.owner }, annotations }, spec };
}
