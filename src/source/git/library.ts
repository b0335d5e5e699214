import fs from 'node:fs';
import { join } from 'node:path';
import { expandOid, isIgnored, readObject, resolveRef } from 'isomorphic-git';
import type { GitStore } from './git-store.js';
import { type Repository, readLine } from './repository.js';

// isomorphic-git makes three small reads for each object, and calls `readFile` with no path to see if it returns a promise.
// Reading without the thread pool, and sparing that call its error, halves the time for a tree of many files.
const blockingFs = {
  promises: {
    ...fs.promises,
    readFile: async (path?: string, options?: BufferEncoding) => path && fs.readFileSync(path, options),
    readdir: async (path: string) => fs.readdirSync(path),
    stat: async (path: string) => fs.statSync(path),
  },
};

/** Reads through isomorphic-git, which reports what it does not support as not found. So every failure is a miss. */
export function libraryStore({ gitDir, commonDir }: Repository): GitStore {
  const options = { fs: blockingFs, gitdir: commonDir, cache: {} };
  return {
    async lookUp(name) {
      // A linked worktree has a HEAD of its own, and so an ORIG_HEAD and a FETCH_HEAD.
      const ref = /^[A-Z_]*HEAD$/.test(name) ? readLine(join(gitDir, name))?.match(/^(?:ref: )?(\S+)/)?.[1] : name;
      if (!ref || ref.includes('..')) return undefined;
      const oid = await resolveRef({ ...options, ref }).catch(() => undefined);
      if (oid || !/^[\da-f]{4,40}$/i.test(ref)) return oid;
      return expandOid({ ...options, oid: ref.toLowerCase() }).catch(() => undefined);
    },
    async read(oid) {
      const found = await readObject({ ...options, oid, format: 'content' }).catch(() => undefined);
      if (found?.format !== 'content') return undefined;
      const { buffer, byteOffset, byteLength } = found.object;
      return { type: found.type, content: Buffer.from(buffer, byteOffset, byteLength) };
    },
  };
}

/** Knows .gitignore files and info/exclude, but not the user's global list. */
export function libraryIgnoreFilter({ root, commonDir }: Repository): (paths: string[]) => Promise<string[]> {
  return async (paths) => {
    const ignored: string[] = [];
    for (const filepath of paths)
      if (await isIgnored({ fs, dir: root, gitdir: commonDir, filepath })) ignored.push(filepath);
    return ignored;
  };
}
