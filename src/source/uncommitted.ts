import { createHash } from 'node:crypto';
import { posix } from 'node:path';
import { GateplanError } from '../base/problem.js';
import { type IgnoreFilter, ignoreFilterOf } from './git/ignored.js';
import type { Repository } from './git/repository.js';
import type { FileNode, SourceTree, TreeNode } from './tree.js';

interface NodePair {
  path: string;
  committed: TreeNode | undefined;
  onDisk: TreeNode | undefined;
}

/** Compares by content, so git's index, in whichever format, plays no part. `head` is undefined before a first commit. */
export async function compareTrees(
  repository: Repository,
  head: SourceTree | undefined,
  disk: SourceTree,
  paths: string[],
): Promise<string[]> {
  const changed: string[] = [];
  const seen = new Set<string>();
  const ignoredAmong = await ignoreFilterOf(repository);
  const locate = async (path: string): Promise<NodePair> => {
    const [committed, onDisk] = await Promise.all([ifReadable(head?.find(path)), ifReadable(disk.find(path))]);
    return { path: onDisk?.realPath ?? committed?.realPath ?? path, committed, onDisk };
  };

  // Level by level, so that an ignored folder such as node_modules is never entered.
  let level = await Promise.all(paths.map(locate));
  while (level.length > 0) {
    const below: NodePair[][] = [];
    for (const pair of await withoutIgnored(ignoredAmong, level)) {
      const { path, committed, onDisk } = pair;
      if (seen.has(path)) continue;
      seen.add(path);
      if (await ifReadable(differs(pair))) changed.push(path);
      if (committed?.type === 'link' && onDisk?.type === 'link') below.push([await locate(path)]);
      else below.push((await ifReadable(childPairs(pair))) ?? []);
    }
    level = below.flat();
  }
  return changed.sort();
}

async function withoutIgnored(ignoredAmong: IgnoreFilter, pairs: NodePair[]): Promise<NodePair[]> {
  const spell = ({ path, onDisk }: NodePair): string => (onDisk?.type === 'folder' ? `${path}/` : path);
  const untracked = pairs.filter(({ path, committed, onDisk }) => onDisk && !committed && path !== '.');
  if (untracked.length === 0) return pairs;
  const ignored = new Set(await ignoredAmong(untracked.map(spell)));
  return pairs.filter((pair) => !ignored.has(spell(pair)));
}

async function childPairs({ path, committed, onDisk }: NodePair): Promise<NodePair[]> {
  if (committed?.type !== 'folder' && onDisk?.type !== 'folder') return [];
  const childrenOf = async (node: TreeNode | undefined): Promise<Map<string, TreeNode>> =>
    new Map(
      node?.type === 'folder' ? [...(await node.children())].map(([name, child]) => [name.normalize(), child]) : [],
    );
  const [before, after] = [await childrenOf(committed), await childrenOf(onDisk)];
  return [...new Set([...before.keys(), ...after.keys()])].map((name) => ({
    path: posix.join(path, name),
    committed: before.get(name),
    onDisk: after.get(name),
  }));
}

async function differs({ committed, onDisk }: NodePair): Promise<boolean> {
  if (committed?.type === 'file' && onDisk?.type === 'file') return !(await sameContent(committed, onDisk));
  if (committed?.type === 'link' && onDisk && onDisk.type !== 'folder') {
    // Where links are switched off, git writes the target into a plain file.
    const target = onDisk.type === 'link' ? await onDisk.target() : (await onDisk.read()).toString();
    return target !== (await committed.target());
  }
  return [committed, onDisk].some((node) => node && node.type !== 'folder');
}

async function sameContent({ oid = '' }: FileNode, onDisk: FileNode): Promise<boolean> {
  const matches = (content: Buffer): boolean => {
    const hash = createHash(oid.length === 40 ? 'sha1' : 'sha256');
    return hash.update(`blob ${content.length}\0`).update(content).digest('hex') === oid;
  };
  const content = await onDisk.read();
  // A checkout may turn LF into CRLF, which reads the same.
  return matches(content) || matches(Buffer.from(content.toString('latin1').replaceAll('\r\n', '\n'), 'latin1'));
}

/** The comparison only feeds a warning. What cannot be read is reported, as an error, by whoever needs it. */
async function ifReadable<T>(reading: Promise<T> | undefined): Promise<T | undefined> {
  try {
    return await reading;
  } catch (error) {
    if (error instanceof GateplanError) return undefined;
    throw error;
  }
}
