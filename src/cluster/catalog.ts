import type { ApiResource, Discovery } from '../kube/api-resources.js';
import { groupKindOf, groupOf, type KindRef } from '../kube/object.js';
import { pause, unlessAborted } from './abort.js';
import { ApiError } from './api-error.js';
import { NoSuchRoute } from './failures.js';
import { backoff } from './retry.js';

export interface ResourceOptions {
  /** A write names its version. To read or delete, any served version will do. */
  exact?: boolean;
  dryRun?: boolean;
  signal?: AbortSignal;
}

const MISS_TRUSTED_MS = 500;
const DEFINITION_LAG_MS = 5000;
const REROUTE_ATTEMPTS = 7;

/** Remembers what the server serves, and decides when to ask again. */
export class ResourceIndex {
  private discovery?: Discovery;
  private byKind = new Map<string, ApiResource[]>();
  private running?: Promise<Discovery>;
  private following?: Promise<Discovery>;
  private readonly missedAt = new Map<string, number>();
  private readonly definedAt = new Map<string, number>();

  constructor(
    private readonly read: () => Promise<Discovery>,
    private readonly closed: AbortSignal,
  ) {}

  async discover(): Promise<Discovery> {
    return this.discovery ?? this.running ?? this.refresh();
  }

  /** An answer that was asked for after this call. Everyone who arrives during one request shares the next. */
  refresh(): Promise<Discovery> {
    if (this.running) {
      const again = (): Promise<Discovery> => {
        this.following = undefined;
        return this.running ?? this.refresh();
      };
      this.following ??= this.running.then(again, again);
      return this.following;
    }
    this.running = this.read()
      .then((discovery) => this.remember(discovery))
      .finally(() => {
        this.running = undefined;
      });
    return this.running;
  }

  /** Notes that we have just defined an API in this group. Discovery shows it a moment later. */
  expect(group: string): void {
    this.definedAt.set(group, performance.now());
    this.missedAt.clear();
  }

  /** Calls `use` with the kind's resource. Undefined when the server has no such kind. */
  async using<T>(
    kind: KindRef,
    lookup: ResourceOptions,
    use: (resource: ApiResource) => Promise<T>,
  ): Promise<T | undefined> {
    for (let attempt = 1; ; attempt++) {
      const resource = this.known(kind, lookup) ?? (await this.find(kind, lookup));
      if (!resource) return undefined;
      try {
        return await use(resource);
      } catch (error) {
        if (!(error instanceof NoSuchRoute)) throw error;
        // The kind or its version went away since discovery, or discovery is ahead of the server.
        if (attempt === REROUTE_ATTEMPTS) throw unavailable(resource.apiVersion, kind);
        if (attempt > 1) await pause(backoff(attempt, 1000), lookup.signal, this.closed);
        await unlessAborted(this.refresh(), lookup.signal);
      }
    }
  }

  private async find(kind: KindRef, lookup: ResourceOptions): Promise<ApiResource | undefined> {
    const key = `${kind.apiVersion} ${kind.kind}`;
    const group = groupOf(kind.apiVersion);
    const expected = (): boolean => isWithin(DEFINITION_LAG_MS, this.definedAt.get(group));
    const mustAsk = expected() || (lookup.exact && !lookup.dryRun);
    if (mustAsk || !isWithin(MISS_TRUSTED_MS, this.missedAt.get(key))) {
      await unlessAborted(this.discovery ? this.refresh() : this.discover(), lookup.signal);
      for (let attempt = 1; lookup.exact && expected() && !this.known(kind, lookup); attempt++) {
        await pause(backoff(attempt, 500), lookup.signal, this.closed);
        await unlessAborted(this.refresh(), lookup.signal);
      }
      this.missedAt.set(key, performance.now());
    }
    const resource = this.known(kind, lookup);
    const silent = this.discovery?.unavailable.find((apiVersion) => groupOf(apiVersion) === group);
    if (!resource && silent) throw unavailable(silent, kind);
    return resource;
  }

  private known(kind: KindRef, { exact }: ResourceOptions): ApiResource | undefined {
    const versions = this.byKind.get(groupKindOf(kind));
    return versions?.find(({ apiVersion }) => apiVersion === kind.apiVersion) ?? (exact ? undefined : versions?.[0]);
  }

  private remember(discovery: Discovery): Discovery {
    this.discovery = discovery;
    this.byKind = new Map();
    for (const resource of discovery.resources) {
      const key = groupKindOf(resource);
      this.byKind.set(key, [...(this.byKind.get(key) ?? []), resource]);
    }
    return discovery;
  }
}

function isWithin(ms: number, since: number | undefined): boolean {
  return since !== undefined && performance.now() - since < ms;
}

function unavailable(apiVersion: string, { kind }: KindRef): ApiError {
  const message = `the API ${apiVersion} is registered but does not answer, so nothing is known of ${kind} objects`;
  return new ApiError(503, 'ServiceUnavailable', message);
}
