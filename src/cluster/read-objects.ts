import { groupBy } from '../base/grouping.js';
import type { JsonObject } from '../kube/json.js';
import { groupKindOf, type KubeObject, keyOf, keyOfObject, type ObjectRef } from '../kube/object.js';
import { hasStatus } from './api-error.js';
import type { Cluster } from './cluster.js';

/** Up to this many objects of a kind, asking for each is cheaper than a list. */
const FEW = 8;
/** From this many objects in one namespace, its whole list is cheaper than asking for each. */
const MANY = 40;

export interface ReadOptions {
  /** What most of the objects match, so that a small target does not list a huge cluster. */
  labelSelector?: string;
  /** Namespaces known not to exist. */
  missingNamespaces?: Set<string>;
}

/** The objects that exist, by key. Absent means that the server said so: a 403 or a dead API throws. */
export async function readObjects(
  cluster: Cluster,
  refs: ObjectRef[],
  options: ReadOptions,
): Promise<Map<string, KubeObject>> {
  const found = new Map<string, KubeObject>();
  const possible = refs.filter(({ namespace }) => !options.missingNamespaces?.has(namespace ?? ''));
  const kinds = [...groupBy(possible, (ref) => `${ref.apiVersion} ${groupKindOf(ref)}`).values()];
  await Promise.all(kinds.map((ofKind) => readKind(cluster, ofKind, options.labelSelector, found)));
  return found;
}

async function readKind(
  cluster: Cluster,
  refs: ObjectRef[],
  labelSelector: string | undefined,
  found: Map<string, KubeObject>,
): Promise<void> {
  const wanted = new Set(refs.map(keyOf));
  const { apiVersion, kind } = refs[0] as ObjectRef;
  const shared = new Map<string, JsonObject>();
  const tryList = async (namespace: string | undefined, selector?: string): Promise<boolean> => {
    try {
      for await (const page of cluster.pages({ apiVersion, kind, namespace, labelSelector: selector })) {
        for (const object of page)
          if (wanted.has(keyOfObject(object))) found.set(keyOfObject(object), sharingFields(object, shared));
      }
      return true;
    } catch (error) {
      if (hasStatus(error, 403)) return false;
      throw error;
    }
  };

  const namespaces = [...groupBy(refs, (ref) => ref.namespace ?? '').values()];
  const listedAll =
    labelSelector && refs.length > FEW && namespaces.length > FEW && (await tryList(undefined, labelSelector));
  await Promise.all(
    namespaces.map(async (here) => {
      const { namespace } = here[0] as ObjectRef;
      if (labelSelector && !listedAll && here.length > FEW) await tryList(namespace, labelSelector);
      const rest = here.filter((ref) => !found.has(keyOf(ref)));
      if (rest.length >= MANY && namespace !== undefined && (await tryList(namespace))) return;
      for (const object of await Promise.all(rest.map((ref) => cluster.get(ref))))
        if (object) found.set(keyOfObject(object), object);
    }),
  );
}

/** Field ownership is about half of an object's size, and like objects have the same. */
function sharingFields(object: KubeObject, shared: Map<string, JsonObject>): KubeObject {
  for (const entry of object.metadata.managedFields ?? []) {
    const text = JSON.stringify(entry.fieldsV1);
    if (entry.fieldsV1 && !shared.has(text)) shared.set(text, entry.fieldsV1);
    entry.fieldsV1 = shared.get(text);
  }
  return object;
}
