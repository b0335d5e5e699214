// The plain operation: one object is created, updated, adopted or replaced, and then waited for.

import { listOf } from '../../base/wording.js';
import { hasStorage } from '../../kube/claims.js';
import { uncoveredPaths } from '../../kube/field-diff.js';
import { isCustom, isKind, Kinds, WORKLOAD_KINDS } from '../../kube/kinds.js';
import { Annotation, keepMarkOf, MANAGER } from '../../kube/marks.js';
import { describeRef, type ObjectRef } from '../../kube/object.js';
import { viewOf } from '../../kube/object-view.js';
import { describePath, distinctPaths, type Path } from '../../kube/path.js';
import { isStorage } from '../../kube/volumes.js';
import type { Gate, WriteAction } from '../../plan/model.js';
import { masked, maskedView } from '../../plan/secrets.js';
import { baselineOf, fieldsOfNew } from '../compare/changed-fields.js';
import { type Comparison, compare, differs } from '../compare/compare.js';
import { validateNew } from '../compare/validation.js';
import { isGateplansJob, isRunByReconciler } from '../desired/beside-reconciler.js';
import type { Desired } from '../desired/desired.js';
import { generatedKeysOf } from '../desired/generated-values.js';
import { type Facts, isOurs } from '../facts/facts.js';
import { otherOwnerOf } from '../facts/other-owners.js';
import { manners } from '../facts/reconciled.js';
import { combine, consequence, type ObjectPlan, operation, type Remarks, risk } from '../procedure/object-plan.js';
import { step } from '../procedure/procedure.js';
import { announceUnknownOperatorsWork } from './operator-effects.js';
import { readinessGate } from './readiness.js';
import { announceRestart } from './restart-notice.js';
import { planUnchanged } from './unchanged.js';

export async function planObject(facts: Facts, desired: Desired): Promise<ObjectPlan> {
  const live = facts.reader.live(desired.ref);
  if (!live) return planCreate(facts, desired, await readinessGate(facts, desired, true));
  const comparison = await compare(facts, desired, live);
  if (!differs(comparison)) return planUnchanged(facts, desired, comparison);
  const gate = await readinessGate(facts, desired, true);
  const restart = isCustom(live)
    ? await announceUnknownOperatorsWork(facts, comparison)
    : announceRestart(desired, comparison);
  return combine(restart, planUpdate(facts, desired, comparison, { gate }));
}

export function writeOf(type: WriteAction['type'], desired: Desired, more: Partial<WriteAction> = {}): WriteAction {
  const { manifest, secretPaths, generatedFrom, madeFrom, keptAsFound, replacedValues } = desired;
  const secret = secretPaths.length > 0 || undefined;
  const generatedKeys = generatedKeysOf(desired);
  return {
    type,
    manifest: masked(manifest, secretPaths),
    secret,
    generatedKeys,
    generatedFrom,
    madeFrom,
    keptAsFound,
    replacedValues,
    manager: more.generated || more.probe ? undefined : managerOf(desired),
    ...more,
  };
}

/** A reconciler's objects are written in its name, so that it finds their fields its own when it takes over again. */
function managerOf(desired: Desired): string | undefined {
  const isOnlyOurs = isGateplansJob(desired.annotations) && !isRunByReconciler(desired);
  return desired.application && !isOnlyOurs ? manners(desired.application).manager : undefined;
}

export function applyOf(desired: Desired, comparison: Comparison, alsoKeep: Path[] = []): WriteAction {
  const { keepLive, inherit, overlay } = comparison;
  const kept = distinctPaths([...keepLive, ...alsoKeep]);
  return writeOf('apply', desired, {
    overlay,
    keepLive: kept.length ? kept : undefined,
    inherit: inherit.length ? inherit.map((one) => (one === MANAGER ? (managerOf(desired) ?? one) : one)) : undefined,
  });
}

export async function planCreate(
  facts: Facts,
  desired: Desired,
  gate: Gate | undefined,
  precondition?: Gate,
): Promise<ObjectPlan> {
  const { key, ref } = desired;
  const creation = { title: `Create ${describeRef(ref)}`, action: writeOf('create', desired), gate, writes: key };
  return operation(creation.title, 'anyone', await describeCreation(facts, desired), {
    procedure: step('create', ref, { ...creation, precondition }),
  });
}

