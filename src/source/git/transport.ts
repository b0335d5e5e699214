// Clone and push where there is no git program. Each function resolves to the cause of a failure.
import fs from 'node:fs';
import { clone, isDescendent, listServerRefs, push } from 'isomorphic-git';
import http from 'isomorphic-git/http/node';
import type { Login } from './login.js';

export const NOT_FORWARD = 'this commit is not known to come after the one that it is at';

interface HttpRemote {
  http: typeof http;
  url: string;
  headers: Record<string, string>;
}

export function cloneByLibrary(dir: string, login: Login): Promise<string | undefined> {
  return overHttp(login, async (remote) => {
    await clone({ ...remote, fs, dir, gitdir: dir, noCheckout: true });
    // As in a bare clone, the remote's branches go by their own names.
    fs.cpSync(`${dir}/refs/remotes/origin`, `${dir}/refs/heads`, {
      recursive: true,
      filter: (path) => !path.endsWith('HEAD'),
    });
  });
}

export function pushByLibrary(
  gitdir: string,
  login: Login,
  { branch, commit }: { branch: string; commit: string },
  dryRun: boolean,
): Promise<string | undefined> {
  return overHttp(login, async (remote) => {
    const remoteRef = `refs/heads/${branch}`;
    const refs = await listServerRefs({ ...remote, forPush: true, protocolVersion: 1 });
    const ancestor = refs.find(({ ref }) => ref === remoteRef)?.oid;
    if (ancestor === commit) return;
    if (ancestor && !(await isDescendent({ fs, gitdir, oid: commit, ancestor, depth: -1 })))
      throw new Error(NOT_FORWARD);
    if (!dryRun) await push({ ...remote, fs, gitdir, ref: commit, remoteRef });
  });
}

async function overHttp(
  { url, authorization }: Login,
  work: (remote: HttpRemote) => Promise<void>,
): Promise<string | undefined> {
  if (!/^https?:/.test(url)) return 'only the git program can reach such a URL, and it is not installed';
  return work({ http, url, headers: authorization ? { authorization } : {} }).then(
    () => undefined,
    (error: Error) => error.message,
  );
}
