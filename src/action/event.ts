// What started the workflow, and what that calls for.
import { readFileSync } from 'node:fs';
import { ExitCode, GateplanError, type Problem } from '../base/problem.js';
import type { Inputs, Mode } from './inputs.js';

export interface PullRequest {
  number: number;
  state?: 'open' | 'closed';
  merged_at?: string | null;
  /** Absent from API version 2026-03-10 on. */
  merge_commit_sha?: string | null;
  /** `repo` is null once a fork has been deleted. */
  head: { sha: string; repo?: { full_name: string } | null };
  base: { sha: string; ref: string };
}

interface Payload {
  action?: string;
  deleted?: boolean;
  pull_request?: PullRequest;
  issue?: { number: number; pull_request?: object };
  merge_group?: { base_sha: string };
  workflow_run?: { head_repository?: { full_name: string } | null };
  head_commit?: { message: string } | null;
  repository?: { default_branch?: string };
}

export interface WorkflowEvent {
  name: string;
  repository: string;
  commit?: string;
  /** Absent for a tag or a test merge. */
  branch?: string;
  workflow?: string;
  runUrl?: string;
  payload: Payload;
}

export function readEvent(env: NodeJS.ProcessEnv): WorkflowEvent {
  const { GITHUB_EVENT_NAME: name, GITHUB_REPOSITORY: repository, GITHUB_RUN_ID: run } = env;
  if (!name || !repository) {
    throw new GateplanError({
      code: 'not-a-workflow',
      message: '"gateplan github" runs in a GitHub workflow, and GITHUB_EVENT_NAME or GITHUB_REPOSITORY is not set.',
      next: 'Elsewhere, use "gateplan plan" and "gateplan apply".',
    });
  }
  return {
    name,
    repository,
    commit: env.GITHUB_SHA,
    branch: env.GITHUB_REF?.match(/^refs\/heads\/(.+)/)?.[1],
    workflow: env.GITHUB_WORKFLOW_REF?.match(/\/workflows\/([^/]+?)@/)?.[1],
    runUrl: run && `${env.GITHUB_SERVER_URL || 'https://github.com'}/${repository}/actions/runs/${run}`,
    payload: env.GITHUB_EVENT_PATH ? readPayload(env.GITHUB_EVENT_PATH) : {},
  };
}

function readPayload(file: string): Payload {
  try {
    return JSON.parse(readFileSync(file, 'utf8')) ?? {};
  } catch {
    const message = `The event in GITHUB_EVENT_PATH, ${file}, cannot be read as JSON.`;
    throw new GateplanError({ code: 'not-a-workflow', message, next: 'Leave that variable as the runner sets it.' });
  }
}

/** Undefined if there is nothing to do. */
export function modeFor({ name, branch, payload }: WorkflowEvent, { mode, digests }: Inputs): Mode | undefined {
  if (payload.deleted) return undefined;
  if (mode) return mode;
  if (name === 'schedule') return 'drift';
  // A workflow that runs on every push must not deploy a feature branch.
  const isDefault = (ref: string | undefined): boolean =>
    ref !== undefined && ref === (payload.repository?.default_branch ?? ref);
  if (name === 'workflow_dispatch') {
    if (digests.length > 0 && !isDefault(branch)) throw notTheDefaultBranch(branch, payload);
    return digests.length > 0 ? 'apply' : 'plan';
  }
  if (name === 'push') return isDefault(branch) ? 'apply' : 'plan';
  const pull = payload.pull_request;
  if (pull && payload.action === 'closed') return pull.merged_at && isDefault(pull.base.ref) ? 'apply' : undefined;
  return 'plan';
}

function notTheDefaultBranch(ref: string | undefined, { repository }: Payload): GateplanError {
  const problem: Problem = {
    code: 'not-approved',
    message: `A dispatch applies only ${repository?.default_branch ?? 'the default branch'}, and this one is of ${ref ?? 'a tag'}. Nothing was written.`,
    next: 'Merge it first, and dispatch the default branch. To deploy from another, set "mode: apply" in the workflow.',
  };
  return new GateplanError(problem, ExitCode.stale);
}
