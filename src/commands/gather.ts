// Gathers all that the planner reads for one target.
import type { Cluster } from '../cluster/cluster.js';
import { isCustom } from '../kube/kinds.js';
import { refOf } from '../kube/object.js';
import { adoptGeneratedValues } from '../planner/generated-values.js';
import { BUILT_IN_IMAGE_RULES } from '../planner/guards/image-rules.js';
import type { PlannerInput } from '../planner/plan-target.js';
import type { Target } from '../source/config.js';
import { readLedger } from '../state/store.js';
import { openWorld } from './live-world.js';
import { type Loaded, loadTarget } from './load-target.js';
import type { PlanOptions } from './options.js';
import type { Session } from './session.js';
import type { Selection } from './targets.js';

export interface Gathered extends Pick<Loaded, 'cluster' | 'warnings'> {
  input: PlannerInput;
  /** A member cluster, by the operator's name for it. */
  member(alias: string): Promise<Cluster>;
}

export async function gather(
  session: Session,
  { tree, config }: Selection,
  target: Target,
  options: Pick<PlanOptions, 'allow' | 'refresh'>,
): Promise<Gathered> {
  const { cluster, identity, catalog, desired, dormant, warnings, emptySources } = await loadTarget(
    session,
    tree,
    target,
  );
  const ledger = await readLedger(cluster, identity);
  const inGit = [...desired.values()];
  const remembered = [...ledger.inventory].filter(([key]) => !desired.has(key)).map(([, item]) => item.object);
  const held = [...ledger.holds.values()].map((hold) => refOf(hold.object));
  const refs = [...inGit.map(({ ref }) => ref), ...remembered, ...held];

  const member = (alias: string): Promise<Cluster> => session.connect(target.members?.[alias] ?? alias);
  const mayMeetOperators = refs.some(isCustom) || inGit.some(({ directives }) => directives.after.length > 0);
  const [world, profiles] = await Promise.all([
    openWorld({ main: cluster, member, redactor: session.redactor }, identity.owner, refs, identity.namespace),
    mayMeetOperators ? import('../source/profiles.js').then(({ loadProfiles }) => loadProfiles(config?.contents)) : [],
  ]);
  adoptGeneratedValues(desired, world.live);
  const allow = [...new Set([...(target.allow ?? []), ...(options.allow ?? [])])];
  const imageRules = [...(config?.contents.imageRules ?? []), ...BUILT_IN_IMAGE_RULES];
  const input = {
    target: identity,
    desired,
    dormant,
    ledger,
    catalog,
    world,
    profiles,
    ignore: target.ignore ?? [],
    imageRules,
    allow,
    emptySources,
    refresh: options.refresh ?? false,
  };
  return { cluster, warnings, input, member };
}
