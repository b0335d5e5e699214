import { setMaxListeners } from 'node:events';
import type { Cluster } from '../cluster/cluster.js';
import type { Observed } from '../gates/verdict.js';
import { OWNER_LABEL } from '../kube/marks.js';
import { groupKindOf, type KindRef, type KubeObject } from '../kube/object.js';
import { selects } from '../kube/selector.js';
import type { Gate, Query } from '../plan/model.js';
import { Feed } from './feed.js';

export type Clusters = (alias: string) => Cluster;

/** A gate's view of the clusters. Where it cannot see, it gives the reason, never an empty list. */
export interface View {
  watched(): Observed | string;
  /** Read anew. Two watches are not ordered against each other, so what matters most is confirmed this way. */
  fresh(): Promise<Observed | string>;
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
    const queries = Object.entries(gate.queries).map(([name, query]) => {
      const cluster = query.cluster ?? home;
      return { name, query, cluster, feed: this.feedFor(cluster, query) };
    });
    const collect = (answers: (KubeObject[] | string)[]): Observed | string => {
      const blind = answers.findIndex((answer) => typeof answer === 'string');
      const member = queries[blind]?.query.cluster;
      if (blind >= 0) return `${member ? `${member}: ` : ''}${answers[blind]}`;
      return Object.fromEntries(queries.map(({ name }, index) => [name, answers[index] as KubeObject[]]));
    };
    return {
      watched: () => collect(queries.map(({ feed, query }) => feed.answer(query))),
      fresh: async () => {
        // In turn, so that a workload is read before the pods that it may have made meanwhile.
        const answers = [];
        for (const { cluster, query } of queries) answers.push(await this.read(cluster, query));
        return collect(answers);
      },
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

  private async read(
    alias: string,
    { apiVersion, kind, namespace, names, selector }: Query,
  ): Promise<KubeObject[] | string> {
    const [cluster, { signal }] = [this.clusters(alias), this.closing];
    try {
      if (names) {
        const found = await Promise.all(
          names.map((name) => cluster.get({ apiVersion, kind, namespace, name }, { signal })),
        );
        return found.filter((object) => object !== undefined);
      }
      const labelSelector =
        Object.entries(selector?.matchLabels ?? {})
          .map((pair) => pair.join('='))
          .join(',') || undefined;
      const listed = await cluster.list({ apiVersion, kind, namespace, labelSelector }, { signal });
      return listed.filter((object) => selects(selector ?? {}, object.metadata.labels));
    } catch (error) {
      return `cannot read ${kind}s: ${(error as Error).message}`;
    }
  }
}

function feedId(cluster: string, kind: KindRef, namespace: string | undefined, owned: boolean): string {
  return `${cluster} ${groupKindOf(kind)} ${namespace ?? ''} ${owned}`;
}
