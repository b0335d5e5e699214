// A repository that is given by its URL is cloned, bare, for the length of one command.

import fs from 'node:fs';
import { unescape as unescapeLeniently } from 'node:querystring';
import { GateplanError } from '../../base/problem.js';
import { withoutLogin } from '../downloads.js';
import { causeOf, runGit } from './program.js';

const LOOPBACK = /^(localhost|127(\.\d+){3}|\[::1])$/;

type Failure = (cause: string, next: string) => GateplanError;

/** The token comes from the URL or from GATEPLAN_GIT_TOKEN, and is never in an argument, a file or an error. */
export function loginFor(
  address: string,
  env: NodeJS.ProcessEnv,
  failure: Failure,
): { url: string; authorization?: string } {
  const url = httpUrlOf(address);
  const [first, second] = [url?.username, url?.password].map((part) => part && unescapeLeniently(part));
  const token = url && (second || env.GATEPLAN_GIT_TOKEN || first);
  if (url) Object.assign(url, { username: '', password: '' });
  if (token && url.protocol === 'http:' && !LOOPBACK.test(url.hostname))
    throw failure('a token is never sent over plain http', 'Use https.');
  const user = (first !== token && first) || 'x-access-token';
  return {
    url: url?.href ?? address,
    authorization: token ? `Basic ${Buffer.from(`${user}:${token}`).toString('base64')}` : undefined,
  };
}

export function loginRefusalIn(cause: string, authorization: string | undefined): string | undefined {
  if (!/could not read Username|Authentication failed|\b40[13]\b/.test(cause)) return undefined;
  return authorization ? 'the token was refused' : 'it needs a token';
}

export async function cloneInto(dir: string, address: string, env: NodeJS.ProcessEnv): Promise<void> {
  const shown = /^https?:/i.test(address) ? withoutLogin(address) : address.replace(/\/\/[^/]*:[^/]*@/, '//');
  const failure: Failure = (cause, next) =>
    new GateplanError({ code: 'clone-failed', message: `Cannot clone ${shown}: ${cause}.`, next });
  const { url, authorization } = loginFor(address, env, failure);
  const cause = await clone(dir, url, authorization);
  if (cause === undefined) return;
  const refusal = loginRefusalIn(cause, authorization);
  throw refusal
    ? failure(refusal, 'Set GATEPLAN_GIT_TOKEN to one that can read it.')
    : failure(cause.replace(/\.$/, ''), 'Check the URL. For a private repository, set GATEPLAN_GIT_TOKEN.');
}

function httpUrlOf(address: string): URL | undefined {
  if (!/^https?:\/\//i.test(address)) return undefined;
  const url = URL.canParse(address) ? new URL(address) : undefined;
  // With a slash in it, the start of a password reads as a port.
  if (url && !(url.port && !url.username && address.includes('@'))) return url;
  throw new GateplanError({
    code: 'clone-failed',
    message: 'The URL of --repo is not valid. It is not shown, since it may hold a password.',
    next: 'Check it. Give a token or a password in GATEPLAN_GIT_TOKEN.',
  });
}

/** Resolves to why it failed, if it did. The git program comes first, for the user's proxies, CAs and SSH keys. */
async function clone(dir: string, url: string, authorization: string | undefined): Promise<string | undefined> {
  const header = authorization && {
    GIT_CONFIG_COUNT: '1',
    GIT_CONFIG_KEY_0: `http.${url}.extraHeader`,
    GIT_CONFIG_VALUE_0: `Authorization: ${authorization}`,
  };
  const result = await runGit(dir, ['clone', '--bare', '--quiet', '--', url, '.'], '', { ...header });
  if (result) return result.status === 0 ? undefined : causeOf(result);
  if (!/^https?:/.test(url)) return 'only the git program can reach such a URL, and it is not installed';

  const { http, ...git } = await import('./transport.js');
  const headers = authorization ? { authorization } : undefined;
  try {
    await git.clone({ fs, http, url, headers, dir, gitdir: dir, noCheckout: true });
    // As in a bare clone, the remote's branches go by their own names.
    fs.cpSync(`${dir}/refs/remotes/origin`, `${dir}/refs/heads`, {
      recursive: true,
      filter: (path) => !path.endsWith('HEAD'),
    });
    return undefined;
  } catch (error) {
    return (error as Error).message;
  }
}
