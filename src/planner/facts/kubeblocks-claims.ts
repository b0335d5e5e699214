// Where a KubeBlocks Cluster's claims are, and how many there must be: one for each replica and claim template.

import { requestOf } from '../../kube/claims.js';
import { type ClaimSpec, itemsOf } from '../../kube/kinds.js';
import type { KubeObject } from '../../kube/object.js';
import { atLeast, isQuantity } from '../../kube/quantity.js';
import type { ClaimSet } from './profiles.js';

interface ClaimTemplate {
  name: string;
  persistentVolumeClaimName?: string;
  spec?: ClaimSpec;
}

export interface Component {
  name?: string;
  replicas?: number;
  flatInstanceOrdinal?: boolean;
  volumeClaimTemplates?: ClaimTemplate[];
  instances?: Component[];
  offlineInstances?: string[];
  persistentVolumeClaimRetentionPolicy?: Pick<ClaimSet, 'whenDeleted' | 'whenScaled'>;
}

interface Sharding {
  name: string;
  shards?: number;
  template?: Component;
  shardTemplates?: (Component & { shards?: number; shardIDs?: string[] })[];
}

interface KubeBlocksCluster extends KubeObject {
  spec?: { componentSpecs?: Component[]; shardings?: Sharding[] };
}

const PLACEMENT = 'apps.kubeblocks.io/multi-cluster-placement';

/** The clusters that a Cluster is placed in. Pass the live version first: the operator fills in a blank placement. */
export function membersOf(...versions: (KubeObject | undefined)[]): (string | undefined)[] {
  const placement = versions
    .map((version) => version?.metadata.annotations?.[PLACEMENT])
    .find((value) => value?.trim());
  return placement ? [...new Set(placement.split(',').filter(Boolean))] : [undefined];
}

/** `idle`: also the groups of a component with no replicas. */
export function claimGroupsIn({ metadata, spec }: KubeBlocksCluster, { idle = false } = {}): ClaimSet[] {
  const labelled = (key: string, name = ''): ClaimSet['labels'] => ({
    'app.kubernetes.io/instance': metadata.name,
    [`apps.kubeblocks.io/${key}`]: name,
  });
  const components = itemsOf(spec?.componentSpecs).flatMap((component) =>
    groupsOf(component, `${metadata.name}-${component.name}`, { labels: labelled('component-name', component.name) }),
  );
  const shards = itemsOf(spec?.shardings).flatMap(({ name, shards = 0, template = {}, shardTemplates }) => {
    const special = itemsOf(shardTemplates);
    // A shard's id is three random characters, unless a template fixes it. A component's name may look like one.
    const ids = [
      '[a-z0-9]{3}',
      ...special.flatMap(({ shardIDs }) => itemsOf(shardIDs)).filter((id) => id.length !== 3),
    ];
    const lookalikes = itemsOf(spec?.componentSpecs).flatMap((one) =>
      one.name?.startsWith(`${name}-`) ? `(?!${one.name}-)` : [],
    );
    const set = `${metadata.name}-${lookalikes.join('')}${name}-${ids.length > 1 ? `(${ids.join('|')})` : ids[0]}`;
    const labels = labelled('sharding-name', name);
    const ordinary = shards - special.reduce((sum, one) => sum + (one.shards ?? 0), 0);
    return [
      ...groupsOf(template, set, { labels, shards: ordinary }),
      ...special.flatMap((one) => groupsOf(inheriting(template, one), set, { labels, shards: one.shards ?? 0 })),
    ];
  });
  return merged([...components, ...shards].filter(({ count }) => idle || count > 0));
}

function groupsOf(component: Component, set: string, shared: Pick<ClaimSet, 'labels' | 'shards'>): ClaimSet[] {
  const { whenDeleted = 'Delete', whenScaled = 'Delete' } = component.persistentVolumeClaimRetentionPolicy ?? {};
  const named = itemsOf(component.instances).map((instance) => ({
    ...inheriting(component, instance),
    replicas: instance.replicas ?? 1,
  }));
  const rest = (component.replicas ?? 1) - named.reduce((sum, { replicas }) => sum + replicas, 0);
  return [{ ...component, name: undefined, replicas: rest }, ...named].flatMap(
    ({ name, replicas, volumeClaimTemplates }) => {
      const pod = `${name && !component.flatInstanceOrdinal ? `${name}-` : ''}[0-9]+`;
      return itemsOf(volumeClaimTemplates).map((template) => ({
        ...shared,
        names: `${template.persistentVolumeClaimName ?? `${template.name}-${set}`}-${pod}`,
        count: Math.max(0, replicas * (shared.shards ?? 1)),
        size: requestOf(template),
        whenDeleted,
        whenScaled,
        // An instance template that goes only takes members from a component that stays.
        whenRemoved: name ? whenScaled : whenDeleted,
        offline: itemsOf(component.offlineInstances).map((instance) => `${template.name}-${instance}`),
      }));
    },
  );
}

/** A template's claim replaces the default one of the same name. */
function inheriting(defaults: Component, own: Component): Component {
  const templates = [...itemsOf(defaults.volumeClaimTemplates), ...itemsOf(own.volumeClaimTemplates)];
  return {
    ...defaults,
    ...own,
    volumeClaimTemplates: [...new Map(templates.map((template) => [template.name, template])).values()],
  };
}

/** Where names cannot tell two sizes apart, only the smaller can be asked of each: a claim must never overshoot. */
function merged(groups: ClaimSet[]): ClaimSet[] {
  const byNames = new Map<string, ClaimSet>();
  for (const group of groups.filter(({ count, size }) => Number.isInteger(count) && isQuantity(size))) {
    const other = byNames.get(group.names) ?? { ...group, count: 0, shards: 0 };
    byNames.set(group.names, {
      ...group,
      count: group.count + other.count,
      shards: group.shards === undefined ? undefined : group.shards + (other.shards ?? 0),
      size: atLeast(group.size, other.size) ? other.size : group.size,
    });
  }
  return [...byNames.values()];
}
