// What the rendering of one application is given, and what it returns.
import type { Application } from '../../base/application.js';
import type { Manifest } from '../../base/manifest.js';
import { GateplanError } from '../../base/problem.js';
import { isKind, Kinds } from '../../kube/kinds.js';
import { describeRef, type KindRef, type KubeObject, type ObjectRef } from '../../kube/object.js';
import { overlaps } from '../../kube/path.js';
import type { ParsedManifests } from '../parse-manifests.js';
import type { Reading, RenderContext } from '../reading.js';
import { type WithDecoy, withDecoys } from '../render/decoys.js';

export interface ReconcilerScope {
  reading: Reading;
  around: RenderContext;
  /** Finds an object in git, or else in the cluster. */
  find(ref: ObjectRef): Promise<Manifest | undefined>;
  /** The same, for all of one kind in a namespace. */
  findAll(kind: KindRef, namespace: string | undefined): Promise<Manifest[]>;
}

export interface Rendered
  extends ParsedManifests,
    Pick<Application, 'namespace' | 'readsCommit' | 'standsInFor' | 'repository' | 'release'> {}

export function cannotRender(message: string, next?: string): GateplanError {
  return new GateplanError({ code: 'unrendered', message, next });
}

export async function required<T extends KubeObject>({ find, around }: ReconcilerScope, ref: ObjectRef): Promise<T> {
  const found = await find(ref);
  if (found) return found.object as T;
  throw absent(ref, around);
}

export function absent(ref: ObjectRef, { cluster }: RenderContext): GateplanError {
  const where = cluster ? 'in neither git nor the cluster' : 'not to be read from git, and no cluster was asked';
  return cannotRender(`The application needs ${describeRef(ref)}, which is ${where}.`);
}

export function variantsOf<T extends KubeObject>({ object, secretPaths }: Manifest): WithDecoy<T> {
  return { plain: object as T, decoy: withDecoys(object, secretPaths) as T };
}

export interface Substitute {
  text: string;
  isSecret: boolean;
}

/** The keys of a ConfigMap or a Secret. */
export function settingsOf({ object, secretPaths = [] }: Manifest): Map<string, Substitute> {
  const isSecret = isKind(object, Kinds.Secret);
  const entriesOf = (field: string): [string, Substitute][] =>
    Object.entries(object[field] ?? {}).map(([key, value]) => [
      key,
      {
        text: isSecret && field === 'data' ? Buffer.from(String(value), 'base64').toString() : String(value),
        isSecret: isSecret || secretPaths.some((path) => overlaps(path, [field, key])),
      },
    ]);
  return new Map([...entriesOf('data'), ...entriesOf('stringData')]);
}

/** The Namespace that a reconciler creates, when told to, for what it deploys. */
export function namespaceFor(name: string, { origin }: Manifest): Manifest {
  return { object: { ...Kinds.Namespace, metadata: { name } }, origin, isOnlyCreated: true };
}
