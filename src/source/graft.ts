// Puts trees together, without reading or copying a file.
import { posix } from 'node:path';
import { createTree, type FolderNode, type SourceTree, type TreeNode } from './tree.js';

export const EMPTY_FOLDER: FolderNode = { type: 'folder', children: async () => new Map() };

/** The same tree, with this node at that path. `place`: where a reviewer finds the node. */
export async function withGraft(tree: SourceTree, path: string, node: TreeNode, place: string): Promise<SourceTree> {
  const top = merged(await tree.find('.'), nested(path, node)) as FolderNode;
  const placeOf = (file: string): string => {
    const within = posix.relative(path, file);
    return within.startsWith('..') ? (tree.placeOf?.(file) ?? file) : [place, within].filter(Boolean).join('/');
  };
  return { ...createTree(tree.root, tree.commit, top), placeOf };
}

function nested(path: string, node: TreeNode): TreeNode {
  const names = path.split('/').filter((name) => name !== '' && name !== '.');
  return names.reduceRight((child, name) => ({ type: 'folder', children: async () => new Map([[name, child]]) }), node);
}

function merged(earlier: TreeNode | undefined, later: TreeNode): TreeNode {
  if (earlier?.type !== 'folder' || later.type !== 'folder') return later;
  const read = async (): Promise<Map<string, TreeNode>> => {
    const children = new Map(await earlier.children());
    for (const [name, child] of await later.children()) children.set(name, merged(children.get(name), child));
    return children;
  };
  let children: ReturnType<typeof read> | undefined;
  return { type: 'folder', children: () => (children ??= read()) };
}
