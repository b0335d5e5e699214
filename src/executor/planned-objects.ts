// A plan, indexed by the objects that it writes.
import { mergePatched } from '../kube/field-diff.js';
import { type KubeObject, keyOf, keyOfObject } from '../kube/object.js';
import type { Path } from '../kube/path.js';
import { type Change, isProbe, MAIN_CLUSTER, type Ref, type Step, type TargetPlan } from '../plan/model.js';

/** An object's secret values, read again from the plan's commit. */
export interface Revealed {
  manifest: KubeObject;
  secretPaths: Path[];
}

export interface PlannedObject {
  id: string;
  ref: Ref;
  cluster: string;
  change?: Change;
  /** The object's steps that have an action, in order. */
  writes: Step[];
  /** What git wants of the object, masked. */
  manifest?: KubeObject;
  revealed?: Revealed;
}

export function plannedObjectId(ref: Ref, cluster = MAIN_CLUSTER): string {
  return cluster === MAIN_CLUSTER ? keyOf(ref) : `${keyOf(ref)} in ${cluster}`;
}

export function plannedObjectsOf(
  { changes, steps }: TargetPlan,
  secrets: Map<string, Revealed>,
): Map<string, PlannedObject> {
  const changeOf = new Map(changes.map((change) => [plannedObjectId(change.object, change.cluster), change]));
  const planned = new Map<string, PlannedObject>();
  for (const step of steps) {
    const { object: ref, action, cluster } = step;
    if (!ref || !action || isProbe(action) || step.turn) continue;
    const id = plannedObjectId(ref, cluster);
    const object = planned.get(id) ?? { id, ref, cluster, writes: [] };
    // A reconciler's own object is paused and resumed, however far its change has come.
    if (!step.handOver) object.change = changeOf.get(id);
    planned.set(id, object);
    object.writes.push(step);
    if ('manifest' in action && action.manifest) {
      object.manifest = action.manifest;
      object.revealed = secrets.get(keyOfObject(action.manifest));
    }
  }
  return planned;
}

/**
 * Whether a step's progress goes in the journal. For most the cluster shows it: the object has its new values or not.
 * The cluster cannot show it where one object is written several times, as a stop that a start has since undone looks pending.
 */
export function isJournaled(step: Step, object: PlannedObject | undefined): boolean {
  const { action } = step;
  const hidesItsTraces = action?.type === 'apply' && action.secret && action.inherit;
  // What we generate, such as a backup, has no owner label to show that it is this plan's.
  const isUnlabelled = action?.type === 'create' && action.generated;
  const isOneOfSeveral = object && object.writes.length > 1;
  return Boolean(
    step.turn || step.sequence || step.before || step.after || hidesItsTraces || isUnlabelled || isOneOfSeveral,
  );
}

/** A probe is no planned object, so its step carries its manifest as it is sent. */
export function withProbeRevealed(step: Step, secrets: Map<string, Revealed> | undefined): Step {
  const { action } = step;
  if (!isProbe(action) || !action.manifest) return step;
  const manifest = secrets?.get(keyOfObject(action.manifest))?.manifest ?? action.manifest;
  return { ...step, action: { ...action, manifest: mergePatched(manifest, action.overlay), overlay: undefined } };
}

/** By the id of each planned object: what the cluster has. */
export type Live = Map<string, KubeObject | undefined>;
