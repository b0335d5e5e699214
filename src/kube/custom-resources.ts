// What the spec of a custom resource suggests, where no profile knows its kind.
import { isJsonObject, type Json } from './json.js';
import type { KubeObject } from './object.js';

export const COUNT =
  /^(replicas?|replicaCount|instances|numberOfInstances|shards|shardsCount|size|count|nodes|members)$/;
const OF_PODS = /^(image|imageName|version|podTemplate|podSpec|containers)$/;
const OF_STORAGE = /volumeClaim|claimName|persistentVolume|^persistence$|^storage(Class(Name)?|Size|Spec)?$|pvc/i;

/** The name of the first field that matches and is switched on. */
function fieldLike(pattern: RegExp, value: Json | undefined): string | undefined {
  if (Array.isArray(value)) return value.map((item) => fieldLike(pattern, item)).find(Boolean);
  if (!isJsonObject(value)) return undefined;
  return Object.entries(value)
    .filter(([, child]) => isOn(child))
    .map(([name, child]) => (pattern.test(name) ? name : fieldLike(pattern, child)))
    .find(Boolean);
}

function isOn(value: Json | undefined): boolean {
  if (!isJsonObject(value)) return Array.isArray(value) ? value.length > 0 : Boolean(value);
  return value.enabled !== false && !value.emptyDir && value.type !== 'ephemeral' && Object.keys(value).length > 0;
}

export function storageFieldOf({ spec }: KubeObject): string | undefined {
  return fieldLike(OF_STORAGE, spec as Json);
}

export function mayRunPods({ spec }: KubeObject): boolean {
  return [COUNT, OF_PODS, OF_STORAGE].some((pattern) => fieldLike(pattern, spec as Json));
}
