// One commit of another repository, which a kustomization or an application names.
import { GateplanError } from '../../base/problem.js';
import { pin, withoutLogin } from '../downloads.js';
import { openTree } from '../open.js';
import type { Reading } from '../reading.js';
import type { SourceTree } from '../tree.js';
import { causeOf, runGit } from './program.js';

export const COMMIT_ID = /^([\da-f]{40}|[\da-f]{64})$/;

/** `ref`: a commit id, or whatever the server knows by that name. The user's own git logins apply. */
export async function fetchTree({ downloads, pins, env }: Reading, url: string, ref: string): Promise<SourceTree> {
  const name = `${withoutLogin(url)} ${ref.replace(/^refs\/(heads|tags)\//, '')}`;
  const wanted = pins.get(name) ?? ref;
  const tree = await downloads.once(url, wanted, async (dir) => {
    await runGit(dir, ['init', '--bare', '--quiet']);
    // A repository must not make git read this machine's files, or start a program.
    const confined = { ...env, GIT_ALLOW_PROTOCOL: 'https:http:ssh:git' };
    const result = await runGit(dir, ['fetch', '--quiet', '--depth=1', '--', url, wanted], '', confined);
    if (result?.status === 0) return openTree({ repo: dir, ref: 'FETCH_HEAD' });
    const cause = result ? causeOf(result) : 'git is not installed';
    const next = 'Check that "git fetch" can get it from here.';
    throw new GateplanError({ code: 'fetch-failed', message: `Cannot fetch ${name}: ${withoutLogin(cause)}`, next });
  });
  pin(pins, name, tree.commit ?? '');
  return { ...tree, placeOf: (path) => `${name.replace(/^\w+:\/\//, '').replace(' ', '@')}/${path}` };
}
