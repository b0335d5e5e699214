// Where a step stands, given its live object: still to do, done, or overtaken by someone else.

import type { Problem } from '../../base/problem.js';
import { covers } from '../../kube/field-diff.js';
import { lastWriterOf } from '../../kube/field-ownership.js';
import { isKind, Kinds } from '../../kube/kinds.js';
import { keepMarkOf, ownerOf } from '../../kube/marks.js';
import type { KubeObject } from '../../kube/object.js';
import { type DeleteAction, type Step, savesSettings } from '../../plan/model.js';
import { isJournaled, type PlannedObject } from '../planned-objects.js';
import { driftOf, hasNewValues, newSecretWriterOf } from './drift.js';

export interface RunProgress {
  /** What a reconciler applies has no owner label. */
  owner: string | undefined;
  /** An earlier run of this very plan was cut short. */
  resumed: boolean;
  begun: Set<string>;
}

export type StepStatus =
  | { state: 'pending' | 'done' }
  /** The object is no longer ours to delete, and is only forgotten. */
  | { state: 'disowned'; reason: string }
  | { state: 'stale'; problem: Problem };

const PENDING: StepStatus = { state: 'pending' };
const DONE: StepStatus = { state: 'done' };

export function stepStatusOf(
  step: Step,
  object: PlannedObject,
  live: KubeObject | undefined,
  progress: RunProgress,
): StepStatus {
  const { action } = step;
  if (!action) return DONE;
  if (savesSettings(action) || 'memberOf' in action) return PENDING;
  if (action.type === 'delete') return statusOfDelete(step, action, object, live, progress);
  if (action.type === 'evict')
    return live?.metadata.uid === action.uid && !live.metadata.deletionTimestamp ? PENDING : DONE;
  if (action.type === 'create') return statusOfCreate(step, object, live, progress);
  if (live && !live.metadata.deletionTimestamp) return statusOfUpdate(step, object, live, progress);
  return action.ifPresent ? DONE : stale(object, live ? 'is being deleted' : 'was deleted');
}

function statusOfUpdate(step: Step, object: PlannedObject, live: KubeObject, progress: RunProgress): StepStatus {
  const { action } = step;
  if (object.change?.action === 'forget' && ownerOf(live) !== progress.owner) return DONE;
  const isRemade = object.writes.some((other) => other.action?.type === 'create' && progress.begun.has(other.id));
  const uid = isRemade ? undefined : (action?.type === 'patch' && action.uid) || object.change?.live?.uid;
  if (uid && uid !== live.metadata.uid) return replaced(object, live);

  // An object that this plan has replaced has nothing left in common with the one that it saw.
  const drift = isRemade && object.change?.action === 'replace' ? undefined : staleByDrift(object, live, progress);
  if (drift) return drift;
  const hasFields = (object.change?.fields.length ?? 0) > 0;
  return hasFields && !isJournaled(step, object) && hasNewValues(object, live) ? DONE : PENDING;
}

function statusOfCreate(
  step: Step,
  object: PlannedObject,
  live: KubeObject | undefined,
  progress: RunProgress,
): StepStatus {
  if (!live || live.metadata.uid === object.change?.live?.uid) return PENDING;
  const hasOurLabel = ownerOf(live) === progress.owner;
  if (progress.begun.has(step.id) && (hasOurLabel || !ownerOf(object.manifest ?? live) || !hasManifest(step)))
    return DONE;
  if (hasOurLabel && (progress.resumed || matchesGit(object, live))) return DONE;
  return stale(object, `was created by ${lastWriterOf(live) ?? 'someone else'}`);
}

function statusOfDelete(
  step: Step,
  action: DeleteAction,
  object: PlannedObject,
  live: KubeObject | undefined,
  progress: RunProgress,
): StepStatus {
  const { change } = object;
  const isPrune = change?.action === 'delete';
  const isExpected = progress.begun.has(step.id) || !action.replacedBy || !change?.live?.view;
  if (!live) return isExpected ? DONE : stale(object, 'was deleted');
  if (action.uid !== undefined && live.metadata.uid !== action.uid) {
    const isSuccessor = !isPrune && (isExpected || (ownerOf(live) === progress.owner && matchesGit(object, live)));
    return isSuccessor ? DONE : replaced(object, live);
  }
  if (live.metadata.deletionTimestamp || action.uids?.includes(live.metadata.uid ?? '') === false) return DONE;
  const objection = isPrune ? disowned(live, progress) : staleByDrift(object, live, progress);
  return objection ?? staleByNewSecret(object, live) ?? PENDING;
}

function disowned(live: KubeObject, { owner }: RunProgress): StepStatus | undefined {
  if (ownerOf(live) !== owner)
    return { state: 'disowned', reason: `it now belongs to ${ownerOf(live) ?? 'no target'}` };
  const mark = keepMarkOf(live);
  return mark ? { state: 'disowned', reason: `it is now marked ${mark}` } : undefined;
}

/** The delete would take along a value that the plan never judged, and of which there may be no other copy. */
function staleByNewSecret(object: PlannedObject, live: KubeObject): StepStatus | undefined {
  const writer = isKind(live, Kinds.Secret) && newSecretWriterOf(object, live);
  return writer ? stale(object, `has changed: data was changed by ${writer}`) : undefined;
}

function hasManifest({ action }: Step): boolean {
  return action !== undefined && 'manifest' in action && action.manifest !== undefined;
}

export function matchesGit(object: PlannedObject, live: KubeObject): boolean {
  const manifest = object.revealed?.manifest ?? object.manifest;
  return manifest !== undefined && covers(live, { ...manifest, apiVersion: live.apiVersion });
}

function staleByDrift(object: PlannedObject, live: KubeObject, progress: RunProgress): StepStatus | undefined {
  const begun = object.writes.some((step) => progress.begun.has(step.id));
  const drift = driftOf(object, live, begun);
  const more = drift.length > 3 ? `, and ${drift.length - 3} more fields` : '';
  return drift.length > 0 ? stale(object, `has changed: ${drift.slice(0, 3).join('; ')}${more}`) : undefined;
}

function replaced(object: PlannedObject, live: KubeObject): StepStatus {
  return stale(object, `was deleted and created again, by ${lastWriterOf(live) ?? 'someone else'}`);
}

function stale({ ref, change }: PlannedObject, what: string): StepStatus {
  const message = `Since the plan was made, it ${what}.`;
  const next = 'Plan again, and review the new plan.';
  return { state: 'stale', problem: { code: 'stale', message, next, object: ref, origin: change?.origin } };
}
