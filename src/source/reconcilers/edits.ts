// Flux and Argo CD both write their own settings into the kustomization that they build.
import { posix } from 'node:path';
import type { Json, JsonObject } from '../../kube/json.js';
import { itemsOf } from '../../kube/kinds.js';
import type { SourceTree } from '../tree.js';

export function appended(own: Json | undefined, more: Json[]): Json | undefined {
  return more.length > 0 ? [...itemsOf(own as Json[]), ...more] : own;
}

/** Each takes the place of the kustomization's own entry for that name. */
export function withImages(own: Json | undefined, images: JsonObject[]): Json | undefined {
  if (images.length === 0) return own;
  return [...new Map([...itemsOf(own as JsonObject[]), ...images].map((image) => [image?.name, image])).values()];
}

export async function existingComponents(
  tree: SourceTree,
  path: string,
  { components, ignoreMissingComponents }: { components?: string[]; ignoreMissingComponents?: boolean } = {},
): Promise<string[]> {
  const all = itemsOf(components).map(String);
  const found = await Promise.all(all.map((one) => !ignoreMissingComponents || tree.find(posix.join(path, one))));
  return all.filter((_, index) => found[index]);
}
