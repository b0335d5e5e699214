// The five things that a step can do. Each is conditional on the object as it was just read and judged.

import { GateplanError } from '../base/problem.js';
import { hasStatus } from '../cluster/api-error.js';
import type { Cluster, WriteOptions } from '../cluster/cluster.js';
import { onlyIfAbsent } from '../cluster/create-only.js';
import { mergePatched } from '../kube/field-diff.js';
import { inheritedOwnership } from '../kube/field-ownership.js';
import type { Json, JsonObject } from '../kube/json.js';
import { MANAGER, SEQUENCE_MANAGER } from '../kube/marks.js';
import { podOfMember } from '../kube/members.js';
import type { KubeObject, ManagedFieldsEntry, ObjectRef } from '../kube/object.js';
import { viewOf } from '../kube/object-view.js';
import { valueAt, withValueAt, withValuesFrom } from '../kube/path.js';
import { ordinalAfter, ordinalsOf } from '../kube/statefulsets.js';
import type { Action, DeleteAction, PatchAction, WriteAction } from '../plan/model.js';
import type { Hold, TargetState } from '../plan/target-state.js';
import { lateMarksOf, savedDataOf } from './late-record.js';
import type { PlannedObject } from './planned-objects.js';

const ANNOTATIONS = ['metadata', 'annotations'];

export interface Write {
  cluster: Cluster;
  object: PlannedObject;
  live: KubeObject | undefined;
  hold: Hold | undefined;
  state: TargetState;
  beforeSend: () => void;
}

/** Returns the object as the server now has it. */
export async function perform(action: Action, write: Write): Promise<KubeObject | undefined> {
  const { cluster, object, live, beforeSend } = write;
  const { uid, resourceVersion } = live?.metadata ?? {};
  switch (action.type) {
    case 'create':
      if (action.memberOf) return createMember(action.memberOf, write);
      return cluster.apply(await creationOf(action, write), {
        beforeSend,
        manager: action.manager ?? (action.manifest && !action.generated ? MANAGER : SEQUENCE_MANAGER),
      });
    case 'apply': {
      const current = await withOwnershipMoved(action, write, { beforeSend });
      const body = withValuesFrom(bodyOf(action, write), current, action.keepLive ?? []);
      // Only uid and resourceVersion together mean "this object, as I saw it": with no object, the latter is ignored.
      return cluster.apply(
        { ...body, metadata: { ...body.metadata, uid, resourceVersion: current?.metadata.resourceVersion } },
        { beforeSend, manager: action.manager },
      );
    }
    case 'patch':
      return cluster.patch(object.ref, mergePatched(await patchOf(action, write), { metadata: { resourceVersion } }), {
        beforeSend,
        manager: SEQUENCE_MANAGER,
        subresource: action.subresource,
      });
    case 'evict':
      await cluster.evict(object.ref, { uid: action.uid, beforeSend });
      return undefined;
    case 'delete':
      await cluster.delete(object.ref, {
        uid: action.uid ?? uid,
        resourceVersion,
        propagation: action.propagation,
        beforeSend,
      });
      return undefined;
  }
}

/** The controller may make the same pod at any moment. */
async function createMember(ref: ObjectRef, { cluster, object, live, beforeSend }: Write): Promise<undefined> {
  const set = live ? undefined : await cluster.get(ref);
  const ordinal = Number(ordinalAfter(`${ref.name}-`, object.ref.name));
  if (!set || !ordinalsOf(set).includes(ordinal)) return;
  await cluster
    .create(podOfMember(set, ordinal), { beforeSend })
    .catch((error) => (hasStatus(error, 409) ? undefined : Promise.reject(error)));
}

async function creationOf(action: WriteAction, write: Write): Promise<KubeObject> {
  const [{ record, saves }, body] = [action, bodyOf(action, write)];
  if (saves) return { ...body, data: await savedDataOf(saves, write) };
  const annotations = record && (await lateMarksOf(record, body, write));
  return onlyIfAbsent(annotations ? mergePatched(body, { metadata: { annotations } }) : body);
}

async function patchOf({ patch, fromHold, latest, record }: PatchAction, write: Write): Promise<Json> {
  if (fromHold) return withValuesFrom(patch, heldBy(write)[latest ? 'object' : 'original'], fromHold);
  if (!record) return patch;
  const marks = { ...(valueAt(patch, ANNOTATIONS) as JsonObject), ...(await lateMarksOf(record, write.live, write)) };
  return withValueAt(patch, ANNOTATIONS, marks);
}

function bodyOf({ manifest, overlay }: WriteAction, write: Write): KubeObject {
  const { revealed } = write.object;
  if (manifest) return mergePatched(revealed?.manifest ?? manifest, overlay);
  const held = viewOf(heldBy(write).object);
  const masks = (revealed?.secretPaths ?? []).filter((path) => valueAt(held, path) !== undefined);
  return mergePatched(withValuesFrom(held, revealed?.manifest, masks), overlay);
}

function heldBy({ hold, object }: Write): Hold {
  if (hold) return hold;
  throw new GateplanError({
    code: 'hold-missing',
    message: 'The record of the unfinished work on this object is no longer in the state.',
    next: 'Plan again.',
    object: object.ref,
  });
}

/** Moves field ownership as the action asks, before its apply. */
async function withOwnershipMoved(
  { inherit = [], disown = [], manager = MANAGER }: WriteAction,
  { cluster, object, live }: Write,
  options: WriteOptions,
): Promise<KubeObject | undefined> {
  const entries = live?.metadata.managedFields ?? [];
  const isAmong =
    (managers: string[]) =>
    (entry: ManagedFieldsEntry): boolean =>
      managers.includes(entry.manager) && !entry.subresource;
  if (!live || !entries.some(isAmong([...inherit, ...disown]))) return live;
  const inherited = entries.some(isAmong(inherit)) ? inheritedOwnership(live, inherit, manager) : entries;
  const managedFields = inherited.filter((entry) => !isAmong(disown)(entry)) as unknown as Json;
  return cluster.patch(
    object.ref,
    { metadata: { resourceVersion: live.metadata.resourceVersion, managedFields } },
    options,
  );
}

/** Nothing is deleted to make room for an object that the server would refuse. */
export async function validateReplacement({ replacedBy }: DeleteAction, write: Write): Promise<void> {
  const create = write.object.writes.find(({ id }) => id === replacedBy)?.action;
  if (create?.type !== 'create') return;
  try {
    await write.cluster.create(bodyOf(create, write), { dryRun: true });
  } catch (error) {
    // The new object is bound to collide with the one that it replaces: in name, in node ports and in quotas.
    const collides =
      hasStatus(error, 409) || (hasStatus(error, 403, 422) && /exceeded quota|already allocated/.test(error.message));
    if (!collides) throw error;
  }
}
