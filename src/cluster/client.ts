import type { Discovery } from '../kube/api-resources.js';
import { type Json, stringifyJson } from '../kube/json.js';
import { groupOf, type KubeObject, type ObjectRef, refOf } from '../kube/object.js';
import { ApiError, hasStatus } from './api-error.js';
import { ResourceIndex } from './catalog.js';
import type { Cluster, DeleteOptions, RequestOptions, Selection, WatchEvent, WriteOptions } from './cluster.js';
import { readDiscovery } from './discovery.js';
import { addressOf } from './endpoint.js';
import { NoSuchRoute, notKubernetes } from './failures.js';
import { distinctPages, joinPages, readPages } from './listing.js';
import { collectionPath, objectPath, query, type Route } from './paths.js';
import type { ApiRequest, RequestSender } from './request-sender.js';
import { keepWatching } from './watch.js';

type WriteRequest = Pick<ApiRequest, 'method' | 'contentType' | 'body'> & {
  force?: true;
  fieldValidation?: 'Strict' | 'Ignore';
};

const PODS = { apiVersion: 'v1', plural: 'pods', namespaced: true };
const DEFINING_GROUPS = ['apiextensions.k8s.io', 'apiregistration.k8s.io'];
// The server reads an apply as YAML, which refuses these characters or takes them for line breaks.
const UNSAFE_IN_YAML = /[\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]/g;

export class Client implements Cluster {
  readonly context: string;
  readonly server: string;
  readonly defaultNamespace: string;
  private readonly catalog: ResourceIndex;

  constructor(
    private readonly sender: RequestSender,
    readonly close: () => void,
  ) {
    const { endpoint, closed } = sender.parts;
    this.context = endpoint.context;
    this.server = addressOf(endpoint);
    this.defaultNamespace = endpoint.namespace;
    this.catalog = new ResourceIndex(() => readDiscovery(sender), closed);
  }

  discover({ refresh = false } = {}): Promise<Discovery> {
    return refresh ? this.catalog.refresh() : this.catalog.discover();
  }

  async version(): Promise<string> {
    const { gitVersion } = await this.sender.json({ method: 'GET', path: '/version' });
    if (typeof gitVersion !== 'string') throw notKubernetes(this.sender.parts.endpoint, 'it has no version');
    return gitVersion;
  }

  serverTime(): number {
    return this.sender.serverTime();
  }

  get(ref: ObjectRef, { signal, urgent }: RequestOptions = {}): Promise<KubeObject | undefined> {
    return this.catalog.using(ref, { signal }, (resource) =>
      this.object({ method: 'GET', path: this.pathOf(resource, ref), signal, urgent }).catch(ignoreAbsence),
    );
  }

  read(path: string): Promise<Json> {
    return this.sender.json({ method: 'GET', path });
  }

  async list(selection: Selection, options: RequestOptions = {}): Promise<KubeObject[]> {
    return (await joinPages(readPages(this.sender, this.catalog, selection, options)))?.objects ?? [];
  }

  pages(selection: Selection, options: RequestOptions & { pageSize?: number } = {}): AsyncIterable<KubeObject[]> {
    return distinctPages(readPages(this.sender, this.catalog, selection, options));
  }

  watch(selection: Selection, listener: (event: WatchEvent) => void, signal: AbortSignal): void {
    void keepWatching({ sender: this.sender, catalog: this.catalog, selection, listener, signal });
  }

  async logs(pod: ObjectRef, { container, tailLines, previous }: Parameters<Cluster['logs']>[1]): Promise<string> {
    const path = `${this.pathOf(PODS, pod)}/log${query({ container, tailLines, previous })}`;
    return this.sender.text({ method: 'GET', path, accept: 'application/json, */*', brief: true });
  }

