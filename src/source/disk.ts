import { type Dirent, readdirSync, readFileSync, readlinkSync, statSync } from 'node:fs';
import { join, posix, sep } from 'node:path';
import { unfiltered } from './git/filters.js';
import { checkFileSize, type FolderNode, type TreeNode, unreadable } from './tree.js';

const CAUSES: Record<string, string> = { EACCES: 'permission denied', ENOENT: 'it has just been removed' };

/** A folder of the working tree. Its calls block, because small files read several times faster that way. */
export function diskFolder(root: string, path = '.'): FolderNode {
  let children: Map<string, TreeNode> | undefined;
  return {
    type: 'folder',
    async children() {
      children ??= new Map(
        access(root, path, (folder) => readdirSync(folder, { withFileTypes: true }))
          .filter(({ name }) => name !== '.git')
          .map((entry) => [entry.name, diskNode(root, posix.join(path, entry.name), entry)]),
      );
      return children;
    },
  };
}

function diskNode(root: string, path: string, entry: Dirent): TreeNode {
  if (entry.isDirectory()) return diskFolder(root, path);
  if (entry.isSymbolicLink()) {
    return { type: 'link', target: async () => access(root, path, (link) => readlinkSync(link).replaceAll(sep, '/')) };
  }
  return {
    type: 'file',
    async read() {
      if (!entry.isFile()) throw unreadable(path, 'it is not a regular file');
      const { size } = access(root, path, (file) => statSync(file));
      checkFileSize(path, size);
      return unfiltered(
        access(root, path, (file) => readFileSync(file)),
        path,
      );
    },
  };
}

function access<T>(root: string, path: string, action: (location: string) => T): T {
  try {
    return action(join(root, path));
  } catch (error) {
    const { code = 'unknown error' } = error as NodeJS.ErrnoException;
    throw unreadable(path, CAUSES[code] ?? code);
  }
}
