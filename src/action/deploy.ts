// Mode `apply`: plans again, and carries out only what was approved.
import { setTimeout as sleep } from 'node:timers/promises';
import { ExitCode, GateplanError } from '../base/problem.js';
import { planIn } from '../commands/plan.js';
import { sealed } from '../plan/digest.js';
import { isBlocked, type Plan } from '../plan/model.js';
import type { ApplyResult } from '../plan/results.js';
import { type Block, paragraph } from '../report/comment/fit.js';
import { errorBlocks, resultBlocks } from '../report/comment/outcome.js';
import { shortCommit } from '../report/comment/plan.js';
import { approvalCommand, type NotApproved, refusalBlocks } from '../report/comment/refusal.js';
import { formatApplyResult } from '../report/text/apply-result.js';
import { applyOrResume, unfinishedPlans } from '../workspace/unfinished.js';
import { inWorkspace, type Workspace } from '../workspace/workspace.js';
import { type Approval, approvalIn, decide } from './approval.js';
import { outcomeBody } from './comment-body.js';
import type { PullRequest } from './event.js';
import type { GitHubApi } from './github-api.js';
import { announce, reportErrors, type WorkflowJob, warnOfGitHub } from './job.js';

interface DeployOutcome {
  exitCode: ExitCode;
  blocks: Block[];
}

interface MergeCommit {
  repository: { pullRequest: { mergeCommit: { oid: string } | null } | null } | null;
}

const MERGE_COMMIT = `query ($owner: String!, $name: String!, $number: Int!) {
  repository(owner: $owner, name: $name) { pullRequest(number: $number) { mergeCommit { oid } } }
}`;
const LOOKUPS = 4;
const LOOKUP_PAUSE_MS = 2000;

export async function deploy(job: WorkflowJob): Promise<ExitCode> {
  const { inputs, event, runner, options } = job;
  const lookup = mergedPull(job);
  // A digest needs nothing from GitHub, so it works while GitHub's API does not.
  const pull = await (inputs.digests.length > 0
    ? lookup.catch(warnOfGitHub(job, 'No pull request will be told.'))
    : lookup);
  const { exitCode, blocks } = await inWorkspace(options, (workspace) => attempt(workspace, job, pull)).catch(
    (error): DeployOutcome => {
      const { problems, exitCode } = job.failureOf(error === options.signal?.reason ? cancelled() : error);
      reportErrors(runner, problems);
      return { exitCode, blocks: errorBlocks('gateplan could not apply this', problems) };
    },
  );
  const run = event.runUrl ? `, in [this run](${event.runUrl})` : '';
  const report = [...blocks, paragraph('verdict', `<sub>For commit ${shortCommit(event.commit)}${run}.</sub>`)];
  runner.summarize(report);
  if (pull) await tell(job, pull, report, exitCode === ExitCode.ok);
  return exitCode;
}

function cancelled(): GateplanError {
  const message = 'The job was cancelled before its apply began.';
  return new GateplanError({ code: 'cancelled', message, next: 'Rerun the job.' }, ExitCode.failed);
}

async function attempt(workspace: Workspace, job: WorkflowJob, pull: PullRequest | undefined): Promise<DeployOutcome> {
  const { options, runner } = job;
  const unfinished = await unfinishedPlans(workspace, options);
  const approval = await approvalFor(job, pull);
  const fresh = await planIn(workspace, options);
  const decision = decide(fresh, unfinished, approval);
  if (decision.type === 'refuse') return refuse(job, fresh, decision);

  const targets = fresh.targets.flatMap((target) => decision.resumed.get(target.name)?.targets ?? target);
  announce(job, sealed(fresh.source, targets, fresh.createdAt));
  const result = await applyOrResume(workspace, fresh, decision.resumed, options);
  runner.print(formatApplyResult(result));
  annotateFailures(job, result);
  return { exitCode: result.exitCode, blocks: resultBlocks(result) };
}

/** Off the default branch, GitHub also lists open pull requests, and any that merely contain the commit. */
async function mergedPull({ api, event }: WorkflowJob): Promise<PullRequest | undefined> {
  const { payload, commit, branch, repository } = event;
  if (payload.pull_request) return payload.pull_request.merged_at ? payload.pull_request : undefined;
  // GitHub may start the workflow before it has linked the commit to its pull request.
  const looksMerged = /^Merge pull request #\d+|\(#\d+\)$/m.test(payload.head_commit?.message ?? '');
  for (let tries = 1; ; tries++) {
    const pulls = await api.list<PullRequest>(`/repos/${repository}/commits/${commit}/pulls`);
    for (const pull of pulls.filter(({ merged_at, base }) => merged_at && base.ref === (branch ?? base.ref)))
      if ((pull.merge_commit_sha ?? (await mergeCommitOf(api, repository, pull))) === commit) return pull;
    if (!looksMerged || tries === LOOKUPS) return undefined;
    await sleep(LOOKUP_PAUSE_MS);
  }
}

async function mergeCommitOf(api: GitHubApi, fullName: string, { number }: PullRequest): Promise<string | undefined> {
  const [owner, name] = fullName.split('/');
  const { repository } = await api.query<MergeCommit>(MERGE_COMMIT, { owner, name, number });
  return repository?.pullRequest?.mergeCommit?.oid;
}

async function approvalFor({ inputs, event, comments }: WorkflowJob, pull: PullRequest | undefined): Promise<Approval> {
  if (inputs.digests.length > 0) return { by: 'dispatch', digests: inputs.digests };
  if (pull) return approvalIn(await comments.read(pull.number), pull.head.sha);
  if (event.name !== 'push') return { by: 'nobody', reason: 'This commit is not the merge of a pull request.' };
  const reason = 'This push came from no pull request, and the workflow does not set apply-unreviewed.';
  return inputs.applyUnreviewed ? { by: 'workflow' } : { by: 'nobody', reason };
}

function refuse(job: WorkflowJob, plan: Plan, refusal: NotApproved): DeployOutcome {
  const next = isBlocked(plan)
    ? 'The findings say the ways on.'
    : `Rerunning the job does not approve it. To approve the plan above, dispatch the workflow:\n${approvalCommand(plan, job.event)}`;
  announce(job, plan);
  reportErrors(job.runner, [{ code: 'not-approved', message: `${refusal.reason} Nothing was written.`, next }]);
  return {
    exitCode: isBlocked(plan) ? ExitCode.blocked : ExitCode.stale,
    blocks: refusalBlocks(plan, refusal, job.event),
  };
}

function annotateFailures({ runner }: WorkflowJob, { targets }: ApplyResult): void {
  for (const { target, outcome, steps, problems } of targets) {
    for (const { number, title, detail, wayOut } of steps.filter((step) => step.outcome === 'failed')) {
      const message = `Step ${number} of ${target} failed: ${title}\n${detail ?? ''}`;
      runner.annotate('error', { code: 'step-failed', message, next: wayOut });
    }
    for (const problem of problems) runner.annotate(outcome === 'succeeded' ? 'warning' : 'error', problem);
  }
}

/** A comment that someone else edited loses its record here. Otherwise our own edit would make it trusted again. */
async function tell(job: WorkflowJob, pull: PullRequest, report: Block[], isApplied: boolean): Promise<void> {
  const { comments, event } = job;
  await comments
    .write(pull.number, async ({ body }) => {
      const earlier =
        isApplied && body?.review ? { ...body, review: { ...body.review, state: 'applied' as const } } : body;
      return outcomeBody(comments.use, earlier, report, event.runUrl);
    })
    .catch(warnOfGitHub(job, 'The result could not be posted, so it is only in the job summary.'));
}
