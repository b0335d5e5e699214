import type { Cluster, Selection, WatchEvent } from '../cluster/cluster.js';
import type { KubeObject } from '../kube/object.js';
import { selects } from '../kube/selector.js';
import type { Query } from '../plan/model.js';

/** Why nothing can be said of a query, which is never the same as finding nothing. */
export class Blind {
  constructor(
    readonly reason: string,
    /** The watch's first list has not come yet, which is no fault. */
    readonly isStarting = false,
  ) {}
}

const nameOf = ({ metadata }: KubeObject): string => `${metadata.namespace ?? ''}/${metadata.name}`;

/** One watch, shared by every gate that looks at its kind and namespace. */
export class Feed {
  private objects = new Map<string, KubeObject>();
  /** Our own writes that the watch has not delivered yet. Without them, a gate would open on the old status. */
  private readonly ahead = new Map<string, KubeObject>();
  private readonly deleted = new Set<string | undefined>();
  private readonly byName = new Map<string, Set<() => void>>();
  private readonly bySelector = new Map<() => void, Query>();
  private blindness: Blind | undefined = new Blind('still looking', true);

  constructor(cluster: Cluster, selection: Selection, signal: AbortSignal) {
    cluster.watch(selection, (event) => this.receive(event, selection), signal);
  }

  /** What the query finds, or why that is not known. */
  answer({ names, namespace = '', selector }: Query): KubeObject[] | Blind {
    if (this.blindness) return this.blindness;
    if (names)
      return names.flatMap(
        (name) => this.ahead.get(`${namespace}/${name}`) ?? this.objects.get(`${namespace}/${name}`) ?? [],
      );
    const all = [...this.objects.values()];
    return selector ? all.filter((object) => selects(selector, object.metadata.labels)) : all;
  }

  /** Returns the function that ends the subscription. */
  subscribe(query: Query, onChange: () => void): () => void {
    const listener = (): void => onChange();
    const names = query.names?.map((name) => `${query.namespace ?? ''}/${name}`);
    if (!names) this.bySelector.set(listener, query);
    for (const name of names ?? []) this.byName.set(name, (this.byName.get(name) ?? new Set()).add(listener));
    return () => {
      this.bySelector.delete(listener);
      for (const name of names ?? []) this.byName.get(name)?.delete(listener);
    };
  }

  wrote(object: KubeObject): void {
    this.ahead.set(nameOf(object), object);
    this.catchUp(nameOf(object));
  }

  private catchUp(name: string): void {
    const [written, seen] = [this.ahead.get(name)?.metadata, this.objects.get(name)?.metadata];
    if (!written) return;
    const progressOf = ({ generation, resourceVersion }: KubeObject['metadata']): number =>
      generation ?? Number(resourceVersion);
    const isSeen = seen !== undefined && seen.uid === written.uid && !(progressOf(seen) < progressOf(written));
    if (isSeen || this.deleted.has(written.uid)) this.ahead.delete(name);
  }

  private receive(event: WatchEvent, { kind }: Selection): void {
    if (event.type === 'interrupted' || event.type === 'listed') {
      this.blindness =
        event.type === 'interrupted' ? new Blind(`cannot watch ${kind}s: ${event.error.message}`) : undefined;
      if (event.type === 'listed')
        this.objects = new Map(event.objects.map((object) => [nameOf(object), lean(object)]));
      for (const name of this.ahead.keys()) this.catchUp(name);
      for (const listeners of [...this.byName.values(), this.bySelector.keys()])
        for (const listener of listeners) listener();
      return;
    }
    const { object } = event;
    const name = nameOf(object);
    const versions = [object, this.objects.get(name) ?? object];
    if (event.type === 'changed') {
      this.objects.set(name, lean(object));
    } else {
      this.objects.delete(name);
      this.deleted.add(object.metadata.uid);
    }
    this.catchUp(name);
    for (const listener of this.byName.get(name) ?? []) listener();
    for (const [listener, { selector = {} }] of this.bySelector) {
      if (versions.some(({ metadata }) => selects(selector, metadata.labels))) listener();
    }
  }
}

function lean(object: KubeObject): KubeObject {
  object.metadata.managedFields = undefined;
  return object;
}
