import type { KubeObject, ObjectRef } from '../kube/object.js';

/** What each of a gate's queries found. A query that could not be answered is never here: its gate is not judged. */
export type Observed = Record<string, KubeObject[]>;

/** An object whose events, and for a pod whose log, may explain a closed gate. */
export interface Suspect {
  object: ObjectRef;
  uid?: string;
  cluster?: string;
  container?: string;
  /** The log that matters is that of the container's previous run. */
  previous?: boolean;
}

export interface OldPod {
  ordinal: number;
  uid: string;
}

/** What a `turn` check has decided. */
export interface Turn {
  /** Absent if the step has no member to work on. */
  chosen?: OldPod & { name: string };
  /** Every member that is yet to be replaced. */
  old: OldPod[];
}

export interface Verdict {
  /** `failed` only for what cannot heal by waiting. */
  state: 'open' | 'waiting' | 'failed';
  /** One line, such as `2/3 ready, waiting for db-1: CrashLoopBackOff`. */
  sees: string;
  /** What code may act on. `sees` is for people only. */
  code?: string;
  suspects?: Suspect[];
  turn?: Turn;
  /** The verdict may change by time alone, once the gate has been watched for this many seconds. */
  recheckAtSeconds?: number;
  /** It is stalled: seeing just this for so many seconds on end is a failure. */
  failsAfterSeconds?: number;
  /** What to say in place of `sees` until then, since a healthy object passes through this state too. */
  meanwhile?: string;
}

export const open = (sees: string): Verdict => ({ state: 'open', sees });
export const waiting = (sees: string, suspects?: Suspect[]): Verdict => ({ state: 'waiting', sees, suspects });
export const failed = (sees: string, suspects?: Suspect[]): Verdict => ({ state: 'failed', sees, suspects });

/** Codes. Nothing is at work, so the time for a large volume does not count; and worse, it has met an obstacle. */
export const [IDLE, STUCK] = ['idle', 'stuck'];
