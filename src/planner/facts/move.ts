// A move gives claims another name or another volume. These are the words that its parts share.

import type { ClaimInGit } from '../../kube/claims.js';
import type { Claim, Workload } from '../../kube/kinds.js';
import { type KubeObject, keyOf, keyOfObject, type ObjectRef } from '../../kube/object.js';
import type { Gate } from '../../plan/model.js';
import type { Desired } from '../desired/desired.js';
import type { Subject } from '../procedure/object-plan.js';
import type { Prerequisite } from '../procedure/placement.js';
import type { Procedure } from '../procedure/procedure.js';

/** Some data, and where an unfinished move has left it. */
export interface MoveSource {
  /** The claim that had the data before any unfinished move. */
  ref: ObjectRef;
  /** The claim that has it now. If none does, the one that had it last. */
  claim: Claim;
  /** False between the delete of one claim and the creation of the next. */
  isClaimed: boolean;
  /** What the hold on `ref` has, if there is one. */
  held?: Claim;
  movesTo?: ObjectRef;
}

export interface Transfer {
  subject: Subject & Partial<Pick<Desired, 'annotations'>>;
  source: MoveSource;
  /** The claim that has the data in the end. It names no volume. */
  to: Claim;
  /** `none`: it is there already, and only the holds of an unfinished move are left. */
  by: 'none' | 'rebinding' | 'copy' | 'snapshot';
  /** What git says of that claim, and for a copy, what the old one cannot become. */
  wanted?: ClaimInGit;
  differences?: string[];
  /** For a restore, also where only its holds are left: the restore point, and its VolumeSnapshot or copy of this claim. */
  point?: string;
  snapshot?: KubeObject;
}

/** A StatefulSet or Deployment that uses a claim of the move, before it or afterwards. */
export interface User {
  key: string;
  ref: ObjectRef;
  /** As it is, or as its hold has it. */
  current?: Workload;
  inGit?: Desired;
}

/** Transfers that share a user, and so a stop. Each user's own procedure contains these parts, which compile once. */
export interface Move {
  id: string;
  title: string;
  transfers: Transfer[];
  users: User[];
  /** False where only the holds of an unfinished move are left. */
  stops: boolean;
  /** Other objects, which must let go of the claims first. */
  after: Prerequisite[];
  /** By the key of a StatefulSet: that it has gained no member, whose claims the move would miss. */
  members: ReadonlyMap<string, Gate>;
  /** A gate that nobody has deleted the claims which the data comes from. */
  intact?: Gate;
  /** Clears up after an unfinished move, so that each volume has a claim again. */
  recover?: Procedure;
  prepare?: Procedure;
  trial?: Procedure;
  /** Takes back what `prepare` did. */
  undo?: Procedure;
  /** The users would still find their data where it was, so they start again if `trial` fails. */
  mayResume: boolean;
  swap?: Procedure;
  /** Ends the holds on its claims and volumes. */
  settle?: Procedure;
  /** A revert finds renamed claims only by their holds, so those last until the new workload runs. */
  settlesLast: boolean;
  /** For a restore: the images that ran on the data of its snapshots, by workload. Empty where that is not known. */
  restoredImages: ReadonlyMap<string, string[]>;
}

export interface Moves {
  byUser: ReadonlyMap<string, Move>;
  /** By the key of the claim that has the data in the end. */
  byDestination: ReadonlyMap<string, Transfer>;
  /** By the key of a claim that goes: the claim that takes its place. */
  renamed: ReadonlyMap<string, ObjectRef>;
  /** The keys of all that an unfinished apply holds. The state after the moves has no claim or volume among those. */
  held: ReadonlySet<string>;
  /** The keys of the while-stopped Jobs whose work a restore takes back. */
  undone: ReadonlySet<string>;
}

export const NO_MOVES: Moves = {
  byUser: new Map(),
  byDestination: new Map(),
  renamed: new Map(),
  held: new Set(),
  undone: new Set(),
};

export function isRenamed({ source, to }: Transfer): boolean {
  return [keyOf(source.ref), keyOfObject(source.claim)].some((key) => key !== keyOfObject(to));
}

/** Whether the claim gets a new volume, and the old one is kept. */
export function isRefilled({ by }: Transfer): boolean {
  return by === 'copy' || by === 'snapshot';
}

/** Whether this plan creates the claim `to`. */
export function isRemade({ by, source }: Transfer): boolean {
  return by !== 'none' || !source.isClaimed;
}

/** The workload that a new one takes its claims from. */
export function predecessorOf({ byUser }: Moves, key: string): Workload | undefined {
  return byUser.get(key)?.users.find(({ inGit, current }) => current && !inGit)?.current;
}

/** The key of the plan that clears up after earlier moves. No object has it. */
export const MOVES = 'moves';
