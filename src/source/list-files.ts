import { existsSync } from 'node:fs';
import { join, posix } from 'node:path';
import type { Code } from '../base/codes.js';
import { GateplanError, type Problem } from '../base/problem.js';
import {
  describeTree,
  type FileNode,
  type FolderNode,
  type FoundNode,
  type SourceTree,
  type TreeNode,
  unreadable,
} from './tree.js';

/** A file to read, a folder to render, or why a part of the source cannot be listed. */
export type Listed =
  { path: string; file: FileNode } | { kustomization: FoundNode & FolderNode } | { problems: Problem[] };

const MANIFEST_NAME = /\.(ya?ml|json)$/i;
const KUSTOMIZATION_NAMES = ['kustomization.yaml', 'kustomization.yml', 'Kustomization'];
const CONFIG_NAME = /^gateplan\.ya?ml$/i;

/** The YAML and JSON files at or under a path, sorted by name. */
export async function listFiles(tree: SourceTree, path: string): Promise<Listed[]> {
  try {
    const found = await tree.find(path);
    if (!found) throw missing(tree, path);
    if (found.type === 'file' && isKustomizationName(posix.basename(path))) return listFiles(tree, posix.dirname(path));
    if (found.type === 'file') return [{ path, file: found }];
    return await listFolder(tree, path, found, new Set([found.realPath]));
  } catch (error) {
    return [{ problems: problemsOf(error) }];
  }
}

/** `entered` holds the folders that links have led to. Entering each once ends every circle. */
async function listFolder(
  tree: SourceTree,
  path: string,
  folder: FoundNode & FolderNode,
  entered: Set<string>,
): Promise<Listed[]> {
  async function listChild(name: string, node: TreeNode): Promise<Listed[]> {
    const childPath = posix.join(path, name);
    const realPath = posix.join(folder.realPath, name);
    const wanted = MANIFEST_NAME.test(name) && !CONFIG_NAME.test(name);
    const hidden = name.startsWith('.');
    // An editor's lock (.#a.yaml) and the resource fork that macOS leaves in archives (._a.yaml).
    if (/^\.[#_]/.test(name) || (hidden && !wanted)) return [];
    const found = node.type === 'link' ? await tree.find(realPath) : { ...node, realPath };
    if (!found) {
      // A broken link with another extension was no manifest. One with no extension may have been a folder of manifests.
      if (!wanted && posix.extname(name)) return [];
      throw unreadable(childPath, `it links to something that does not exist ${describeTree(tree)}`);
    }
    if (found.type === 'file') return wanted ? [{ path: childPath, file: found }] : [];
    if (hidden || (node.type === 'link' && entered.has(found.realPath))) return [];
    if (node.type === 'link') entered.add(found.realPath);
    return listFolder(tree, childPath, found, entered);
  }

  if (await kustomizationIn(folder)) return [{ kustomization: folder }];
  const children = [...(await folder.children())];
  if (['Chart.yaml', 'templates'].every((wanted) => children.some(([name]) => name === wanted))) throw isAChart(path);
  const listings = children
    .sort(([left], [right]) => (left < right ? -1 : 1))
    .map(([name, node]) => listChild(name, node).catch((error) => [{ problems: problemsOf(error) }]));
  return (await Promise.all(listings)).flat();
}

/** Every file at or under a path, hidden ones too, sorted by name. A link to a folder is not followed. */
export async function filesUnder(
  tree: SourceTree,
  path: string,
  depth = Number.POSITIVE_INFINITY,
): Promise<{ path: string; file: FileNode }[]> {
  const found = await tree.find(path);
  if (found?.type !== 'folder') return found ? [{ path, file: found }] : [];
  const children = depth > 0 ? [...(await found.children())].sort(([left], [right]) => (left < right ? -1 : 1)) : [];
  const lists = children.map(([name, { type }]) =>
    filesUnder(tree, posix.join(path, name), type === 'link' ? 0 : depth - 1),
  );
  return (await Promise.all(lists)).flat();
}

export function isKustomizationName(name: string): boolean {
  return KUSTOMIZATION_NAMES.includes(name);
}

export async function kustomizationIn(folder: FolderNode): Promise<string | undefined> {
  const children = await folder.children();
  return KUSTOMIZATION_NAMES.find((name) => children.has(name));
}

function isAChart(path: string): GateplanError {
  return new GateplanError({
    code: 'needs-rendering',
    message: 'This is a Helm chart, which needs a release name.',
    next: `Keep it out of any "path", and name it as a source in gateplan.yaml: - helm: {chart: ${path}, release: NAME}`,
    origin: { file: path },
  });
}

export function missing(tree: SourceTree, path: string, code: Code = 'source-missing'): GateplanError {
  const onlyOnDisk = tree.commit && existsSync(join(tree.root, path));
  return new GateplanError({
    code,
    message: `${path} does not exist ${describeTree(tree)}.`,
    next: onlyOnDisk ? 'The path exists on disk: commit it, or use --worktree.' : 'Check the path.',
    origin: { file: path },
  });
}

export function problemsOf(error: unknown): Problem[] {
  if (error instanceof GateplanError) return error.problems;
  throw error;
}
