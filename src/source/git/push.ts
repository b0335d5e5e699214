// Moves a branch of the remote forward, and never by force.
import { GateplanError } from '../../base/problem.js';
import { envWith, type Login, loginFor, loginRefusalIn } from './login.js';
import { canUseProgram, causeOf, runGit } from './program.js';
import { isSameRepository, remotesOf } from './remotes.js';
import { repositoryAt } from './repository.js';
import { NOT_FORWARD, pushByLibrary } from './transport.js';

export interface Push {
  root: string;
  branch: string;
  commit: string;
  /** The URL by which Flux knows the repository. */
  url?: string;
  env: NodeJS.ProcessEnv;
}

/** Returns a sentence for the step's result. With `dryRun`, only checks that the branch may be moved. */
export async function pushBranch(push: Push, dryRun: boolean): Promise<string> {
  const { root, branch, commit, env, url: followed = '' } = push;
  const [repository, remotes] = [repositoryAt(root), await remotesOf(root)];
  const chosen =
    remotes.find(({ url }) => isSameRepository(url, followed)) ?? remotes.find(({ remote }) => remote === 'origin');
  if (!repository || !chosen) throw refusal(branch, 'this clone has no remote', 'Add it: git remote add origin URL');

  const loginAt = (url: string): Login => loginFor(url, env, (cause, next) => refusal(branch, cause, next));
  let login: Login;
  let cause: string | undefined;
  // Only the git program has the user's logins, proxies and CAs, and reads every kind of clone.
  if (await canUseProgram(root)) {
    const named = await runGit(root, ['remote', 'get-url', '--push', '--', chosen.remote], '', env);
    const url = named?.stdout.toString().trim() || chosen.url;
    login = env.GATEPLAN_GIT_TOKEN ? loginAt(url) : { url };
    cause = await pushByProgram({ ...push, env: await envWith(login, root, env) }, chosen.remote, dryRun);
  } else {
    login = loginAt(chosen.url);
    cause = await pushByLibrary(repository.commonDir, login, push, dryRun);
  }
  if (cause !== undefined) throw explained(branch, cause, login);
  return `${branch} is at ${commit.slice(0, 7)}`;
}

/** Resolves to the cause of a failure. Pushes to the remote by its name, so that the remote's own settings apply. */
async function pushByProgram(
  { root, branch, commit, env }: Push,
  remote: string,
  dryRun: boolean,
): Promise<string | undefined> {
  // Whatever the user's settings say, only this one branch is pushed.
  const command = ['-c', `remote.${remote}.mirror=false`, 'push', '--no-follow-tags', '--no-recurse-submodules'];
  const args = [
    ...command,
    '--no-verify',
    ...(dryRun ? ['--dry-run'] : []),
    '--',
    remote,
    `${commit}:refs/heads/${branch}`,
  ];
  const result = await runGit(root, args, '', env);
  if (!result) return 'git is not installed';
  if (result.status === 0) return undefined;
  if (result.stderr.includes('[rejected]')) return NOT_FORWARD;
  return /\[remote rejected].*?\((.+)\)$/m.exec(result.stderr)?.[1] ?? causeOf(result);
}

function explained(branch: string, cause: string, login: Login): GateplanError {
  if (cause === NOT_FORWARD) {
    const next =
      'To go back, revert the commit and apply that. A shallow clone cannot tell: with actions/checkout, set "fetch-depth: 0".';
    return refusal(branch, cause, next);
  }
  const denial = loginRefusalIn(cause, login);
  return denial
    ? refusal(
        branch,
        denial,
        'Set GATEPLAN_GIT_TOKEN to one that may push to it. In a workflow, grant "contents: write".',
      )
    : refusal(branch, cause.replace(/\.$/, ''), 'Check that "git push" works from here.');
}

function refusal(branch: string, cause: string, next: string): GateplanError {
  return new GateplanError({ code: 'cannot-push', message: `The branch ${branch} cannot be moved: ${cause}.`, next });
}
