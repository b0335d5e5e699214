// The values that a container is given: in its environment, and in files from ConfigMaps and Secrets.
import { posix } from 'node:path';
import { type ConfigSource, type Container, isKind, itemsOf, Kinds } from './kinds.js';
import type { KindRef, KubeObject, ObjectRef } from './object.js';
import { valueAt } from './path.js';
import { podTemplateOf } from './pods.js';

export interface Setting {
  /** Absent where it cannot be known, as for a field of the pod or a Secret that was not read. */
  value?: string;
  /** The ConfigMap or Secret that has it. */
  source?: { ref: ObjectRef; key: string };
}

export interface Settings {
  variables: ReadonlyMap<string, Setting>;
  file(path: string): Setting | undefined;
  /** Fills in `$(NAME)`, but never with a Secret's value. */
  expand(text: string): string;
}

export type Lookup = (ref: ObjectRef) => KubeObject | undefined;

export function settingsOf(owner: KubeObject, container: Container, lookup: Lookup): Settings {
  const { namespace } = owner.metadata;
  const refTo = (kind: KindRef, name: unknown): ObjectRef => ({ ...kind, namespace, name: String(name) });
  const read = (ref: ObjectRef, key: string): Setting => ({ value: textAt(lookup(ref), key), source: { ref, key } });
  const variables = new Map<string, Setting>();
  const expand = (text: string): string =>
    text.replace(/\$\((\w+)\)/g, (whole, name) => {
      const setting = variables.get(name);
      return setting && !isSecret(setting) ? (setting.value ?? whole) : whole;
    });

  for (const { prefix = '', configMapRef, secretRef } of itemsOf(container.envFrom)) {
    const ref = secretRef ? refTo(Kinds.Secret, secretRef.name) : refTo(Kinds.ConfigMap, configMapRef?.name);
    for (const key of Object.keys(lookup(ref)?.data ?? {})) variables.set(prefix + key, read(ref, key));
  }
  for (const { name, value = '', valueFrom } of itemsOf(container.env)) {
    const from = valueFrom?.secretKeyRef ?? valueFrom?.configMapKeyRef;
    const kind = valueFrom?.secretKeyRef ? Kinds.Secret : Kinds.ConfigMap;
    if (from) variables.set(String(name), read(refTo(kind, from.name), String(from.key)));
    else variables.set(String(name), valueFrom ? {} : { value: expand(String(value)) });
  }

  const secretsIn = (name: string): ConfigSource[] => {
    const { secret, projected } = itemsOf(podTemplateOf(owner)?.spec?.volumes).find((one) => one.name === name) ?? {};
    return secret
      ? [{ ...secret, name: secret.secretName }]
      : itemsOf(projected?.sources).flatMap((one) => one.secret ?? []);
  };
  const file = (path: string): Setting | undefined => {
    const candidates = itemsOf(container.volumeMounts).flatMap(({ name, mountPath, subPath = '' }) => {
      const inside = pathWithin(String(mountPath), path);
      if (inside === undefined) return [];
      const fileName = posix.join(String(subPath), inside);
      return secretsIn(name).flatMap(({ name: secret, items }) => {
        const key = items ? itemsOf(items).find((item) => item.path === fileName)?.key : fileName;
        return key ? read(refTo(Kinds.Secret, secret), key) : [];
      });
    });
    return candidates.find(({ value }) => value !== undefined) ?? candidates[0];
  };
  return { variables, file, expand };
}

/** By a convention of images, `NAME_FILE` names a file that has the value of `NAME`. */
export function variableOrFileOf({ variables, file }: Settings, name: string): Setting {
  const path = variables.get(`${name}_FILE`);
  return (path && file(path.value ?? '')) ?? variables.get(name) ?? {};
}

export function isSecret({ source }: Setting): boolean {
  return source !== undefined && isKind(source.ref, Kinds.Secret);
}

/** The way from a folder down to a path, or undefined if the path is not in it. */
export function pathWithin(folder: string, path: string): string | undefined {
  const relative = posix.relative(posix.resolve('/', folder), posix.resolve('/', path));
  return relative === '..' || relative.startsWith('../') ? undefined : relative;
}

function textAt(config: KubeObject | undefined, key: string): string | undefined {
  const value = valueAt(config, ['data', key]);
  if (!config || typeof value !== 'string') return undefined;
  return isKind(config, Kinds.Secret) ? Buffer.from(value, 'base64').toString('latin1') : value;
}
