// Guesses where a repository keeps its manifests, for `gateplan init`.
import { posix } from 'node:path';
import type { FolderNode, SourceTree } from './tree.js';

export interface Candidate {
  type: 'manifests' | 'kustomization' | 'chart';
  path: string;
}

const SKIPPED = /^(\.|node_modules$|vendor$|tests?$|testdata$|examples?$|docs?$)/;
const DEEPEST = 5;
const MOST_SAMPLED = 20;

export async function findSources(tree: SourceTree): Promise<Candidate[]> {
  const top = await tree.find('.');
  const referenced = new Set<string>();
  const found = top?.type === 'folder' ? await search(top, '.', referenced) : [];
  // A base is deployed through its overlays.
  return found.filter(({ path }) => !referenced.has(path));
}

async function search(folder: FolderNode, path: string, referenced: Set<string>): Promise<Candidate[]> {
  const children = [...(await folder.children())]
    .filter(([name]) => !SKIPPED.test(name))
    .sort(([left], [right]) => (left < right ? -1 : 1));
  const files = children.flatMap(([name, node]) =>
    node.type === 'file' && /\.(ya?ml|json)$/i.test(name) ? { name, node } : [],
  );
  const textOf = ({ node }: (typeof files)[number]): Promise<string> => node.read().then(String, () => '');
  if (files.some(({ name }) => name === 'Chart.yaml')) return [{ type: 'chart', path }];

  const below = async (): Promise<Candidate[]> => {
    const folders = path.split('/').length < DEEPEST ? children : [];
    const results = folders.map(([name, node]) =>
      node.type === 'folder' ? search(node, posix.join(path, name), referenced) : [],
    );
    return (await Promise.all(results)).flat();
  };
  const kustomization = files.find(({ name }) => /^kustomization\.ya?ml$/.test(name));
  if (kustomization) {
    const text = await textOf(kustomization);
    for (const [, entry = ''] of text.matchAll(/^\s*-\s*["']?([\w./-]+)["']?\s*$/gm))
      referenced.add(posix.join(path, entry).replace(/\/$/, ''));
    return [
      ...(/^kind:\s*Component/m.test(text) ? [] : [{ type: 'kustomization' as const, path }]),
      ...(await below()),
    ];
  }

  const texts = await Promise.all(files.slice(0, MOST_SAMPLED).map(textOf));
  const manifests = files.filter(
    (_file, index) => /\bapiVersion"?\s*:/.test(texts[index] ?? '') && /\bmetadata"?\s*:/.test(texts[index] ?? ''),
  );
  if (manifests.length === 0) return below();
  // The root holds much else, so there only the files themselves are named.
  return path === '.'
    ? [...manifests.map(({ name }) => ({ type: 'manifests' as const, path: name })), ...(await below())]
    : [{ type: 'manifests', path }];
}
