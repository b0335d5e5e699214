import { type Claim, isKind, Kinds } from '../../kube/kinds.js';
import { describeRef, type KubeObject } from '../../kube/object.js';
import { identityOf } from '../compare/changed-fields.js';
import { howToSaveClaim, howToSaveVolume } from '../data/rescue.js';
import type { Desired } from '../desired/desired.js';
import type { Facts } from '../facts/facts.js';
import { refusalToDelete } from '../facts/profiles.js';
import { block, type ObjectPlan, operation, warn } from '../procedure/object-plan.js';
import { readinessGate } from './readiness.js';
import { writeOf } from './write.js';

/** An apply onto an object that is being deleted succeeds, and then vanishes with it. */
export async function planTerminating(facts: Facts, desired: Desired, live: KubeObject): Promise<ObjectPlan> {
  const { key, ref, origin } = desired;
  const finalizers = live.metadata.finalizers?.join(', ');
  const message = `The object is being deleted${finalizers ? `, and waits for ${finalizers}` : ''}.`;
  if (isKind(ref, Kinds.Claim) && (live as Claim).spec?.volumeName)
    return block('terminating', desired, message, await howToSaveClaim(facts, live));
  if (isKind(ref, Kinds.Volume)) return block('terminating', desired, message, howToSaveVolume(live));
  if (isKind(ref, Kinds.Claim, Kinds.Namespace, Kinds.Crd, Kinds.Job))
    return block('terminating', desired, message, 'Save what you still need from it. Once it is gone, plan again.');
  const refusal = refusalToDelete(facts, live);
  if (refusal) {
    const next =
      'A delete cannot be taken back. Set its PVCs to be retained, lift that protection with kubectl, and plan again once it is gone.';
    return block('terminating', desired, `${message} Its operator will not let it go: ${refusal}.`, next);
  }

  const note = 'The object is already being deleted.';
  const gate = await readinessGate(facts, desired, true);
  return operation(`Replace ${describeRef(ref)}`, 'anyone', {
    ...warn('terminating', desired, `${message} Once it is gone, it is created again.`),
    changes: [
      { action: 'replace', object: ref, origin, checked: 'deferred', note, fields: [], live: identityOf(live) },
    ],
    outcomes: [{ object: desired.manifest, replaces: true }],
    procedure: {
      do: 'replace',
      live,
      remove: { title: `Wait until the old ${describeRef(ref)} is gone` },
      create: { title: `Create ${describeRef(ref)} again`, action: writeOf('create', desired), gate },
      writes: key,
    },
  });
}
