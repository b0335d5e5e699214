import type { Discovery } from '../kube/api-resources.js';
import type { Json } from '../kube/json.js';
import type { KindRef, KubeObject, ObjectRef } from '../kube/object.js';

/** Objects of one kind. With no namespace, a namespaced kind is read across all of them. */
export interface Selection extends KindRef {
  namespace?: string;
  labelSelector?: string;
  fieldSelector?: string;
}

export interface RequestOptions {
  signal?: AbortSignal;
  /** Skips the queue and has a connection of its own, so that a lease renewal is never starved by other requests. */
  urgent?: boolean;
}

export interface WriteOptions extends RequestOptions {
  /** The field manager. Default: `gateplan`. */
  manager?: string;
  dryRun?: boolean;
  subresource?: 'status';
  /** Runs just before every attempt, retries included, after any wait in the queue. It throws to cancel the write. */
  beforeSend?: () => void;
  /** Gets the text of each `Warning` header. */
  onWarning?: (warning: string) => void;
}

export interface DeleteOptions extends WriteOptions {
  uid?: string;
  resourceVersion?: string;
  propagation: 'Foreground' | 'Background' | 'Orphan';
}

export type WatchEvent =
  /** The whole selection: first, and again after a watch expired. It replaces all that was known. */
  | { type: 'listed'; objects: KubeObject[] }
  | { type: 'changed'; object: KubeObject }
  | { type: 'deleted'; object: KubeObject }
  /** What was known can no longer be trusted, until the next `listed`. The watch keeps trying. */
  | { type: 'interrupted'; error: Error };

/**
 * One API server, spoken to in raw JSON. Every object returned has `apiVersion` and `kind`, list items too.
 * A refusal throws an `ApiError`. Throttling, server errors and lost connections are first retried, a bounded
 * number of times, so a write may take effect twice: callers make theirs idempotent or conditional.
 */
export interface Cluster {
  /** The kubeconfig context's name, or `in-cluster`. */
  readonly context: string;
  readonly server: string;
  /** The context's namespace, or `default`. */
  readonly defaultNamespace: string;

  /** Cached. The other methods refresh it themselves, once, when they meet a kind that it lacks. */
  discover(options?: { refresh?: boolean }): Promise<Discovery>;
  /** The server's `gitVersion`, such as `v1.34.3`. */
  version(): Promise<string>;
  /** The server's clock in epoch milliseconds, from the `Date` header of its latest response, so to the second. */
  serverTime(): number;

  /** Undefined only when the server says that the object, or its whole kind, does not exist. */
  get(ref: ObjectRef, options?: RequestOptions): Promise<KubeObject | undefined>;
  /** Whatever the server has at a path, for a program that asks through us. */
  read(path: string): Promise<Json>;
  /** Every page. A kind that does not exist has no objects; a 403 or an unavailable API throws. */
  list(selection: Selection, options?: RequestOptions): Promise<KubeObject[]>;
  /** The same, a page at a time, for callers that keep little of it or stop early. */
  pages(selection: Selection, options?: RequestOptions & { pageSize?: number }): AsyncIterable<KubeObject[]>;
  /** Lists, then watches and resumes until `signal` aborts. */
  watch(selection: Selection, listener: (event: WatchEvent) => void, signal: AbortSignal): void;
  logs(pod: ObjectRef, options: { container: string; tailLines: number; previous?: boolean }): Promise<string>;

  /** A forced server-side apply, with strict field validation. */
  apply(object: KubeObject, options?: WriteOptions): Promise<KubeObject>;
  /** A POST, with strict field validation. Also for reviews, such as SelfSubjectAccessReview. */
  create(object: KubeObject, options?: WriteOptions): Promise<KubeObject>;
  /** A PUT, conditional on the object's `resourceVersion`. */
  update(object: KubeObject, options?: WriteOptions): Promise<KubeObject>;
  /** A JSON merge patch. A `resourceVersion` or `uid` in its metadata is a precondition. */
  patch(ref: ObjectRef, patch: Json, options?: WriteOptions): Promise<KubeObject>;
  /** Resolves once the server accepts the request, or says that the object is already gone. */
  delete(ref: ObjectRef, options: DeleteOptions): Promise<void>;

  /** The same, unless a disruption budget refuses: see `isBudgetRefusal`. */
  evict(pod: ObjectRef, options: WriteOptions & { uid: string }): Promise<void>;

  /** Closes every connection, so that the process can end. */
  close(): void;
}
