// Whether two trees differ in the files that some globs stand for.
import { posix } from 'node:path';
import picomatch from 'picomatch';
import { filesUnder } from './list-files.js';
import type { FileNode, SourceTree } from './tree.js';

const NAMES_OTHER_FILES =
  /(^|\/)(kustomization\.ya?ml|Kustomization|Chart\.yaml|helmfile[^/]*)$|\.(jsonnet|libsonnet)$/;
const IS_PROSE = /\.md$|(^|\/)gateplan\.ya?ml$/i;

/** A glob that ends in a slash stands for the names of folders. Any other also covers what its files name by `../`. */
export async function differIn(trees: [SourceTree, SourceTree], globs: string[]): Promise<boolean> {
  const due = new Set(globs.map((glob) => posix.join('.', glob)));
  for (const glob of due) {
    const [was = new Map<string, FileNode>(), is = was] = await Promise.all(trees.map((tree) => filesLike(tree, glob)));
    if (glob.endsWith('/') && glob.includes('*')) {
      if (foldersLike(glob, was) !== foldersLike(glob, is)) return true;
      continue;
    }
    if (was.size !== is.size) return true;
    for (const [path, file] of is) {
      if (!(await isSame(was.get(path), file))) return true;
      const named = NAMES_OTHER_FILES.test(path) ? pathsAboveIn(String(await file.read())) : [];
      for (const other of named) due.add(posix.join(posix.dirname(path), other, '.'));
    }
  }
  return false;
}

export function pathsAboveIn(text: string): string[] {
  return text.match(/(?<![\w.])\.\.\/[\w./-]*/g) ?? [];
}

async function filesLike(tree: SourceTree, glob: string): Promise<Map<string, FileNode>> {
  const pattern = glob.replace(/\/$/, '');
  const { base, isGlob } = picomatch.scan(pattern);
  const matches = picomatch([pattern, `${pattern}/**`], { dot: true });
  const files = base.startsWith('..') ? [] : await filesUnder(tree, base || '.');
  const wanted = files.filter(({ path }) => !IS_PROSE.test(path) && (!isGlob || matches(path)));
  return new Map(wanted.map(({ path, file }) => [path, file]));
}

function foldersLike(glob: string, files: Map<string, FileNode>): string {
  const depth = glob.split('/').length - 1;
  const folders = [...files.keys()].map((path) =>
    posix
      .dirname(path)
      .split('/')
      .slice(0, glob.includes('**') ? undefined : depth),
  );
  return [...new Set(folders.filter(({ length }) => length >= depth).map((parts) => parts.join('/')))]
    .sort()
    .join('\n');
}

async function isSame(was: FileNode | undefined, is: FileNode): Promise<boolean> {
  if (!was) return false;
  return was.oid && is.oid ? was.oid === is.oid : (await was.read()).equals(await is.read());
}
