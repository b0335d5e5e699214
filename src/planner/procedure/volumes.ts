// The words for moving a volume from one claim to another. steps/volumes.ts has their steps and their holds.

import { volumeRefOf } from '../../kube/claims.js';
import { type Claim, Kinds } from '../../kube/kinds.js';
import type { ObjectRef } from '../../kube/object.js';
import { type Gate, placeholderFor, type Query, type ReceiptEntry, type Step } from '../../plan/model.js';
import type { Verb } from '../../plan/verbs.js';
import { gateOn } from './gate-parts.js';
import type { Placement, Prerequisite } from './placement.js';

export interface Volume {
  ref: ObjectRef;
  /** For titles. */
  name: string;
  /** For a volume that is yet to be provisioned: the claim that asks for it. */
  volumeOf?: ObjectRef;
}

export type VolumeProcedure = Placement & (Retain | Present | Rebind | Settle | Unretain | Dispose | Spare);

/** Sets the volume to Retain, so that it outlives its claim. */
interface Retain extends Pick<Step, 'gate' | 'wayOut'> {
  do: 'retain';
  volume: Volume;
  /** Annotations for the volume. */
  marks?: Record<string, string>;
}

/** A volume that is being deleted goes with its claim, so it cannot be given to another. */
interface Present {
  do: 'present';
  volume: Volume;
}

/** Gives a retained volume to a new claim. */
export interface Rebind {
  do: 'rebind';
  volume: Volume;
  to: Claim;
  /** The claim that goes first. Absent where a kill has left the volume with none. `heldAs`: its name before any move. */
  from?: { claim: ObjectRef; uid?: string; volume: Volume; heldAs: ObjectRef; guard: Gate };
  /** What must allow the new claim. */
  enablers?: Prerequisite[];
}

/** Records that the data has arrived. `claims`: the keys that it had. `undone`, `owed`: the Jobs that a restore takes back. */
interface Settle {
  do: 'settle';
  arrivals: [Claim, ...Claim[]];
  claims: string[];
  undone: string[];
  owed: ReceiptEntry[];
}

/** Gives a bound volume its reclaim policy back. */
export interface Unretain extends Pick<Step, 'ifHeld' | 'postponedUnless'> {
  do: 'unretain';
  verb: Verb;
  volume: Volume;
}

/** Labels a volume that has lost its claim as kept, or gives up one that was never used. */
export interface Dispose {
  do: 'dispose';
  verb: 'keep' | 'keep-earlier' | 'give-up';
  volume: Volume;
  owner: string;
  /** What its claim had recorded of the data, which stays on a kept volume. */
  record?: Record<string, string>;
}

/** Discarding a volume destroys whatever is in its folder. So one that may have another's data stays, and is not called kept. */
export interface Spare {
  do: 'spare';
  verb: Verb;
  volume: Volume;
  owner: string;
  /** The pods of the Job that has looked into the volume. */
  pods?: Query;
  /** The volume may have the only copy of this claim, and stays whatever is in it. */
  onlyCopyOf?: string;
}

export const IS_BOUND = "status.phase == 'Bound'";

export const FINISH_MOVE =
  "The PVC's data is safe, on a volume that is set to Retain. Remove the cause and apply again, which finishes the move.";

export function volumeBoundTo(claim: Claim): Volume {
  const volume = volumeNamed(volumeRefOf(claim).name);
  // With no cluster, a volume has no name.
  return volume.ref.name ? volume : { ...volume, name: `the volume of ${claim.metadata.name}` };
}

export function volumeNamed(name: string): Volume {
  return { ref: { ...Kinds.Volume, name }, name: `the volume ${name}` };
}

export function newVolumeOf(staged: ObjectRef, claim: string): Volume {
  return {
    ref: { ...Kinds.Volume, name: placeholderFor(staged) },
    name: `the new volume of ${claim}`,
    volumeOf: staged,
  };
}

export function retained(...volumes: Volume[]): Gate {
  return {
    wants: volumes.length === 1 ? 'the volume is set to Retain' : 'every old volume is set to Retain',
    queries: { self: { ...Kinds.Volume, names: volumes.map(({ ref }) => ref.name) } },
    check: { type: 'cel', ready: "spec.persistentVolumeReclaimPolicy == 'Retain'" },
    essential: true,
  };
}

export function claimGoneGate(claim: ObjectRef, uid?: string): Gate {
  return gateOn(claim, { type: 'gone', uid }, 'the PVC is gone', { essential: true });
}

/** `pods`: those of the Job that has looked into the volume. */
export function ownVolumeGate({ ref }: Volume, pods?: Query): Gate {
  const more = { queries: { volumes: Kinds.Volume, ...(pods && { pods }) }, essential: true };
  return gateOn(ref, { type: 'own-volume' }, 'the volume has a folder or disk of its own', more);
}
