import { setTimeout as sleep } from 'node:timers/promises';
import type { Transport } from './transport.js';

interface Resource {
  kind: string;
  group: string;
  version: string;
  plural: string;
  namespaced: boolean;
}

const AGGREGATED = 'application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList';

/** Turns `Deployment`, `Trellis.orchard.example` or `Trellis.orchard.example/v2` into URLs. */
export class Discovery {
  private resources: Resource[] = [];

  constructor(private readonly transport: Transport) {}

  /** The namespace is ignored for a kind that has none. */
  async path(kind: string, namespace?: string, name?: string): Promise<string> {
    const { group, version, plural, namespaced } = await this.resolve(kind);
    const scope = namespaced && (namespace ?? (name && 'default'));
    return [
      group ? `/apis/${group}/${version}` : `/api/${version}`,
      ...(scope ? ['namespaces', scope] : []),
      plural,
      ...(name ? [encodeURIComponent(name)] : []),
    ].join('/');
  }

  private async resolve(kind: string): Promise<Resource> {
    // A CRD reaches discovery a moment after it is created.
    for (let attempt = 0; attempt < 50; attempt++) {
      const resource = this.find(kind);
      if (resource) return resource;
      if (attempt > 0) await sleep(100);
      await this.refresh();
    }
    throw new Error(`The API server serves no kind ${kind}`);
  }

  private find(query: string): Resource | undefined {
    const [, kind, group, version] = query.match(/^([^./]+)(?:\.([^/]*))?(?:\/(.+))?$/) ?? [];
    const matches = this.resources.filter(
      (each) =>
        each.kind === kind && (group ?? each.group) === each.group && (version ?? each.version) === each.version,
    );
    const groups = [...new Set(matches.map((each) => each.group))];
    if (groups.length > 1 && groups[0] !== '') throw new Error(`Say ${kind}.GROUP: ${groups.join(', ')} all have it`);
    return matches[0];
  }

  private async refresh(): Promise<void> {
    const lists = await Promise.all(
      ['/api', '/apis'].map((root) => this.transport.json('GET', root, { headers: { accept: AGGREGATED } })),
    );
    const resources: Resource[] = [];
    for (const { metadata, versions = [] } of lists.flatMap((list) => list.items)) {
      for (const { version, resources: served = [] } of versions) {
        for (const { responseKind, resource, scope } of served) {
          const group = metadata.name ?? '';
          resources.push({
            kind: responseKind?.kind,
            group,
            version,
            plural: resource,
            namespaced: scope !== 'Cluster',
          });
        }
      }
    }
    this.resources = resources;
  }
}
