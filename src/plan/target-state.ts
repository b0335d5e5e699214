// What a target remembers between runs. `state/` keeps it in the cluster.

import { isKind, Kinds } from '../kube/kinds.js';
import type { KubeObject, ObjectRef } from '../kube/object.js';
import type { InventoryItem, Receipt, SnapshotCommand, StepFailure } from './model.js';

/** A workload that a sequence has begun to stop or to recreate, or a claim or a volume that it has begun to move. */
export interface Hold {
  /** As it was before the sequence first touched it, with the replica count to go back to. */
  original: KubeObject;
  /** As it was just before it was last stopped or orphaned: what to recreate, if it is missing. */
  object: KubeObject;
  /** Keys of the Jobs that run while it is held. */
  jobs: string[];
  /** For a workload that is stopped: the names of its claims that had data. */
  claims?: string[];
  /** For a claim: the claim that takes its place, perhaps under the same name. */
  movesTo?: ObjectRef;
  since: string;
}

/** One apply. */
export interface Run {
  id: string;
  digest: string;
  commit?: string;
  by: string;
  startedAt: string;
  endedAt?: string;
  /** A run that was killed stays `running`. */
  outcome: 'running' | 'succeeded' | 'failed' | 'interrupted';
  changes: number;
  /** The run applied only these objects of its commit. */
  only?: string[];
  command?: Pick<SnapshotCommand, 'verb' | 'name'>;
  failures?: StepFailure[];
}

/** The progress of the latest run, for the steps whose progress the cluster cannot show. */
export interface Journal {
  begun: string[];
  done: string[];
}

/** Maps are keyed by `keyOf`. */
export interface TargetState {
  inventory: Map<string, InventoryItem>;
  receipts: Map<string, Receipt>;
  holds: Map<string, Hold>;
  journal: Journal;
  /** Latest first. */
  history: Run[];
  /** Hashes of the findings that need no action, and have been said. */
  said?: string[];
  /** The consent and the annotations that a finished apply has used up. Absent in the state of releases before 0.3. */
  spent?: Record<string, string>;
}

export function emptyState(): TargetState {
  return { inventory: new Map(), receipts: new Map(), holds: new Map(), journal: { begun: [], done: [] }, history: [] };
}

/** The latest run that was to change what the target runs. Taking or discarding a restore point is none. */
export function lastDeployOf({ history }: Pick<TargetState, 'history'>): Run | undefined {
  return history.find(({ command }) => !command || command.verb === 'restore');
}

/** The run that has left work unfinished, if one has. */
export function unfinishedRunOf({ history }: TargetState): Run | undefined {
  return [history[0], lastDeployOf({ history })].find((run) => run && run.outcome !== 'succeeded');
}

/** An apply was cut short while it moved PVCs. */
export function isMovingClaims({ holds }: TargetState): boolean {
  return [...holds.values()].some(({ object }) => isKind(object, Kinds.Claim));
}
