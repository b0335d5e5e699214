// Moves a branch of the remote forward, and never by force.
import fs from 'node:fs';
import * as git from 'isomorphic-git';
import http from 'isomorphic-git/http/node';
import { GateplanError } from '../../base/problem.js';
import { causeOf, runGit } from './program.js';
import { loginFor, loginRefusalIn } from './remote.js';
import { isSameRepository, remotesOf } from './remotes.js';
import { type Repository, repositoryAt } from './repository.js';

export interface Push {
  root: string;
  branch: string;
  commit: string;
  /** By which Flux knows the repository. */
  url?: string;
  env: NodeJS.ProcessEnv;
}

/** With `dryRun`, it only finds out whether it may. Returns what it did. */
export async function pushBranch(push: Push, dryRun: boolean): Promise<string> {
  const { root, branch, commit, url: followed = '' } = push;
  const [repository, remotes] = [repositoryAt(root), await remotesOf(root)];
  const { url } =
    remotes.find((one) => isSameRepository(one.url, followed)) ??
    remotes.find(({ remote }) => remote === 'origin') ??
    {};
  if (!repository || !url) throw refusal(branch, 'this clone has no remote', 'Add it: git remote add origin URL');
  await (/^https?:/i.test(url) ? overHttp(push, repository, url, dryRun) : byProgram(push, url, dryRun));
  return `${branch} is at ${commit.slice(0, 7)}`;
}

async function overHttp(
  { branch, commit, env }: Push,
  { commonDir: gitdir }: Repository,
  address: string,
  dryRun: boolean,
): Promise<void> {
  const { url, authorization } = loginFor(address, env, (cause, next) => refusal(branch, cause, next));
  const remote = { http, url, headers: authorization ? { authorization } : undefined };
  const remoteRef = `refs/heads/${branch}`;
  const explain = (error: Error): never => {
    throw refusal(
      branch,
      loginRefusalIn(error.message, authorization) ?? error.message.replace(/\.$/, ''),
      'Set GATEPLAN_GIT_TOKEN to one that may push to it. In a workflow, grant "contents: write".',
    );
  };
  const [current] = (
    await git.listServerRefs({ ...remote, forPush: true, protocolVersion: 1, prefix: remoteRef }).catch(explain)
  ).filter(({ ref }) => ref === remoteRef);
  if (current?.oid === commit) return;
  const isForward =
    !current ||
    (await git.isDescendent({ fs, gitdir, oid: commit, ancestor: current.oid, depth: -1 }).catch(() => false));
  if (!isForward) throw notForward(branch);
  if (!dryRun) await git.push({ ...remote, fs, gitdir, ref: commit, remoteRef }).catch(explain);
}

/** isomorphic-git speaks only HTTP. */
async function byProgram({ root, branch, commit }: Push, url: string, dryRun: boolean): Promise<void> {
  const result = await runGit(root, [
    'push',
    '--no-verify',
    ...(dryRun ? ['--dry-run'] : []),
    '--',
    url,
    `${commit}:refs/heads/${branch}`,
  ]);
  if (result?.status === 0) return;
  if (result?.stderr.includes('[rejected]')) throw notForward(branch);
  const cause = result ? causeOf(result) : 'its remote needs the git program';
  throw refusal(branch, cause.replace(/\.$/, ''), 'Check that "git push" works from here.');
}

function notForward(branch: string): GateplanError {
  const next =
    'To go back, revert the commit and apply that. A shallow clone cannot tell: with actions/checkout, set "fetch-depth: 0".';
  return refusal(branch, 'this commit is not known to come after the one that it is at', next);
}

function refusal(branch: string, cause: string, next: string): GateplanError {
  return new GateplanError({ code: 'cannot-push', message: `The branch ${branch} cannot be moved: ${cause}.`, next });
}
