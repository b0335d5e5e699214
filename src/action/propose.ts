// Mode `plan`: shows what a commit would do, on its pull request if it has one.

import { ExitCode, GateplanError } from '../base/problem.js';
import { kubeconfigContexts } from '../cluster/connect.js';
import { plan as makePlan } from '../commands/plan.js';
import { isBlocked, type Plan } from '../plan/model.js';
import type { Block } from '../report/comment/fit.js';
import { errorBlocks } from '../report/comment/outcome.js';
import { planBlocks, shortCommit } from '../report/comment/plan.js';
import { baseCommit, isCheckedOut } from './checkout.js';
import { planBody } from './comment-body.js';
import type { PullRequest } from './event.js';
import { isUntrustedFork } from './forks.js';
import { undefinedIfDenied } from './github-api.js';
import { announce, reportErrors, type WorkflowJob, warnOfGitHub } from './job.js';
import { type Review, reviewOf } from './review.js';

export async function propose(job: WorkflowJob): Promise<ExitCode> {
  const pull = job.event.payload.pull_request;
  const head = pull?.head.sha;
  let plan: Plan;
  try {
    plan = await planCheckout(job);
  } catch (error) {
    // The plan of an earlier push must not stay up as if it were this one's.
    const { problems, exitCode } = job.failureOf(error);
    const blocks = errorBlocks(`gateplan could not plan ${shortCommit(head ?? job.event.commit)}`, problems);
    reportErrors(job.runner, problems);
    job.runner.summarize(blocks);
    if (pull) await comment(job, pull, { head: pull.head.sha, state: 'failed', targets: [] }, blocks);
    return exitCode;
  }
  announce(job, plan);
  job.runner.summarize(planBlocks(plan, { head, everyDiff: true }));
  if (pull) await comment(job, pull, reviewOf(plan, pull.head.sha), planBlocks(plan, { head }));
  return isBlocked(plan) ? ExitCode.blocked : ExitCode.ok;
}

async function planCheckout({ event, inputs, options, runner }: WorkflowJob): Promise<Plan> {
  const { pull_request: pull, merge_group: queued } = event.payload;
  if (event.name === 'pull_request_target' && pull && !(await isCheckedOut(options.repo, pull.head.sha))) {
    throw new GateplanError({
      code: 'wrong-checkout',
      message: 'The checkout does not hold this pull request: under pull_request_target it is of the base branch.',
      next: 'Run the workflow on pull_request.',
    });
  }
  const base = pull?.base.sha ?? queued?.base_sha;
  if (!base) return makePlan(options);
  const isFork = isUntrustedFork(event, inputs);
  if (!isFork && (options.kubeconfig || (await kubeconfigContexts(options)).length > 0)) return makePlan(options);
  runner.annotate('warning', {
    code: 'no-cluster',
    message: `${isFork ? 'The pull request is from a fork' : 'There is no kubeconfig'}, so no live comparison was made: two commits were compared, and no cluster was seen.`,
    next: isFork
      ? 'If everyone who can open a pull request may read the cluster, set "trust-forks: true".'
      : 'Check the input kubeconfig. A fork gets no secrets, and Dependabot only its own.',
  });
  return makePlan({ ...options, base: await baseCommit(options.repo, { head: pull?.head.sha, base }) });
}

/** Jobs end in any order, and can be rerun after the merge. Only one for the head of an open pull request may write. */
async function comment(job: WorkflowJob, { number }: PullRequest, review: Review, blocks: Block[]): Promise<void> {
  const { api, comments, event, runner } = job;
  await comments
    .write(number, async ({ body }) => {
      const path = `/repos/${event.repository}/pulls/${number}`;
      const now = await api.request<PullRequest>('GET', path).catch(undefinedIfDenied);
      const isClosed = now?.state === 'closed' || body?.hasOutcome;
      if (!isClosed && (!now || now.head.sha === review.head))
        return planBody(comments.use, review, blocks, event.runUrl);
      const message = `The pull request ${isClosed ? 'is closed' : 'has a newer commit'}, so its comment was left as it is.`;
      runner.annotate('notice', { code: 'superseded', message });
      return undefined;
    })
    .catch(
      warnOfGitHub(
        job,
        'The plan could not be posted, so it is only in the job summary, and merging will not apply it.',
      ),
    );
}
