import { setMaxListeners } from 'node:events';
import type { Cluster } from '../cluster/cluster.js';
import type { Observed } from '../gates/verdict.js';
import { OWNER_LABEL } from '../kube/marks.js';
import { groupKindOf, type KindRef, type KubeObject } from '../kube/object.js';
import { selects } from '../kube/selector.js';
import type { Gate, Query } from '../plan/model.js';
import { Blind, Feed } from './feed.js';

export type Clusters = (alias: string) => Cluster;

/** A gate's view of the clusters. Where it cannot see, it gives the reason, never an empty list. */
export interface View {
  watched(): Observed | Blind;
  /** Reads anew. Two watches are not ordered against each other, so what matters most is confirmed this way. */
  fresh(): Promise<Observed | Blind>;
  subscribe(onChange: () => void): () => void;
}

/** Answers every gate's queries from a few shared watches: no polling, and no watch for each object. */
export class Observer {
  private readonly feeds = new Map<string, Feed>();
  private readonly closing = new AbortController();

  constructor(
    private readonly clusters: Clusters,
    private readonly owner: string,
  ) {
    setMaxListeners(0, this.closing.signal);
  }

  view(gate: Gate, home: string): View {
    const queries = Object.values(gate.queries).map((query) => ({
      query,
      feed: this.feedFor(query.cluster ?? home, query),
    }));
    return {
      watched: () =>
        collect(
          gate,
          queries.map(({ feed, query }) => feed.answer(query)),
        ),
      fresh: () => readFresh(this.clusters, gate, home, this.closing.signal),
      subscribe: (onChange) => {
        const endings = queries.map(({ feed, query }) => feed.subscribe(query, onChange));
        return () => {
          for (const end of endings) end();
        };
      },
    };
  }

  wrote(cluster: string, object: KubeObject): void {
    for (const owned of [true, false])
      this.feeds.get(feedId(cluster, object, object.metadata.namespace, owned))?.wrote(object);
  }

  close(): void {
    this.closing.abort();
  }

  private feedFor(cluster: string, { apiVersion, kind, namespace, owned = false }: Query): Feed {
    const id = feedId(cluster, { apiVersion, kind }, namespace, owned);
    const labelSelector = owned ? `${OWNER_LABEL}=${this.owner}` : undefined;
    const feed =
      this.feeds.get(id) ??
      new Feed(this.clusters(cluster), { apiVersion, kind, namespace, labelSelector }, this.closing.signal);
    this.feeds.set(id, feed);
    return feed;
  }
}

/** Answers a gate's queries once, with no watch. */
export async function readFresh(
  clusters: Clusters,
  gate: Gate,
  home: string,
  signal?: AbortSignal,
): Promise<Observed | Blind> {
  // The queries are read in turn, so that a workload is read before the pods that it may have made meanwhile.
  const answers = [];
  for (const query of Object.values(gate.queries))
    answers.push(await readQuery(clusters(query.cluster ?? home), query, signal));
  return collect(gate, answers);
}

function collect({ queries }: Gate, answers: (KubeObject[] | Blind)[]): Observed | Blind {
  const observed: Observed = {};
  for (const [index, [name, { cluster }]] of Object.entries(queries).entries()) {
    const answer = answers[index] ?? [];
    if (answer instanceof Blind) return cluster ? new Blind(`${cluster}: ${answer.reason}`, answer.isStarting) : answer;
    observed[name] = answer;
  }
  return observed;
}

export async function readQuery(cluster: Cluster, query: Query, signal?: AbortSignal): Promise<KubeObject[] | Blind> {
  const { apiVersion, kind, namespace, names, selector } = query;
  try {
    if (names) {
      const found = await Promise.all(
        names.map((name) => cluster.get({ apiVersion, kind, namespace, name }, { signal })),
      );
      return found.filter((object) => object !== undefined);
    }
    const pairs = Object.entries(selector?.matchLabels ?? {}).map((pair) => pair.join('='));
    const listed = await cluster.list(
      { apiVersion, kind, namespace, labelSelector: pairs.join(',') || undefined },
      { signal },
    );
    return listed.filter((object) => selects(selector ?? {}, object.metadata.labels));
  } catch (error) {
    return new Blind(`cannot read ${kind}s: ${(error as Error).message}`);
  }
}

function feedId(cluster: string, kind: KindRef, namespace: string | undefined, owned: boolean): string {
  return `${cluster} ${groupKindOf(kind)} ${namespace ?? ''} ${owned}`;
}
