// Planning a fork's manifests with the repository's secrets would show the cluster to whoever opened the fork.
import { GateplanError } from '../base/problem.js';
import { headOf, pullsAtHead } from './checkout.js';
import type { PullRequest, WorkflowEvent } from './event.js';
import { type GitHubApi, GitHubError } from './github-api.js';
import type { Inputs, Mode } from './inputs.js';

type HeadRepository = { full_name: string } | null | undefined;

/** Under these events, GitHub itself keeps the secrets from a fork. */
const WITHOUT_SECRETS = ['pull_request', 'pull_request_review', 'pull_request_review_comment'];

export async function refusePrivilegedFork(event: WorkflowEvent, checkout: string, api: GitHubApi): Promise<void> {
  const { name, repository } = event;
  if (WITHOUT_SECRETS.includes(name)) return;
  const origins = await originsOf(event, checkout, api);
  if (origins.every((origin) => isOwn(origin, repository))) return;
  throw new GateplanError({
    code: 'fork-refused',
    message: `This code is from a fork, and ${name} would give it the repository's secrets. gateplan has read none of it.`,
    next: 'Run the workflow on pull_request. There a fork gets no secrets, and gateplan compares its commits without a cluster.',
  });
}

/** GitHub keeps its secrets from a fork, but not the kubeconfig or the service account that a runner has of its own. */
export function isUntrustedFork({ repository, payload }: WorkflowEvent, { trustForks }: Inputs): boolean {
  const pull = payload.pull_request;
  // A fork that has been deleted is null.
  return !trustForks && pull?.head.repo !== undefined && !pull.merged_at && !isOwn(pull.head.repo, repository);
}

/** Only a plan can do without the cluster. */
export function refuseClusterToFork(event: WorkflowEvent, inputs: Inputs, mode: Mode | undefined): void {
  if (!mode || mode === 'plan' || !isUntrustedFork(event, inputs)) return;
  throw new GateplanError({
    code: 'fork-refused',
    message: `This code is from a fork, and mode ${mode} would give it the cluster. gateplan has read none of it.`,
    next: 'Leave out the input mode. If everyone who can open a pull request may use the cluster, set "trust-forks: true".',
  });
}

function isOwn(origin: HeadRepository, repository: string): boolean {
  return origin?.full_name.toLowerCase() === repository.toLowerCase();
}

async function originsOf(
  { name, repository, commit, payload }: WorkflowEvent,
  checkout: string,
  api: GitHubApi,
): Promise<HeadRepository[]> {
  if (name === 'pull_request_target') return [payload.pull_request?.head.repo];
  if (name === 'workflow_run') return [payload.workflow_run?.head_repository];
  // Any other event is about the repository's own commit, unless a step has checked out another.
  const head = await headOf(checkout);
  if (head === undefined || head === commit) return [];
  const numbers = [...(payload.issue?.pull_request ? [payload.issue.number] : []), ...(await pullsAtHead(checkout))];
  const pulls = await api.list<PullRequest>(`/repos/${repository}/commits/${head}/pulls`).catch((error) => {
    // A commit that the job has made itself is unknown to GitHub.
    if (error instanceof GitHubError && (error.isDenied || error.status === 422)) return [];
    throw error;
  });
  const named = [];
  for (const number of numbers)
    named.push(await api.request<PullRequest>('GET', `/repos/${repository}/pulls/${number}`));
  const withThisHead = pulls.filter((pull) => pull.head.sha === head);
  return [...named, ...withThisHead].filter((pull) => !pull.merged_at).map((pull) => pull.head.repo);
}
