// A live value that does not fit its chart is either an earlier commit's, or someone's own. Only the first follows git.
import { managersOf } from '../../kube/field-ownership.js';
import { isKind, Kinds } from '../../kube/kinds.js';
import { MANAGER } from '../../kube/marks.js';
import type { KubeObject, ObjectRef } from '../../kube/object.js';
import { keyOf } from '../../kube/object.js';
import { describePath, overlaps, type Path } from '../../kube/path.js';
import type { Step } from '../../plan/model.js';
import { hiddenPathsOf } from '../../plan/secrets.js';
import type { TargetState } from '../../plan/target-state.js';
import type { Desired } from './desired.js';

/** `found`: adopted, or set by hand. `rendered`: the chart made it up. `literal`: git had all of it. */
export type ValueOrigin = 'found' | 'rendered' | 'literal';
export type OriginOf = (desired: Desired, path: Path) => ValueOrigin;

export function originsIn({ inventory }: TargetState, liveOf: (ref: ObjectRef) => KubeObject | undefined): OriginOf {
  return ({ key, ref, application }, path) => {
    const [item, live] = [inventory.get(key), liveOf(ref)];
    if (!item || !live || application || item.keptAsFound?.includes(describePath(path))) return 'found';
    if (managersOf(live, path).some((manager) => manager !== MANAGER)) return 'found';
    const wasGenerated =
      isKind(ref, Kinds.Secret) && path[0] === 'data'
        ? (item.generatedKeys?.includes(String(path[1])) ?? true)
        : hiddenPathsOf(live).some((hidden) => overlaps(hidden, path));
    return wasGenerated ? 'rendered' : 'literal';
  };
}

/** An apply changes a live value only where its plan asked to. */
export function originsPlannedIn(steps: Step[]): OriginOf {
  const planned = new Map(
    steps.flatMap(({ object, action }) =>
      object && action && 'replacedValues' in action && action.replacedValues
        ? [[keyOf(object), action.replacedValues] as const]
        : [],
    ),
  );
  return ({ key }, path) => planned.get(key)?.find(({ field }) => field === describePath(path))?.origin ?? 'found';
}
