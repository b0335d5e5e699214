// A Secret that git lacks may be filled in from an object that git has, such as an ExternalSecret or a SealedSecret.

import { isJsonObject, type Json, jsonEqual } from '../../kube/json.js';
import { isCustom } from '../../kube/kinds.js';
import { type KubeObject, keyOf, keyOfObject, type ObjectRef } from '../../kube/object.js';
import { valueAt } from '../../kube/path.js';
import type { DataMap } from './data-map.js';

const NAMES_ITS_SECRET = [
  ['target', 'name'],
  ['destination', 'name'],
  ['template', 'metadata', 'name'],
  ['secretName'],
  ['writeConnectionSecretToRef', 'name'],
];
/** These say when and how the Secret is written, and not what it has. */
const NOT_ITS_CONTENT =
  /^(refresh\w+|\w*[iI]nterval|(creation|deletion)Policy|metadata|immutable|auth|caBundle|caProvider|rolloutRestartTargets)$/;
const BY_KEY = /^(encryptedData|data|stringData)$/;

function fills(object: KubeObject, { name, namespace }: ObjectRef, secret: KubeObject | undefined): boolean {
  if (!isCustom(object) || object.metadata.namespace !== namespace) return false;
  if (secret?.metadata.ownerReferences?.some(({ uid }) => uid === object.metadata.uid)) return true;
  const named = NAMES_ITS_SECRET.map((path) => valueAt(object, ['spec', ...path])).find(Boolean);
  return (
    (named ??
      (/Secret|Password|Item$/.test(object.kind) && !/Store|^Push/.test(object.kind) && object.metadata.name)) === name
  );
}

/** The part of a spec that may decide the value of one key. `template`: the text that the key is made from. */
function partFor(key: string, template: string, value: Json | undefined, field = ''): Json | undefined {
  const isForKey = (name: unknown): boolean => name === key || template.includes(String(name));
  if (Array.isArray(value))
    return value.filter((item) => !isJsonObject(item) || !item.secretKey || isForKey(item.secretKey));
  if (!isJsonObject(value)) return value;
  const entries = Object.entries(value)
    .filter(([name]) => (BY_KEY.test(field) ? isForKey(name) : !NOT_ITS_CONTENT.test(name)))
    .map(([name, child]) => [name, partFor(key, template, child, name)])
    .filter(([, child]) => child !== undefined);
  return entries.length > 0 ? Object.fromEntries(entries) : undefined;
}

function recipeOf({ objects }: DataMap, key: string, source: KubeObject): Json | undefined {
  const templates = [['target', 'template'], ['template']].map((path) =>
    valueAt(source, ['spec', ...path, 'data', key]),
  );
  const { kind = 'SecretStore', name } = (valueAt(source, ['spec', 'secretStoreRef']) ?? {}) as Partial<ObjectRef>;
  const namespace = kind.startsWith('Cluster') ? undefined : source.metadata.namespace;
  const store = name && objects.get(keyOf({ apiVersion: source.apiVersion, kind, namespace, name }));
  return partFor(key, templates.join(' '), {
    spec: source.spec as Json,
    store: store ? valueAt(store, ['spec', 'provider']) : undefined,
  });
}

export function sourcesOf({ objects, get }: DataMap, secret: ObjectRef): KubeObject[] {
  return [...objects.values()].filter((object) => fills(object, secret, get(secret)));
}

/** The object that fills in this key, if it is new, gone, or asks for something else than before. */
export function changedSourceOf(
  before: DataMap,
  after: DataMap,
  secret: ObjectRef,
  key: string,
): KubeObject | undefined {
  const sources = sourcesOf(after, secret);
  if (sources.length === 0 && !after.get(secret) && !before.get(secret)) return sourcesOf(before, secret)[0];
  return sources.find((source) => {
    const was = before.objects.get(keyOfObject(source));
    return (
      !was ||
      !fills(was, secret, before.get(secret)) ||
      !jsonEqual(recipeOf(before, key, was), recipeOf(after, key, source))
    );
  });
}
