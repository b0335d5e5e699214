import type { Problem } from '../base/problem.js';
import type { ApplyEvent, StepLabel } from '../plan/events.js';

/** How the library tells and asks. It never prints by itself. */
export interface Host {
  /** Something worth saying that is no part of a plan, such as uncommitted edits. */
  warn?(problem: Problem): void;
  /** Progress of an apply. */
  tell?(event: ApplyEvent): void;
  /** If given, is asked before the first write of each stage. */
  confirmStage?(stage: { target: string; number: number; steps: StepLabel[] }): Promise<boolean>;
}

export interface CommonOptions {
  /** A folder inside the repository, or its URL. Default: `cwd`. */
  repo?: string;
  /** What relative paths start from. Default: `repo` if given, else the process's. */
  cwd?: string;
  kubeconfig?: string;
  /** Overrides the target's context. */
  context?: string;
  /** The most requests in flight. Default: 16. */
  concurrency?: number;
  env?: NodeJS.ProcessEnv;
  host?: Host;
}

/** Either `files` with `name`, or a config. */
export interface SourceOptions extends CommonOptions {
  files?: string[];
  name?: string;
  namespace?: string;
  /** Default: `gateplan.yaml`, in `cwd` or at the root of the repository. */
  config?: string;
  /** Default: all of the config's. */
  targets?: string[];
  /** Default: `HEAD`. */
  ref?: string;
  worktree?: boolean;
}

export interface PlanOptions extends SourceOptions {
  /** Each is `RISK`, `RISK:Kind/name` or `RISK:namespace/Kind/name`. */
  allow?: string[];
  /** Plan only these objects, each `Kind/name` or `namespace/Kind/name`, and prune nothing. */
  only?: string[];
  /** Dry-run every object, also those that have not changed since they were last applied. */
  refresh?: boolean;
  /** Compare with this commit, and not with a cluster. Such a plan cannot be applied. */
  base?: string;
}

export interface ApplyOptions extends CommonOptions {
  /** False skips readiness, but no gate that protects data or that a later write needs. */
  wait?: boolean;
  /** For each gate. Default: 600. */
  timeoutSeconds?: number;
  /** How long to wait for another apply to end. Default: 0. */
  lockTimeoutSeconds?: number;
  /** May push to a `deployBranch`, unless `GATEPLAN_GIT_TOKEN` is set. */
  gitToken?: string;
  /** Stops the apply cleanly, and frees the lock. */
  signal?: AbortSignal;
}
