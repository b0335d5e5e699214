// What every mode of the Action works with.
import { mkdtempSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import type { GateplanError, Problem } from '../base/problem.js';
import { blocks, hasWork, isBlocked, type Plan } from '../plan/model.js';
import { serializePlan } from '../plan/plan-file.js';
import { gravestFirst } from '../report/findings.js';
import { formatPlan } from '../report/format-plan.js';
import { formatProblems } from '../report/text/problems.js';
import type { ApplyOptions, PlanOptions } from '../workspace/options.js';
import type { Comments } from './comments.js';
import type { WorkflowEvent } from './event.js';
import { type GitHubApi, GitHubError } from './github-api.js';
import type { Inputs } from './inputs.js';
import type { Runner } from './runner.js';

export interface WorkflowJob {
  inputs: Inputs;
  event: WorkflowEvent;
  options: PlanOptions & ApplyOptions & { repo: string };
  temp: string;
  runner: Runner;
  api: GitHubApi;
  comments: Comments;
  failureOf(error: unknown): GateplanError;
}

/** Puts a plan in the log, the annotations and the outputs. */
export function announce({ runner, temp, inputs }: WorkflowJob, plan: Plan): void {
  runner.print(formatPlan(plan));
  for (const finding of gravestFirst(plan.targets.flatMap(({ findings }) => findings.filter(({ quiet }) => !quiet))))
    runner.annotate(blocks(finding) ? 'error' : finding.severity === 'note' ? 'notice' : 'warning', finding);

  const folder = mkdtempSync(join(temp, 'gateplan-plan-'));
  const [file, page] = [join(folder, 'plan.json'), join(folder, 'plan.html')];
  writeFileSync(file, serializePlan(plan));
  writeFileSync(page, formatPlan(plan, { format: 'html' }));
  const sawCluster = plan.targets.every(({ basis }) => basis === 'cluster');
  runner.setOutputs({
    digest: plan.targets.map(({ digest }) => digest).join(' '),
    changes: hasWork(plan) ? 'true' : sawCluster ? 'false' : 'unknown',
    blocked: String(isBlocked(plan)),
    'plan-file': file,
    'page-file': page,
    // An artifact's name must be unique within its run.
    artifact: inputs.artifact && hasWork(plan) ? basename(folder) : '',
  });
}

export function reportErrors(runner: Runner, problems: Problem[]): void {
  runner.print(formatProblems(problems));
  for (const problem of problems) runner.annotate('error', problem);
}

/** For `catch`. The exit code is about the plan, so trouble with the comment is only a warning. */
export function warnOfGitHub({ runner }: WorkflowJob, consequence: string): (error: unknown) => undefined {
  return (error) => {
    if (!(error instanceof GitHubError)) throw error;
    for (const problem of error.problems)
      runner.annotate('warning', { ...problem, message: `${consequence} ${problem.message}` });
  };
}
