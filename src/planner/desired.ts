import { isJsonObject } from '../kube/json.js';
import { isKind, Kinds } from '../kube/kinds.js';
import type { Manifest } from '../kube/manifest.js';
import { OWNER_LABEL } from '../kube/marks.js';
import { groupOf, type KubeObject, keyOf, type ObjectRef, refOf } from '../kube/object.js';
import type { Path } from '../kube/path.js';
import type { Origin, Problem } from '../kube/problem.js';
import { annotationsThatCopySecrets, secretPathsOf } from '../plan/secrets.js';
import type { Catalog } from './catalog.js';
import { type Complain, type Directives, readDirectives } from './directives.js';

/** A manifest, ready to be sent. */
export interface Desired {
  key: string;
  ref: ObjectRef;
  manifest: KubeObject;
  origin: Origin;
  secretPaths: Path[];
  directives: Directives;
}

export interface Resolved {
  desired: Map<string, Desired>;
  errors: Problem[];
}

/** What `kubectl get -o yaml` adds, and the server would refuse or ignore. */
const SERVER_METADATA = ['uid', 'resourceVersion', 'generation', 'creationTimestamp', 'managedFields', 'selfLink'];
const LAST_APPLIED = 'kubectl.kubernetes.io/last-applied-configuration';

/** Gives each manifest its namespace and its owner, and reports every fault that needs no dry run. */
export function resolveManifests(
  manifests: Manifest[],
  catalog: Catalog,
  target: { namespace: string; owner: string },
): Resolved {
  const desired = new Map<string, Desired>();
  const errors: Problem[] = [];
  for (const { object, origin } of manifests) {
    const resource = catalog.find(object);
    const namespace = resource?.namespaced === false ? undefined : object.metadata.namespace || target.namespace;
    const ref = refOf({ ...object, metadata: { name: object.metadata.name, namespace } });
    const key = keyOf(ref);
    const complainOf =
      (code: string): Complain =>
      (message, next) =>
        errors.push({ code, message, next, object: ref, origin });

    if (!resource) errors.push({ ...unknownKind(object, catalog), object: ref, origin });
    if ([ref.name, namespace ?? ''].some((part) => /[/%]|^\.\.?$/.test(part))) {
      complainOf('invalid-manifest')('A name or namespace cannot be "." or "..", or hold "/" or "%".', 'Rename it.');
    }
    const twin = desired.get(key)?.origin;
    if (twin) {
      const place = twin.line ? `${twin.file}:${twin.line}` : twin.file;
      complainOf('duplicate-object')(`It is defined twice: here, and at ${place}.`, 'Remove or rename one of them.');
      continue;
    }
    const manifest = withSecretData(prepared(object, namespace, target.owner), complainOf('invalid-manifest'));
    const directives = readDirectives(manifest, complainOf('invalid-annotation'));
    const secretPaths = secretPathsOf(manifest, annotationsThatCopySecrets(manifest));
    desired.set(key, { key, ref, manifest, origin, secretPaths, directives });
  }
  return { desired, errors };
}

function prepared(object: KubeObject, namespace: string | undefined, owner: string): KubeObject {
  const { status: _status, ...content } = object;
  const given = Object.entries(object.metadata).filter(
    ([key, value]) => !SERVER_METADATA.includes(key) && value !== null,
  );
  const metadata = { ...Object.fromEntries(given), name: object.metadata.name, namespace } as KubeObject['metadata'];
  metadata.labels = { ...metadata.labels, [OWNER_LABEL]: owner };
  if (metadata.annotations?.[LAST_APPLIED] !== undefined) {
    const { [LAST_APPLIED]: _copy, ...annotations } = metadata.annotations;
    metadata.annotations = annotations;
  }
  return { ...content, metadata };
}

/** A key sent as `stringData` belongs to no field manager, and so would stay when it leaves git. */
function withSecretData(object: KubeObject, complain: Complain): KubeObject {
  if (!isKind(object, Kinds.Secret)) return object;
  const { stringData, data, ...rest } = object;
  const textOf = (field: string, map: unknown): [string, string][] => {
    if (!isJsonObject(map ?? {})) complain(`${field} is not a map.`, 'Give it as key: value lines.');
    return Object.entries(isJsonObject(map) ? map : {}).map(([key, value]) => {
      if (typeof (value ?? '') !== 'string') complain(`${field}.${key} is not a string.`, 'Put its value in quotes.');
      return [key, typeof value === 'string' ? value : ''];
    });
  };
  const encoded = textOf('data', data).map(([key, value]) => {
    const compact = value.replace(/[\r\n]/g, '');
    if (compact.length % 4 !== 0 || !/^[A-Za-z0-9+/]*={0,2}$/.test(compact)) {
      complain(`data.${key} is not base64.`, 'Encode it, or move it to stringData.');
    }
    return [key, compact];
  });
  const plain = textOf('stringData', stringData).map(([key, value]) => [key, Buffer.from(value).toString('base64')]);
  return encoded.length + plain.length > 0 ? { ...rest, data: Object.fromEntries([...encoded, ...plain]) } : rest;
}

function unknownKind({ apiVersion, kind }: KubeObject, catalog: Catalog): Problem {
  if (catalog.discovery.unavailable.includes(apiVersion)) {
    return {
      code: 'api-unavailable',
      message: `The cluster's API for ${apiVersion} does not answer.`,
      next: 'See which APIService is not available: kubectl get apiservices',
    };
  }
  const namesakes = catalog.named(kind);
  const served = namesakes.find((other) => groupOf(other.apiVersion) === groupOf(apiVersion)) ?? namesakes[0];
  return {
    code: 'unknown-kind',
    message: `The cluster has no kind ${kind} in ${apiVersion}, and no CRD in this target defines it.`,
    next: served
      ? `Did you mean apiVersion: ${served.apiVersion} and kind: ${served.kind}?`
      : 'Check the spelling, or add its CRD to the sources.',
  };
}
