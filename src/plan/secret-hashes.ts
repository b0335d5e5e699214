// A fast hash of a secret lets anyone test guesses against it. Other tools put such hashes in names and annotations.
import { isJsonObject, type Json } from '../kube/json.js';
import { isKind, Kinds } from '../kube/kinds.js';
import type { KubeObject, ObjectRef } from '../kube/object.js';
import type { Path } from '../kube/path.js';
import { configurationOf } from '../kube/pods.js';

/** What kustomize appends to a generated object's name, in the digits that it uses. */
export const NAME_SUFFIX = /(?<=-)[2456789bcdfghkmt]{10}(?![a-z\d])/g;
const HASHES = /-[2456789bcdfghkmt]{10}(?![a-z\d])|"[\da-f]{8,128}"/g;
const CHECKSUM_NAME = /checksum|hash|sha\d|md5|secret/i;
const OTHER_HASHES = /(template|revision)-hash|git(?!lab|ea)|commit|image/i;

export function suffixOf(name: string): string | undefined {
  return /-([2456789bcdfghkmt]{10})$/.exec(name)?.[1];
}

export function isGeneratedSecret(ref: ObjectRef): boolean {
  return isKind(ref, Kinds.Secret) && suffixOf(ref.name) !== undefined;
}

/** Gives each hash in a JSON text its number, so that the text still shows which of them are equal. */
export function withHashesNumbered(json: string): string {
  const numbers = new Map<string, number>();
  return json.replace(HASHES, (found) => {
    if (!numbers.has(found)) numbers.set(found, numbers.size);
    return `#${numbers.get(found)}`;
  });
}

/** The checksums that may be of a secret: by their names, or since the pod reads one. `holdsSecret`: of a ConfigMap. */
export function secretChecksumsOf(object: KubeObject, holdsSecret: (ref: ObjectRef) => boolean = () => false): Path[] {
  if (isKind(object, Kinds.Crd)) return [];
  const readsSecret = (): boolean =>
    configurationOf(object, false).some((ref) => isKind(ref, Kinds.Secret) || holdsSecret(ref));
  const isChecksum = (name: string, value: Json | undefined): boolean =>
    typeof value === 'string' &&
    /^[\da-f]{8,128}$/.test(value) &&
    CHECKSUM_NAME.test(name) &&
    !OTHER_HASHES.test(name) &&
    (/secret|password|credential/i.test(name) || readsSecret());
  const within = (value: Json | undefined, path: Path): Path[] => {
    if (Array.isArray(value))
      return value.flatMap((item) => {
        if (!isJsonObject(item) || typeof item.name !== 'string') return [];
        const place = [...path, { name: item.name }];
        return isChecksum(item.name, item.value) ? [[...place, 'value']] : within(item, place);
      });
    if (!isJsonObject(value)) return [];
    const isMarks = /(nnotations|abels)$/.test(String(path.at(-1)));
    return Object.entries(value).flatMap(([key, field]) => {
      if (typeof field !== 'object') return isMarks && isChecksum(key, field) ? [[...path, key]] : [];
      return /^(selector|status|managedFields)$/.test(key) ? [] : within(field, [...path, key]);
    });
  };
  return within(object as Json, []);
}

/** Whether the object has a hash of a secret that no mask on its secret fields would cover. */
export function quotesSecretHash(object: KubeObject): boolean {
  // A generated ConfigMap may repeat a password.
  return configurationOf(object).some(({ name }) => suffixOf(name)) || secretChecksumsOf(object).length > 0;
}
