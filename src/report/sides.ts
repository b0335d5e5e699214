// An object before and after its change, as far as the plan knows it. With no cluster, that is only what differs.
import { type KubeObject, keyOf } from '../kube/object.js';
import { valueAt, withValueAt } from '../kube/path.js';
import { type Change, type FieldChange, MAIN_CLUSTER, type TargetPlan } from '../plan/model.js';

export interface Sides {
  before?: KubeObject;
  after?: KubeObject;
}

/** Returns the way to get the sides of each of its changes. */
export function sidesIn({ steps }: TargetPlan): (change: Change) => Sides {
  const manifests = new Map<string, KubeObject>();
  for (const { action, cluster, object } of steps) {
    if (action?.type === 'create' && action.manifest && object) manifests.set(cluster + keyOf(object), action.manifest);
  }
  return ({ action, object, cluster = MAIN_CLUSTER, fields, live }) => {
    const { apiVersion, kind, name, namespace } = object;
    const bare: KubeObject = { apiVersion, kind, metadata: { name, namespace } };
    if (action === 'create')
      return { after: manifests.get(cluster + keyOf(object)) ?? withSide(bare, fields, 'after') };
    const before = live?.view ?? withSide(bare, fields, 'before');
    return action === 'delete' ? { before } : { before, after: withSide(before, fields, 'after') };
  };
}

function withSide(object: KubeObject, fields: FieldChange[], side: 'before' | 'after'): KubeObject {
  return fields.reduce((result, { path, [side]: value }) => {
    const isNewItem = typeof path.at(-1) === 'object' && value !== undefined && valueAt(result, path) === undefined;
    if (!isNewItem) return withValueAt(result, path, value);
    // It has its key already, perhaps in its metadata.
    const list = valueAt(result, path.slice(0, -1));
    return withValueAt(result, path.slice(0, -1), [...(Array.isArray(list) ? list : []), value]);
  }, object);
}
