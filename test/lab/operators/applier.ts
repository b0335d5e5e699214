// What the stand-ins for Flux's controllers share: applying objects under a field manager, and pruning by an inventory.
import { parseAllDocuments } from 'yaml';
import type { Api, KubeObject } from '../api.js';
import { merge } from '../manifests.js';

export const REQUESTED_AT = 'reconcile.fluxcd.io/requestedAt';

export const documentsIn = (text: string): KubeObject[] =>
  parseAllDocuments(text, { version: '1.1' }).flatMap((document) => document.toJS() ?? []);

export function labelled(object: KubeObject, { apiVersion, metadata: { name, namespace } }: KubeObject): KubeObject {
  const [group] = apiVersion.split('/');
  return merge(object, { metadata: { labels: { [`${group}/name`]: name, [`${group}/namespace`]: namespace } } });
}

export function entryOf({ apiVersion, kind, metadata: { name, namespace = '' } }: KubeObject) {
  const [v, group = ''] = apiVersion.split('/').reverse();
  return { id: [namespace, name, group, kind].join('_'), v };
}

/** Deletes what the owner's inventory has beyond `kept`. */
export async function prune(api: Api, owner: KubeObject, kept: KubeObject[], isKept: (live: KubeObject) => boolean) {
  const ids = kept.map((object) => entryOf(object).id);
  for (const { id, v } of owner.status?.inventory?.entries ?? []) {
    const [namespace, name, group, kind] = id.split('_');
    const type = `${kind}.${group}/${v}`;
    const live = !ids.includes(id) && (await api.get(type, name, namespace));
    if (live && !isKept(live)) await api.delete(type, name, namespace);
  }
}

/** Resolves to why the server refused it, if it did. */
export async function refusalOf(api: Api, object: KubeObject, manager: string, dryRun = false) {
  return api.apply(object, { manager, dryRun }).then(
    () => undefined,
    (error: Error) => error.message,
  );
}

export function conditions(
  { metadata }: KubeObject,
  ...all: [type: string, status: string, reason: string, message?: string][]
) {
  return all.map(([type, status, reason, message = reason]) => ({
    type,
    status,
    reason,
    message,
    observedGeneration: metadata.generation,
    lastTransitionTime: new Date().toISOString(),
  }));
}
