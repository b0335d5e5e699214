import { isKind, Kinds } from '../../kube/kinds.js';
import { describeRef, type KubeObject } from '../../kube/object.js';
import { identityOf } from '../compare/changed-fields.js';
import type { Desired } from '../desired.js';
import type { Context, Unit } from '../draft.js';
import { goneGate, readinessGate } from '../gate-for.js';
import { deleteOf, writeOf } from './write.js';

/** An apply onto an object that is being deleted succeeds, and then vanishes with it. */
export async function planTerminating(context: Context, desired: Desired, live: KubeObject): Promise<Unit | undefined> {
  const { draft } = context;
  const { ref, origin } = desired;
  const finalizers = live.metadata.finalizers?.join(', ');
  const message = `It is being deleted${finalizers ? `, and waits for ${finalizers}` : ''}.`;
  if (isKind(ref, Kinds.Claim, Kinds.Volume, Kinds.Namespace, Kinds.Crd, Kinds.Job)) {
    draft.block('terminating', desired, message, 'Save what you still need from it. Once it is gone, plan again.');
    return undefined;
  }
  draft.warn('terminating', desired, `${message} Once it is gone, it is created again.`);
  draft.change({
    action: 'replace',
    object: ref,
    origin,
    checked: 'deferred',
    note: 'It is already being deleted.',
    fields: [],
    live: identityOf(live),
  });
  const gone = draft.step('delete', ref, {
    title: `Wait until the old ${describeRef(ref)} is gone`,
    action: deleteOf(live),
    gate: goneGate(ref, live),
  });
  const gate = await readinessGate(context, desired, true);
  const create = draft.step(
    'create',
    ref,
    { title: `Create ${describeRef(ref)} again`, action: writeOf('create', desired), gate },
    [gone, 'the old one must be gone'],
  );
  return { first: [gone], written: create, last: create };
}
