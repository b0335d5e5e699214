// The server fills in `rollingUpdate` for no field manager, so no apply removes it, and then refuses any other strategy.
import { isKind, Kinds } from './kinds.js';
import type { KubeObject } from './object.js';
import { valueAt } from './path.js';

/** The path of a workload's strategy, if that has settings for a rolling update. */
export function rollingStrategyOf(live: KubeObject): string[] | undefined {
  if (!isKind(live, Kinds.Deployment, Kinds.StatefulSet)) return undefined;
  const path = ['spec', isKind(live, Kinds.Deployment) ? 'strategy' : 'updateStrategy'];
  return valueAt(live, [...path, 'rollingUpdate']) ? path : undefined;
}

/** The same path, if the manifest asks for a strategy that cannot have those settings. */
export function abandonedStrategyOf(live: KubeObject, manifest: KubeObject): string[] | undefined {
  const path = rollingStrategyOf(live);
  if (!path || valueAt(manifest, [...path, 'rollingUpdate'])) return undefined;
  return ['Recreate', 'OnDelete'].includes(valueAt(manifest, [...path, 'type']) as string) ? path : undefined;
}
