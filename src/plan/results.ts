import type { ExitCode, Problem } from '../base/problem.js';
import type { ObjectRef } from '../kube/object.js';
import type { Evidence, StepLabel, TargetResult } from './events.js';
import type { Run } from './target-state.js';

export interface ApplyResult {
  exitCode: ExitCode;
  targets: TargetResult[];
}

export interface StepProgress extends StepLabel {
  state: 'pending' | 'done' | 'stale';
}

export interface TargetVerification {
  target: string;
  digest: string;
  state: 'applicable' | 'partly-done' | 'done' | 'blocked' | 'stale';
  steps: StepProgress[];
  problems: Problem[];
}

export interface Verification {
  exitCode: ExitCode;
  targets: TargetVerification[];
}

export interface Unlocked {
  target: string;
  /** Absent if nobody held the lock. */
  holder?: string;
  /** Holds outlive the lock. */
  holds: string[];
}

export interface TargetHistory {
  target: string;
  namespace: string;
  /** Latest first. */
  runs: (Omit<Run, 'outcome'> & { outcome: Run['outcome'] | 'killed' })[];
}

export interface TargetStatus {
  target: string;
  healthy: boolean;
  objects: number;
  /** It was named with no sources, so its objects are those of its inventory, and drift was not looked for. */
  withoutGit?: boolean;
  problems: (Problem & { evidence?: Evidence[] })[];
  /** Worth knowing, but no fault in what git describes. */
  remarks: Problem[];
  lock?: { holder: string; since: string };
}

export interface Status {
  exitCode: ExitCode;
  commit?: string;
  targets: TargetStatus[];
}

export function needsNewPlan(targets: TargetResult[]): boolean {
  return targets.some(({ steps }) => steps.some((step) => step.needsNewPlan));
}

/** A restore point, or a volume that a move has kept. */
export interface KeptData {
  name: string;
  /** `unfinished`: a restore point of which a part is missing, or is not ready. */
  is: 'restore-point' | 'unfinished' | 'kept-volume';
  /** The workload that has gone on with the data, or else what had it last. */
  of: string;
  takenAt: string;
  /** Its VolumeSnapshots, PVCs or PersistentVolume, and the size of each that has one. */
  objects: ObjectRef[];
  sizes: string[];
  version?: string;
  /** A Job that had started on the data, and had not succeeded. */
  unfinishedJob?: string;
  /** The commit that had been applied by then. */
  commit?: string;
}

export interface TargetSnapshots {
  target: string;
  namespace: string;
  /** Newest first. */
  kept: KeptData[];
  /** Why no kept volume can be listed. */
  unreadVolumes?: string;
}
