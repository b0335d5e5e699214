import { Discovery } from './discovery.js';
import { hasStatus, Transport } from './transport.js';
import { type OnChange, type Watch, watchPath } from './watch.js';

/** Tests reach into objects freely. */
export type KubeObject = Record<string, any>;

const MERGE = { 'content-type': 'application/merge-patch+json' };

/**
 * A raw JSON client, separate from gateplan's so that the two cannot share a bug.
 * A kind is `Deployment`, or `Trellis.orchard.example` where several groups have it.
 */
export class Api {
  readonly http: Transport;
  private readonly discovery: Discovery;

  /** `namespace` stands in wherever a call or an object names none. */
  constructor(
    private readonly login: { server: string; cert: string; token: string },
    private readonly namespace?: string,
    shared?: Api,
  ) {
    this.http = shared?.http ?? new Transport(login);
    this.discovery = shared?.discovery ?? new Discovery(this.http);
  }

  in(namespace: string): Api {
    return new Api(this.login, namespace, this);
  }

  path(kind: string, name?: string, namespace = this.namespace): Promise<string> {
    return this.discovery.path(kind, namespace, name);
  }

  async get(kind: string, name: string, namespace?: string): Promise<KubeObject | undefined> {
    return this.http.json('GET', await this.path(kind, name, namespace)).catch(absent);
  }

  async list(
    kind: string,
    namespace?: string,
    selectors: { labelSelector?: string; fieldSelector?: string } = {},
  ): Promise<KubeObject[]> {
    const path = await this.path(kind, undefined, namespace);
    return (await this.http.json('GET', `${path}?${new URLSearchParams(selectors)}`)).items;
  }

  async create(object: KubeObject): Promise<KubeObject> {
    const path = await this.path(kindOf(object), undefined, object.metadata.namespace ?? this.namespace ?? 'default');
    return this.http.json('POST', path, { body: object });
  }

  /** A server-side apply. */
  async apply(object: KubeObject, { manager = 'lab', force = true, dryRun = false } = {}): Promise<KubeObject> {
    const path = await this.path(kindOf(object), object.metadata.name, object.metadata.namespace);
    const query = `fieldManager=${encodeURIComponent(manager)}&force=${force}${dryRun ? '&dryRun=All' : ''}`;
    return this.http.json('PATCH', `${path}?${query}`, {
      body: object,
      headers: { 'content-type': 'application/apply-patch+yaml' },
    });
  }

  /** A JSON merge patch: null removes a field, and a list is replaced whole. */
  async patch(
    kind: string,
    name: string,
    patch: object,
    namespace?: string,
    { manager = 'lab' } = {},
  ): Promise<KubeObject> {
    const path = `${await this.path(kind, name, namespace)}?fieldManager=${encodeURIComponent(manager)}`;
    return this.http.json('PATCH', path, { body: patch, headers: MERGE });
  }

  /** Merges into `status`. With a uid, it fails rather than touch a successor of the same name. */
  async patchStatus(kind: string, name: string, status: object, namespace?: string, uid?: string): Promise<KubeObject> {
    const path = `${await this.path(kind, name, namespace)}/status`;
    return this.http.json('PATCH', path, { body: { metadata: { uid }, status }, headers: MERGE });
  }

  /** Asks for deletion without waiting for it. An object that is already gone is no error. */
  async delete(kind: string, name: string, namespace?: string, options: object = {}): Promise<void> {
    const body = { propagationPolicy: 'Background', ...options };
    await this.http.text('DELETE', await this.path(kind, name, namespace), { body }).catch(absent);
  }

  async watch(kind: string, namespace: string | undefined, onChange: OnChange): Promise<Watch> {
    return watchPath(this.http, await this.path(kind, undefined, namespace), onChange);
  }
}

function kindOf({ kind, apiVersion }: KubeObject): string {
  return `${kind}.${apiVersion.includes('/') ? apiVersion : `/${apiVersion}`}`;
}

function absent(error: unknown): undefined {
  if (hasStatus(error, 404)) return undefined;
  throw error;
}
