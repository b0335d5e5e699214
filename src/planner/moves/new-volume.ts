// A new volume for a claim. A temporary claim brings it into being, and it is filled from the old one or from a snapshot.

import { type Claim, Kinds, type Workload } from '../../kube/kinds.js';
import { STAGED_BY } from '../../kube/marks.js';
import { describeRef, groupOf, type KubeObject, type ObjectRef, refOf } from '../../kube/object.js';
import { imagesOf } from '../../kube/pods.js';
import type { Check, Gate } from '../../plan/model.js';
import type { Verb } from '../../plan/verbs.js';
import type { Facts } from '../facts/facts.js';
import type { Transfer } from '../facts/move.js';
import { enablersOf } from '../objects/growth.js';
import { allOf, gateOn } from '../procedure/gate-parts.js';
import type { Remarks } from '../procedure/object-plan.js';
import { inOrder, type Procedure, type SingleStep, step } from '../procedure/procedure.js';
import { newVolumeOf, ownVolumeGate, type Volume } from '../procedure/volumes.js';
import { bindingJobFor, bytesOf, copierFor, isShareable, jobFor } from './copier.js';
import { intactSources } from './sources.js';
import { discard, jobRefOf, podsOfJobOn, stagedRefFor } from './staged.js';

export interface NewVolume extends Remarks {
  staged: Claim;
  volume: Volume;
  /** Beside the running server. */
  prepare?: Procedure;
  /** While it is stopped. */
  fill?: (guard: (exceptJob: string) => Gate) => Procedure;
  undo?: Procedure;
}

/** A slow disk's. Each is allowed that long, on top of the timeout. */
const BYTES_PER_SECOND = 20 * 2 ** 20;
const REQUIRED_PROBE = { type: 'create', generated: true, probe: true, required: true } as const;
const NOTHING_MOVED =
  'No data has moved, and the old volumes are as they were. Remove the cause, or revert the commit, and apply again.';

export async function planNewVolume(facts: Facts, transfer: Transfer, user: Workload | undefined): Promise<NewVolume> {
  const { source, to, snapshot, subject } = transfer;
  const [ref, old] = [await stagedRefFor(facts, source), source.claim.metadata.name];
  const { copier, ...refusal } = await copierFor(facts, transfer, ref, user);
  const staged = stagedClaimFor(facts, transfer, ref);
  const intact = intactSources([transfer]);
  const volume = newVolumeOf(ref, to.metadata.name);
  const timeoutSeconds = subject.annotations?.timeoutSeconds;
  const lengthy = {
    timeoutSeconds,
    graceSeconds: timeoutSeconds ? undefined : Math.ceil(bytesOf(source.claim) / BYTES_PER_SECOND),
  };
  const run = (verb: Verb, title: string, manifest: KubeObject, more: Partial<SingleStep>): SingleStep =>
    step(verb, jobRefOf(ref), {
      title,
      guard: intact,
      action: { ...REQUIRED_PROBE, manifest, staysOnFailure: verb === 'check' || undefined },
      wayOut: NOTHING_MOVED,
      ...more,
    });
  const queries = { pods: podsOfJobOn(ref) };
  const hasRun: Check = { type: 'all', checks: [{ type: 'ran' }, { type: 'pulled' }] };
  const complete = (wants: string, patience: Partial<Gate>): Gate =>
    gateOn(jobRefOf(ref), hasRun, wants, { queries, essential: true, ...patience });

  const stage = step('stage', ref, {
    title: `Ask for a new volume for ${describeRef(refOf(to))}${snapshot ? `, from ${snapshot.metadata.name}` : ''}`,
    why: 'the old one is safe',
    precondition: snapshot && sameSnapshotGate(snapshot),
    action: { type: 'create', manifest: staged, generated: true },
    after: enablersOf(facts, staged, 'it must allow the new volume'),
    wayOut: NOTHING_MOVED,
  });
  const first = snapshot
    ? run(
        'bind',
        `Have the new volume for ${old} provisioned`,
        bindingJobFor(transfer, copier, (user && imagesOf(user)[0]) ?? ''),
        {
          gate: gateOn(ref, { type: 'bound' }, 'the volume exists, where the pod can reach it', {
            queries,
            essential: true,
            ...lengthy,
          }),
        },
      )
    : run('check', `Check that ${old} can be copied to it`, jobFor(facts, transfer, copier, 'check'), {
        gate: complete('both volumes reach one node, and the data fits', { timeoutSeconds }),
      });
  const precopy =
    !snapshot &&
    copier.beside &&
    isShareable(source.claim) &&
    run('precopy', `Copy ${old} while it is in use, to shorten the stop`, jobFor(facts, transfer, copier, 'precopy'), {
      why: 'it fits',
      gate: complete('a first copy is done', lengthy),
    });
  const ownVolume: Procedure = {
    do: 'retain',
    volume,
    gate: ownVolumeGate(volume),
    wayOut: `${NOTHING_MOVED}\nThe storage class must give each PVC a folder of its own, named after the PVC or its volume.`,
  };
  const fill: NewVolume['fill'] = (guard) =>
    run('copy', `Copy ${old}, and compare the copy`, jobFor(facts, transfer, copier, 'copy'), {
      why: 'nothing may be writing',
      guard: allOf([guard(jobRefOf(ref).name), intact]),
      gate: complete('every file is the same, with its owner, mode and links', lengthy),
    });
  return {
    ...refusal,
    staged,
    volume,
    prepare: inOrder([stage, { ...first, why: 'its PVC must exist' }, ownVolume, precopy]),
    fill: snapshot ? undefined : fill,
    undo: inOrder([{ do: 'unretain', verb: 'undo-retain', volume, ifHeld: true }, discard(facts, 'undo-stage', ref)]),
  };
}

/** A rotation may give the name to a snapshot of another day. */
function sameSnapshotGate(snapshot: KubeObject): Gate {
  const check: Check = {
    type: 'all',
    checks: [{ type: 'cel', failed: `metadata.uid != '${snapshot.metadata.uid}'` }, { type: 'snapshot' }],
  };
  return gateOn(refOf(snapshot), check, 'the snapshot that the plan showed, ready to use', { essential: true });
}

function stagedClaimFor({ target }: Facts, { to, wanted, snapshot }: Transfer, { name, namespace }: ObjectRef): Claim {
  const dataSource = snapshot && {
    apiGroup: groupOf(snapshot.apiVersion),
    kind: snapshot.kind,
    name: snapshot.metadata.name,
  };
  // A driver may read a claim's annotations when it provisions the volume.
  const annotations = wanted?.metadata?.annotations;
  const spec = { ...to.spec, dataSource, dataSourceRef: undefined };
  return { ...Kinds.Claim, metadata: { name, namespace, labels: { [STAGED_BY]: target.owner }, annotations }, spec };
}
