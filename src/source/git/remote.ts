// A repository that is given by its URL is cloned, bare, for the length of one command.
import { GateplanError } from '../../base/problem.js';
import { withoutLogin } from '../downloads.js';
import { envWith, type Login, loginFor, loginRefusalIn } from './login.js';
import { causeOf, runGit } from './program.js';

export async function cloneInto(dir: string, address: string, env: NodeJS.ProcessEnv): Promise<void> {
  const shown = /^https?:/i.test(address) ? withoutLogin(address) : address.replace(/\/\/[^/]*:[^/]*@/, '//');
  const failure = (cause: string, next: string): GateplanError =>
    new GateplanError({ code: 'clone-failed', message: `Cannot clone ${shown}: ${cause}.`, next });
  const login = loginFor(address, env, failure);
  const cause = await clone(dir, login);
  if (cause === undefined) return;
  const refusal = loginRefusalIn(cause, login);
  throw refusal
    ? failure(refusal, 'Set GATEPLAN_GIT_TOKEN to one that can read it.')
    : failure(cause.replace(/\.$/, ''), 'Check the URL. For a private repository, set GATEPLAN_GIT_TOKEN.');
}

/** Resolves to the cause of a failure. The git program clones if it is installed: only git has the user's settings. */
async function clone(dir: string, login: Login): Promise<string | undefined> {
  const args = ['clone', '--bare', '--quiet', '--', login.url, '.'];
  const result = await runGit(dir, args, '', await envWith(login, dir, {}));
  if (!result) return (await import('./transport.js')).cloneByLibrary(dir, login);
  return result.status === 0 ? undefined : causeOf(result);
}
