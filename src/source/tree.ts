import { posix } from 'node:path';
import { GateplanError } from '../base/problem.js';
import { LIMITS } from './limits.js';

/** The files of a repository, at one commit or as they are on disk. Paths are relative to `root`, with `/`. */
export interface SourceTree {
  root: string;
  /** Undefined for the working tree. */
  commit: string | undefined;
  /** Follows links. Undefined means absent: what exists but cannot be read throws a GateplanError. */
  find(path: string): Promise<FoundNode | undefined>;
  /** Where a reviewer finds a file, if the tree is put together from other trees. */
  placeOf?(path: string): string;
}

/** The file or folder that a path leads to, and its path with links resolved. */
export type FoundNode = (FileNode | FolderNode) & { realPath: string };

export type TreeNode = FileNode | FolderNode | LinkNode;

export interface FileNode {
  type: 'file';
  /** The id of its blob, if it comes from a commit. */
  oid?: string;
  read(): Promise<Buffer>;
}

export interface FolderNode {
  type: 'folder';
  children(): Promise<Map<string, TreeNode>>;
}

export interface LinkNode {
  type: 'link';
  target(): Promise<string>;
}

const MAX_LINKS = 40;

export function createTree(root: string, commit: string | undefined, top: FolderNode): SourceTree {
  return { root, commit, find: (path) => findFrom(top, path) };
}

async function findFrom(top: FolderNode, path: string): Promise<FoundNode | undefined> {
  const ahead = path.split('/');
  const trail: { name: string; node: FileNode | FolderNode }[] = [];
  let links = 0;
  for (let name = ahead.shift(); name !== undefined; name = ahead.shift()) {
    if (name === '' || name === '.') continue;
    if (name === '..') {
      if (!trail.pop()) throw leavesRepository(path);
      continue;
    }
    const parent = trail.at(-1)?.node ?? top;
    const node = parent.type === 'folder' ? childNamed(await parent.children(), name) : undefined;
    if (!node) return undefined;
    if (node.type !== 'link') {
      trail.push({ name, node });
      continue;
    }
    if (++links > MAX_LINKS) throw unreadable(path, 'its links lead in a circle');
    const target = await node.target();
    if (posix.isAbsolute(target)) throw leavesRepository(path);
    ahead.unshift(...target.split('/'));
  }
  return { ...(trail.at(-1)?.node ?? top), realPath: trail.map(({ name }) => name).join('/') || '.' };
}

/** macOS spells an accented letter on disk in two parts, and git in one. */
function childNamed(children: Map<string, TreeNode>, name: string): TreeNode | undefined {
  return children.get(name) ?? children.get(name.normalize('NFC')) ?? children.get(name.normalize('NFD'));
}

/** Where a path was looked for: `in commit 1a2b3c4d`. */
export function describeTree({ commit }: SourceTree): string {
  return commit ? `in commit ${commit.slice(0, 8)}` : 'in the working tree';
}

export function unreadable(path: string, cause: string, next?: string): GateplanError {
  return new GateplanError({
    code: 'source-unreadable',
    message: `Cannot read ${path}: ${cause}.`,
    ...(next && { next }),
    origin: { file: path },
  });
}

export function checkFileSize(path: string, bytes: number): void {
  if (bytes <= LIMITS.fileBytes) return;
  throw new GateplanError({
    code: 'source-limit',
    message: `The file is larger than the limit of ${LIMITS.fileBytes / 2 ** 20} MiB.`,
    next: 'Split it, or move it out of the source.',
    origin: { file: path },
  });
}

function leavesRepository(path: string): GateplanError {
  return new GateplanError({
    code: 'outside-repository',
    message: `${path} leads out of the repository, or through a link with an absolute target.`,
    next: 'Keep the files in the repository, and link to them by relative paths.',
    origin: { file: path },
  });
}

/** A path as a config has it, perhaps with backslashes, from the root of the repository. */
export function resolvePath(folder: string, written: string): string {
  return posix.join(folder, written.replaceAll('\\', '/'), '.');
}
