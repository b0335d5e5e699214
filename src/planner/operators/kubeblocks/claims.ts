// Where a KubeBlocks Cluster's claims are, and how many there must be: one for each replica and claim template.
import { type ClaimSpec, itemsOf } from '../../../kube/kinds.js';
import type { KubeObject } from '../../../kube/object.js';
import { atLeast, sameQuantity } from '../../../kube/quantity.js';
import type { ClaimGroup } from '../../../plan/model.js';
import { requestOf } from '../../storage.js';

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
}

interface Sharding {
  name: string;
  shards?: number;
  template?: Component;
  shardTemplates?: (Component & { shards?: number })[];
}

export interface KubeBlocksCluster extends KubeObject {
  spec?: { componentSpecs?: Component[]; shardings?: Sharding[] };
}

const PLACEMENT = 'apps.kubeblocks.io/multi-cluster-placement';

/** The live value comes first: the operator fills in a blank one. */
export function membersOf(...versions: (KubeObject | undefined)[]): (string | undefined)[] {
  const placement = versions
    .map((version) => version?.metadata.annotations?.[PLACEMENT])
    .find((value) => value?.trim());
  return placement ? [...new Set(placement.split(',').filter(Boolean))] : [undefined];
}

export function claimGroupsIn({ metadata, spec }: KubeBlocksCluster): ClaimGroup[] {
  const components = itemsOf(spec?.componentSpecs).flatMap((component) =>
    groupsOf(component, `${metadata.name}-${component.name}`, 1),
  );
  const shards = itemsOf(spec?.shardings).flatMap(({ name, shards = 0, template = {}, shardTemplates }) => {
    // A shard's id is random.
    const set = `${metadata.name}-${name}-[a-z0-9]+`;
    const special = itemsOf(shardTemplates);
    const ordinary = shards - special.reduce((sum, one) => sum + (one.shards ?? 0), 0);
    return [
      ...groupsOf(template, set, ordinary),
      ...special.flatMap((one) => groupsOf(inheriting(template, one), set, one.shards ?? 0)),
    ];
  });
  return merged([...components, ...shards]);
}

function groupsOf(component: Component, set: string, copies: number): ClaimGroup[] {
  const named = itemsOf(component.instances).map((instance) => ({
    ...inheriting(component, instance),
    replicas: instance.replicas ?? 1,
  }));
  const rest = (component.replicas ?? 1) - named.reduce((sum, { replicas }) => sum + replicas, 0);
  return [{ ...component, name: undefined, replicas: rest }, ...named].flatMap(
    ({ name, replicas, volumeClaimTemplates }) => {
      const pod = `${name && !component.flatInstanceOrdinal ? `${name}-` : ''}[0-9]+`;
      return itemsOf(volumeClaimTemplates).map((template) => ({
        names: `${template.persistentVolumeClaimName ?? `${template.name}-${set}`}-${pod}`,
        count: Math.max(0, replicas * copies),
        size: requestOf(template),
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
function merged(groups: ClaimGroup[]): ClaimGroup[] {
  const byNames = new Map<string, ClaimGroup>();
  for (const group of groups.filter(
    ({ count, size }) => Number.isInteger(count) && count > 0 && sameQuantity(size, size),
  )) {
    const other = byNames.get(group.names) ?? { ...group, count: 0 };
    byNames.set(group.names, {
      ...group,
      count: group.count + other.count,
      size: atLeast(group.size, other.size) ? other.size : group.size,
    });
  }
  return [...byNames.values()];
}
