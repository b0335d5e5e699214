// The GitHub Action: from the environment to one mode, with failures reported in one place.
import { tmpdir } from 'node:os';
import { resolve } from 'node:path';
import { ExitCode, isNotice, type Problem } from '../base/problem.js';
import type { ApplyEvent } from '../plan/events.js';
import { errorBlocks } from '../report/comment/outcome.js';
import { Comments } from './comments.js';
import { deploy } from './deploy.js';
import { reportDrift } from './drift.js';
import { modeFor, readEvent } from './event.js';
import { refuseClusterToFork, refusePrivilegedFork } from './forks.js';
import { GitHubApi } from './github-api.js';
import { readInputs } from './inputs.js';
import { reportErrors, type WorkflowJob } from './job.js';
import { kubeconfigPath } from './kubeconfig.js';
import { propose } from './propose.js';
import { useOf } from './review.js';
import { Runner } from './runner.js';

/** What the command line lends to the Action. */
export interface ActionEnvironment extends Pick<WorkflowJob, 'failureOf'> {
  env: NodeJS.ProcessEnv;
  stdout: NodeJS.WritableStream;
  signal: AbortSignal;
  tell(event: ApplyEvent): void;
}

const MODES = { plan: propose, apply: deploy, drift: reportDrift };

export async function runAction(environment: ActionEnvironment): Promise<ExitCode> {
  const runner = new Runner(environment.env, environment.stdout);
  try {
    const job = openJob(environment, runner);
    await refusePrivilegedFork(job.event, job.options.repo, job.api);
    const mode = modeFor(job.event, job.inputs);
    refuseClusterToFork(job.event, job.inputs, mode);
    if (mode) return await MODES[mode](job);
    runner.annotate('notice', { code: 'nothing-to-do', message: 'This event leaves nothing to plan or apply.' });
    return ExitCode.ok;
  } catch (error) {
    const { problems, exitCode } = environment.failureOf(error);
    reportErrors(runner, problems);
    runner.summarize(errorBlocks('gateplan could not run', problems));
    return exitCode;
  }
}

function openJob({ env, signal, tell, failureOf }: ActionEnvironment, runner: Runner): WorkflowJob {
  const event = readEvent(env);
  const inputs = readInputs(env);
  // Renderers and credential plugins inherit the environment.
  delete env.INPUT_TOKEN;
  delete env.INPUT_KUBECONFIG;

  const [workspace, temp] = [resolve(env.GITHUB_WORKSPACE || '.'), env.RUNNER_TEMP || tmpdir()];
  const mask = (secret: string): void => runner.mask(secret);
  const warn = (problem: Problem): void => runner.annotate(isNotice(problem) ? 'notice' : 'warning', problem);
  const api = new GitHubApi(
    env.GITHUB_API_URL || 'https://api.github.com',
    inputs.token,
    (problem) => runner.annotate('notice', problem),
    env,
  );
  const options = {
    ...inputs.source,
    repo: workspace,
    kubeconfig: inputs.kubeconfig && kubeconfigPath(inputs.kubeconfig, { workspace, temp, mask }),
    timeoutSeconds: inputs.timeoutSeconds,
    lockTimeoutSeconds: inputs.lockTimeoutSeconds,
    gitToken: inputs.token,
    env,
    signal,
    host: { warn, tell },
  };
  const comments = new Comments(api, event.repository, useOf(inputs), warn);
  return { inputs, event, options, temp, runner, api, comments, failureOf };
}
