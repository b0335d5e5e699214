// The token for a remote over HTTP. The token is never in an argument, a file or an error.
import { unescape as unescapeLeniently } from 'node:querystring';
import { GateplanError } from '../../base/problem.js';
import { runGit } from './program.js';

const LOOPBACK = /^(localhost|127(\.\d+){3}|\[::1])$/;

export interface Login {
  /** The remote's address, with no user or password. */
  url: string;
  authorization?: string;
}

/** Takes the token from the URL or from GATEPLAN_GIT_TOKEN. */
export function loginFor(
  address: string,
  env: NodeJS.ProcessEnv,
  failure: (cause: string, next: string) => GateplanError,
): Login {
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

export function loginRefusalIn(cause: string, { authorization }: Login): string | undefined {
  if (!/could not read (Username|Password)|Authentication failed|\b40[13]\b/.test(cause)) return undefined;
  return authorization ? 'the token was refused' : 'it needs a token';
}

/** The environment in which the git program sends the token, in place of any login of its own. */
export async function envWith(
  { url, authorization }: Login,
  cwd: string,
  env: NodeJS.ProcessEnv,
): Promise<NodeJS.ProcessEnv> {
  if (!authorization) return env;
  const headers = await runGit(cwd, ['config', '--get-regexp', '^http\\..*extraheader$'], '', env);
  const settings = [
    // After a refused token, git would blame the user's stored login, and erase that.
    ['credential.helper', ''],
    // actions/checkout leaves a header of its own, and GitHub refuses two. An empty value clears the list.
    ...(/ authorization:/i.test(String(headers?.stdout)) ? [[`http.${url}.extraHeader`, '']] : []),
    [`http.${url}.extraHeader`, `Authorization: ${authorization}`],
  ];
  const taken = Number(env.GIT_CONFIG_COUNT ?? process.env.GIT_CONFIG_COUNT ?? 0);
  const variables = settings.flatMap(([key, value], index) => [
    [`GIT_CONFIG_KEY_${taken + index}`, key],
    [`GIT_CONFIG_VALUE_${taken + index}`, value],
  ]);
  return { ...env, ...Object.fromEntries(variables), GIT_CONFIG_COUNT: String(taken + settings.length) };
}

function httpUrlOf(address: string): URL | undefined {
  if (!/^https?:\/\//i.test(address)) return undefined;
  const url = URL.canParse(address) ? new URL(address) : undefined;
  // The start of a password that has a slash reads as a port.
  if (url && !(url.port && !url.username && address.includes('@'))) return url;
  throw new GateplanError({
    code: 'clone-failed',
    message: 'The URL of --repo is not valid. It is not shown, since it may hold a password.',
    next: 'Check it. Give a token or a password in GATEPLAN_GIT_TOKEN.',
  });
}