export interface UpdateOptions {
  precondition?: Gate;
  gate?: Gate;
  /** More fields that keep their live value. */
  alsoKeep?: Path[];
  wayOut?: string;
}

export function planUpdate(
  facts: Facts,
  desired: Desired,
  comparison: Comparison,
  { precondition, gate, alsoKeep, wayOut }: UpdateOptions,
): ObjectPlan {
  const { key, ref } = desired;
  const { live, replaces } = comparison;
  const name = describeRef(ref);
  const change = describeChange(facts, desired, comparison);
  if (!replaces) {
    const title = `${isOurs(facts, live) ? 'Update' : 'Adopt'} ${name}`;
    const action = applyOf(desired, comparison, alsoKeep);
    const apply = step('apply', ref, { title, precondition, action, gate, wayOut, writes: key });
    return operation(title, 'anyone', change, { procedure: apply });
  }
  return operation(`Replace ${name}`, 'anyone', change, announceReplacement(desired, comparison), {
    procedure: {
      do: 'replace',
      live,
      remove: { title: `Delete ${name}, to replace it` },
      create: { title: `Create ${name} again`, action: writeOf('create', desired), gate, wayOut },
      writes: key,
    },
  });
}

/** Shows the reviewer a new object, once the server has said that it would take it. */
export async function describeCreation(facts: Facts, desired: Desired): Promise<ObjectPlan> {
  const { ref, origin, manifest } = desired;
  const { checked, note, findings } = await validateNew(facts, desired);
  // No step holds what a reconciler creates.
  const fields = facts.reconciled ? fieldsOfNew(desired) : [];
  return {
    changes: [{ action: 'create', object: ref, origin, fields, checked, note }],
    outcomes: [{ object: manifest }],
    findings,
  };
}

/** Shows the reviewer what differs, and asks before taking an object from another owner. */
export function describeChange(facts: Facts, desired: Desired, comparison: Comparison): ObjectPlan {
  const { ref, origin, manifest, secretPaths } = desired;
  const { live, after, fields, checked, note, replaces, findings } = comparison;
  const isAdopted = !isOurs(facts, live);
  const owner = isAdopted ? otherOwnerOf(live) : undefined;
  const lost = replaces ? [] : uncoveredPaths(maskedView(after, secretPaths), viewOf(masked(manifest, secretPaths)));
  const overridden = lost.length > 0 ? lost : undefined;
  const inPlace = isAdopted ? 'adopt' : 'update';
  const action = replaces ? 'replace' : inPlace;
  return combine(
    {
      changes: [
        { action, object: ref, origin, checked, note, fields, overridden, live: baselineOf(live, secretPaths) },
      ],
      outcomes: [{ object: replaces ? manifest : after, replaces }],
      findings,
    },
    owner && risk('takeover', desired, `The object belongs to ${owner.name}.`, owner.switchOff),
  );
}

export function announceReplacement(desired: Desired, { live, fields }: Comparison): Remarks {
  const { ref, manifest } = desired;
  const culprits = fields.filter((field) => field.immutable).map((field) => describePath(field.path));
  const cause = `${listOf(culprits, 3) || 'A field'} cannot be changed in place`;
  const mark = keepMarkOf(live) ?? keepMarkOf(manifest);
  const kept = mark ? ` It is marked ${mark}, which does not keep it from being replaced.` : '';
  // A new name would leave the object's data behind.
  const orRename = hasStorage(live) || isStorage(live) || isCustom(live) ? '' : ', or give the object a new name';
  const next = isKind(live, Kinds.Claim)
    ? `Undo that change. Or, for another class or access mode, add ${Annotation.moveData}: copy`
    : `Undo that change${orRename}.`;
  return combine(
    risk('replace', desired, `${cause}, so the object would be deleted and created again.${kept}`, next),
    consequence('replace', ref, `is deleted and created again: ${cause}`),
    announceGap(ref),
  );
}

export function announceGap(replaced: ObjectRef): Remarks {
  if (!isKind(replaced, ...WORKLOAD_KINDS)) return {};
  return consequence('downtime', replaced, 'has no pods between its deletion and its new rollout');
}
