// The objects that applications are rendered from: as git has them, or else as the cluster does.
import type { Manifest } from '../../base/manifest.js';
import { ApiError } from '../../cluster/api-error.js';
import { isKind, Kinds } from '../../kube/kinds.js';
import {
  describeRef,
  groupKindOf,
  type KindRef,
  type KubeObject,
  keyOf,
  keyOfObject,
  type ObjectRef,
  refOf,
} from '../../kube/object.js';
import { valueAt, withValueAt } from '../../kube/path.js';
import type { RenderContext } from '../reading.js';
import { cannotRender } from './scope.js';

export class Finder {
  /** By key. It grows as applications are rendered. */
  inGit = new Map<string, Manifest>();
  private readonly reads = new Map<string, Promise<Manifest[]>>();

  constructor(private readonly around: RenderContext) {}

  async find(ref: ObjectRef): Promise<Manifest | undefined> {
    const manifest = this.inGit.get(keyOf(ref));
    return manifest && !manifest.isSealed ? manifest : this.live(ref);
  }

  async findAll(kind: KindRef, namespace: string | undefined): Promise<Manifest[]> {
    const isWanted = ({ object }: Manifest): boolean =>
      isKind(object, kind) && (namespace ?? object.metadata.namespace) === object.metadata.namespace;
    const live = await this.read(`${groupKindOf(kind)} in ${namespace}`, () =>
      this.around.cluster?.list({ ...kind, namespace }),
    );
    return [
      ...[...this.inGit.values()].filter(isWanted),
      ...live.filter(({ object }) => !this.inGit.has(keyOfObject(object))),
    ];
  }

  /** What SOPS had no key for is taken to be as the cluster has it, key by key. */
  async unsealed(manifest: Manifest): Promise<Manifest> {
    const live = manifest.isSealed
      ? (await this.live(refOf(manifest.object)).catch(() => undefined))?.object
      : undefined;
    if (!live) return manifest;
    const object = (manifest.secretPaths ?? []).reduce((result, path) => {
      const isText = path[0] === 'stringData';
      const value = valueAt(live, isText ? path.with(0, 'data') : path);
      return value === undefined
        ? result
        : withValueAt(result, path, isText ? String(Buffer.from(String(value), 'base64')) : value);
    }, manifest.object);
    return { ...manifest, object };
  }

  private async live(ref: ObjectRef): Promise<Manifest | undefined> {
    return (await this.read(keyOf(ref), async () => [(await this.around.cluster?.get(ref)) ?? []].flat()))[0];
  }

  private read(key: string, ask: () => Promise<KubeObject[]> | undefined): Promise<Manifest[]> {
    const manifestOf = (object: KubeObject): Manifest => ({
      object,
      origin: { file: `${describeRef(refOf(object))} in the cluster` },
      secretPaths: isKind(object, Kinds.Secret) ? [['data']] : undefined,
    });
    if (!this.reads.has(key))
      this.reads.set(
        key,
        Promise.resolve(ask() ?? []).then((objects) => objects.map(manifestOf), refusal),
      );
    return this.reads.get(key) as Promise<Manifest[]>;
  }
}

export function refusal(error: unknown): never {
  throw error instanceof ApiError && error.status === 403
    ? cannotRender(error.message, 'Grant the planner that permission.')
    : error;
}