  apply(object: KubeObject, options?: WriteOptions): Promise<KubeObject> {
    const body = stringifyJson(object).replace(UNSAFE_IN_YAML, unicodeEscape);
    const contentType = 'application/apply-patch+yaml';
    // An apply refuses unknown fields in any case. More validation only parses it again, for keys that JSON cannot repeat.
    const write: WriteRequest = { method: 'PATCH', contentType, body, force: true, fieldValidation: 'Ignore' };
    return this.write(refOf(object), write, options);
  }

  create(object: KubeObject, options?: WriteOptions): Promise<KubeObject> {
    // A review has no metadata.
    const ref = refOf({ ...object, metadata: object.metadata ?? { name: '' } });
    return this.write(ref, { method: 'POST', body: stringifyJson(object), fieldValidation: 'Strict' }, options);
  }

  update(object: KubeObject, options?: WriteOptions): Promise<KubeObject> {
    return this.write(refOf(object), { method: 'PUT', body: stringifyJson(object) }, options);
  }

  patch(ref: ObjectRef, patch: Json, options?: WriteOptions): Promise<KubeObject> {
    const contentType = 'application/merge-patch+json';
    return this.write(ref, { method: 'PATCH', contentType, body: stringifyJson(patch) }, options);
  }

  async delete(ref: ObjectRef, options: DeleteOptions): Promise<void> {
    const body = stringifyJson({
      apiVersion: 'v1',
      kind: 'DeleteOptions',
      propagationPolicy: options.propagation,
      preconditions: { uid: options.uid, resourceVersion: options.resourceVersion },
      // With a body, the server ignores the options in the query.
      dryRun: options.dryRun ? ['All'] : undefined,
    });
    await this.catalog.using(ref, { signal: options.signal }, (resource) => {
      const path = this.pathOf(resource, ref) + query({ dryRun: options.dryRun ? 'All' : undefined });
      return this.sender.text({ ...options, method: 'DELETE', path, body }).catch(ignoreAbsence);
    });
  }

  async evict(pod: ObjectRef, { uid, ...options }: WriteOptions & { uid: string }): Promise<void> {
    const body = stringifyJson({
      apiVersion: 'policy/v1',
      kind: 'Eviction',
      metadata: { name: pod.name, namespace: pod.namespace },
      deleteOptions: { preconditions: { uid } },
    });
    const path = `${this.pathOf(PODS, pod)}/eviction${query({ dryRun: options.dryRun ? 'All' : undefined })}`;
    await this.sender.text({ ...options, method: 'POST', path, body }).catch(ignoreAbsence);
  }

  private async write(ref: ObjectRef, write: WriteRequest, options: WriteOptions = {}): Promise<KubeObject> {
    const { dryRun, signal, manager: fieldManager = 'gateplan' } = options;
    const { force, fieldValidation } = write;
    const parameters = query({ fieldManager, force, fieldValidation, dryRun: dryRun ? 'All' : undefined });
    const written = await this.catalog.using(ref, { exact: true, dryRun, signal }, (resource) => {
      const path =
        write.method === 'POST'
          ? collectionPath(resource, ref.namespace || this.defaultNamespace)
          : this.pathOf(resource, ref) + (options.subresource ? `/${options.subresource}` : '');
      return this.object({ ...options, ...write, path: path + parameters });
    });
    if (!written) throw new ApiError(404, 'UnknownKind', `the cluster has no kind ${ref.kind} in ${ref.apiVersion}`);
    if (!dryRun && DEFINING_GROUPS.includes(groupOf(ref.apiVersion))) {
      this.catalog.expect((written.spec as { group?: string } | undefined)?.group ?? '');
    }
    return written;
  }

  private object(request: ApiRequest): Promise<KubeObject> {
    return this.sender.json(request) as Promise<unknown> as Promise<KubeObject>;
  }

  private pathOf(resource: Route, { namespace, name }: ObjectRef): string {
    return objectPath(resource, namespace || this.defaultNamespace, name);
  }
}

function ignoreAbsence(error: unknown): undefined {
  if (hasStatus(error, 404) && !(error instanceof NoSuchRoute)) return undefined;
  throw error;
}

function unicodeEscape(character: string): string {
  return `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`;
}
