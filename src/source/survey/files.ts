// The files of a repository that may say how it is deployed, for `gateplan init`.
import { posix } from 'node:path';
import type { KubeObject } from '../../kube/object.js';
import { parseManifests } from '../parse-manifests.js';
import type { FolderNode, SourceTree } from '../tree.js';
import { decodeText } from '../yaml/decode.js';

export interface SurveyedFile {
  path: string;
  name: string;
  folder: string;
  text: string;
  /** None if it has a fault, as a template has. */
  objects: KubeObject[];
}

const SKIPPED = /^(\.|node_modules$|vendor$|tests?$|testdata$|examples?$|docs?$)/;
const TELLING = /\.(ya?ml|json)$|^helmfile\.ya?ml\.gotmpl$/i;
/** Other tools' settings look like objects, and no cluster takes them. */
const OF_TOOLS = /^(tanka\.dev|skaffold|kind\.x-k8s\.io|backstage\.io|eksctl\.io|k3d\.io|kubeadm\.k8s\.io)\//;
const DEEPEST = 8;

export async function surveyedFiles(tree: SourceTree): Promise<SurveyedFile[]> {
  const top = await tree.find('.');
  return top?.type === 'folder' ? filesIn(top, '.') : [];
}

async function filesIn(node: FolderNode, folder: string): Promise<SurveyedFile[]> {
  const children = [...(await node.children())]
    .filter(([name]) => !SKIPPED.test(name))
    .sort(([left], [right]) => (left < right ? -1 : 1));
  const lists = children.map(async ([name, child]): Promise<SurveyedFile[]> => {
    const path = posix.join(folder, name);
    if (child.type === 'folder') return path.split('/').length <= DEEPEST ? filesIn(child, path) : [];
    if (child.type !== 'file' || !TELLING.test(name)) return [];
    const text = await child
      .read()
      .then((bytes) => decodeText(bytes, path))
      .catch(() => '');
    return [{ path, name, folder, text, objects: objectsIn(text, path) }];
  });
  return (await Promise.all(lists)).flat();
}

function objectsIn(text: string, path: string): KubeObject[] {
  if (!looksLikeManifest(text)) return [];
  const { manifests, errors } = parseManifests(text, path);
  return errors.length > 0
    ? []
    : manifests.map(({ object }) => object).filter(({ apiVersion }) => !OF_TOOLS.test(apiVersion));
}

export function looksLikeManifest(text: string): boolean {
  return /\bapiVersion"?\s*:/.test(text) && /\bmetadata"?\s*:/.test(text);
}

export function isWithin(path: string, folder: string): boolean {
  return folder === '.' || path === folder || path.startsWith(`${folder}/`);
}
