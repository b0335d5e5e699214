import { join, posix } from 'node:path';
import { checkFileSize, type FolderNode, type TreeNode, unreadable } from '../tree.js';
import { unfiltered } from './filters.js';
import type { GitStore } from './git-store.js';
import { type Repository, repositoryAt } from './repository.js';
import { readCommit } from './revision.js';
import { openStore } from './store.js';

/** The repository that some part of the tree comes from, and the path at which it starts. */
interface MountedRepository {
  repository: Repository;
  store: GitStore;
  path: string;
}

export function commitFolder(repository: Repository, store: GitStore, treeOid: string, path = '.'): FolderNode {
  return lazyFolder(() => readChildren({ repository, store, path }, treeOid, path));
}

function lazyFolder(load: () => Promise<Map<string, TreeNode>>): FolderNode {
  let children: ReturnType<typeof load> | undefined;
  return { type: 'folder', children: () => (children ??= load()) };
}

/** A tree object repeats `MODE NAME`, a zero byte, and a binary id as long as its own. */
async function readChildren(mount: MountedRepository, treeOid: string, folder: string): Promise<Map<string, TreeNode>> {
  const content = await readContent(mount, treeOid, folder);
  const children = new Map<string, TreeNode>();
  for (let start = 0; start < content.length; ) {
    const space = content.indexOf(' ', start);
    const zero = content.indexOf(0, space);
    const name = content.toString('utf8', space + 1, zero);
    if (space < 0 || zero < 0 || /^\.{0,2}$|\//.test(name)) throw unreadable(folder, 'its git object is malformed');
    const mode = Number(content.toString('latin1', start, space));
    start = zero + 1 + treeOid.length / 2;
    children.set(name, nodeOf(mount, mode, content.toString('hex', zero + 1, start), posix.join(folder, name)));
  }
  return children;
}

function nodeOf(mount: MountedRepository, mode: number, oid: string, path: string): TreeNode {
  switch (mode) {
    case 40000:
      return lazyFolder(() => readChildren(mount, oid, path));
    case 160000:
      return lazyFolder(() => readSubmodule(mount, oid, path));
    case 120000:
      return { type: 'link', target: async () => (await readContent(mount, oid, path)).toString() };
    default:
      return {
        type: 'file',
        oid,
        read: async () => unfiltered(await readContent(mount, oid, path), path, mount.repository.commonDir),
      };
  }
}

async function readContent({ store }: MountedRepository, oid: string, path: string): Promise<Buffer> {
  const object = await store.read(oid);
  if (!object) {
    const next = 'Run `git fsck`. A partial clone needs the git program, and its remote within reach.';
    throw unreadable(path, `git object ${oid.slice(0, 8)} is missing or damaged`, next);
  }
  checkFileSize(path, object.content.length);
  return object.content;
}

/** Reads the commit that the parent pins, whichever is checked out. */
async function readSubmodule(parent: MountedRepository, oid: string, path: string): Promise<Map<string, TreeNode>> {
  const { root, gitDir } = parent.repository;
  const place = posix.relative(parent.path, path);
  const repository = repositoryAt(join(root, place)) ?? repositoryAt(join(gitDir, 'modules', place));
  const store = repository && (await openStore(repository, oid));
  const commit = store && (await readCommit(store, oid));
  if (!commit) {
    const next = 'Run `git submodule update --init --recursive`. With actions/checkout, set `submodules: recursive`.';
    throw unreadable(path, `it is a submodule whose commit ${oid.slice(0, 8)} has not been fetched`, next);
  }
  return readChildren({ repository, store, path }, commit.tree, path);
}
