// The plain operation: one object is created, updated, adopted or replaced, and then waited for.
import { isCustom, isKind, Kinds, WORKLOAD_KINDS } from '../../kube/kinds.js';
import { keepMarkOf, ownerOf } from '../../kube/marks.js';
import { describeRef, type KubeObject, type ObjectRef } from '../../kube/object.js';
import { describePath, type Path } from '../../kube/path.js';
import { listOf } from '../../kube/wording.js';
import type { DeleteAction, Gate, WriteAction } from '../../plan/model.js';
import { masked } from '../../plan/secrets.js';
import { baselineOf } from '../compare/changed-fields.js';
import { type Comparison, compare } from '../compare/compare.js';
import { otherOwnerOf } from '../compare/other-owners.js';
import { validateNew } from '../compare/validation.js';
import type { Desired } from '../desired.js';
import { type Context, type Unit, unitOf } from '../draft.js';
import { goneGate, readinessGate } from '../gate-for.js';
import { guardDataLoss } from '../guards/data-loss.js';
import { announceRestart } from './restart-notice.js';
import { planUnchanged } from './unchanged.js';

export async function planObject(context: Context, desired: Desired): Promise<Unit | undefined> {
  const live = context.world.live(desired.ref);
  if (!live) return planCreate(context, desired, await readinessGate(context, desired, true));
  const comparison = await compare(context, desired, live);
  if (!differs(comparison)) return planUnchanged(context, desired, comparison);
  announceRestart(context, desired, comparison);
  return planUpdate(context, desired, comparison, await readinessGate(context, desired, true));
}

export function differs({ fields, replaces }: Comparison): boolean {
  return fields.length > 0 || replaces;
}

export function writeOf(
  type: WriteAction['type'],
  { manifest, secretPaths }: Desired,
  more: Partial<WriteAction> = {},
): WriteAction {
  return { type, manifest: masked(manifest, secretPaths), secret: secretPaths.length > 0 || undefined, ...more };
}

export function applyOf(desired: Desired, { keepLive, inherit }: Comparison, alsoKeep: Path[] = []): WriteAction {
  const kept = [...new Map([...keepLive, ...alsoKeep].map((path) => [describePath(path), path])).values()];
  return writeOf('apply', desired, {
    keepLive: kept.length ? kept : undefined,
    inherit: inherit.length ? inherit : undefined,
  });
}

export function deleteOf(live: KubeObject): DeleteAction {
  // In the foreground an object stays until its pods have gone, which is what "deleted" must mean.
  const hasPods = isKind(live, Kinds.Job, Kinds.CronJob, ...WORKLOAD_KINDS) || isCustom(live);
  return { type: 'delete', uid: live.metadata.uid ?? '', propagation: hasPods ? 'Foreground' : 'Background' };
}

export async function planCreate(context: Context, desired: Desired, gate: Gate | undefined): Promise<Unit> {
  const { ref, origin } = desired;
  context.draft.change({ action: 'create', object: ref, origin, fields: [], ...(await validateNew(context, desired)) });
  return unitOf(
    context.draft.step('create', ref, {
      title: `Create ${describeRef(ref)}`,
      action: writeOf('create', desired),
      gate,
    }),
  );
}

export async function planUpdate(
  context: Context,
  desired: Desired,
  comparison: Comparison,
  gate: Gate | undefined,
  alsoKeep: Path[] = [],
): Promise<Unit> {
  const { ref } = desired;
  const verb = recordChange(context, desired, comparison) === 'adopt' ? 'Adopt' : 'Update';
  if (!comparison.replaces) {
    const action = applyOf(desired, comparison, alsoKeep);
    return unitOf(context.draft.step('apply', ref, { title: `${verb} ${describeRef(ref)}`, action, gate }));
  }
  const guard = await guardReplacement(context, desired, comparison);
  const create = context.draft.step('create', ref, {
    title: `Create ${describeRef(ref)} again`,
    action: writeOf('create', desired),
    gate,
  });
  const remove = context.draft.step('delete', ref, {
    title: `Delete ${describeRef(ref)}, to replace it`,
    guard,
    action: { ...deleteOf(comparison.live), replacedBy: create.id },
    gate: goneGate(ref, comparison.live),
  });
  context.draft.need(create, remove, 'the old one must be gone');
  remove.sequence = create.sequence = desired.key;
  return { first: [remove], written: create, last: create };
}

/** Shows the reviewer what differs, and asks before taking an object from another owner. */
export function recordChange(
  { draft, target }: Context,
  desired: Desired,
  comparison: Comparison,
): 'adopt' | 'update' | 'replace' {
  const { live, fields, checked, note, replaces } = comparison;
  const isOurs = ownerOf(live) === target.owner;
  const owner = isOurs ? undefined : otherOwnerOf(live);
  if (owner) draft.risk('takeover', desired, `It belongs to ${owner.name}.`, owner.switchOff);
  const action = replaces ? 'replace' : isOurs ? 'update' : 'adopt';
  draft.change({
    action,
    object: desired.ref,
    origin: desired.origin,
    checked,
    note,
    fields,
    live: baselineOf(live, desired.secretPaths),
  });
  return action;
}

export async function guardReplacement(
  context: Context,
  desired: Desired,
  { live, fields }: Comparison,
): Promise<Gate | undefined> {
  const { draft } = context;
  const culprits = listOf(
    fields.filter((field) => field.immutable).map((field) => describePath(field.path)),
    3,
  );
  const cause = `${culprits || 'A field'} cannot be changed in place`;
  const mark = keepMarkOf(live) ?? keepMarkOf(desired.manifest);
  const kept = mark ? ` It is marked ${mark}, which does not keep it from being replaced.` : '';
  draft.risk(
    'replace',
    desired,
    `${cause}, so the object would be deleted and created again.${kept}`,
    'Undo that change, or give the object a new name.',
  );
  announceReplacement(context, desired.ref, cause);
  return guardDataLoss(context, desired, live);
}

function announceReplacement({ draft }: Context, ref: ObjectRef, cause: string): void {
  draft.consequence('replace', ref, `is deleted and created again: ${cause}`);
  if (isKind(ref, ...WORKLOAD_KINDS))
    draft.consequence('downtime', ref, 'has no pods between its deletion and its new rollout');
}
