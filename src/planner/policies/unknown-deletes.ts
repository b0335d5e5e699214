// An operator may destroy what its object stands for, such as a topic or a bucket, and only a profile can tell.

import { storageFieldOf } from '../../kube/custom-resources.js';
import { isCustom } from '../../kube/kinds.js';
import { describeRef, groupOf, type KubeObject, keyOf, keyOfObject, refOf } from '../../kube/object.js';
import type { DataMaps } from '../data/data-maps.js';
import type { Loss } from '../data/loss.js';
import type { Facts } from '../facts/facts.js';
import { profileOf } from '../facts/profiles.js';
import { isApplication } from '../facts/reconciled.js';
import { combineAll, type Remarks, risk } from '../procedure/object-plan.js';

/** Flux's sources and the Gateway API's objects hold nothing but what git gives them. */
const WITHOUT_DATA = /\.toolkit\.fluxcd\.io$|^gateway\.networking\.k8s\.io$/;
const OF_THE_COLLECTOR = ['foregroundDeletion', 'orphan'];

export function checkUnknownDeletes(facts: Facts, { losses }: DataMaps): Remarks {
  const isUnknown = (object: KubeObject): boolean =>
    isCustom(object) &&
    !profileOf(facts, object) &&
    !isApplication(object) &&
    !WITHOUT_DATA.test(groupOf(object.apiVersion));
  return combineAll(
    losses.flatMap((loss) => loss.removed.filter(isUnknown).map((object) => checkDelete(loss, object))),
  );
}

function checkDelete({ cause, destroyed }: Loss, object: KubeObject): Remarks {
  const isCause = keyOfObject(object) === keyOf(cause.ref);
  // That it holds data is then known, and has its own risk.
  if (isCause && destroyed.length > 0) return {};
  const finalizer = object.metadata.finalizers?.find((name) => !OF_THE_COLLECTOR.includes(name));
  const field = storageFieldOf(object);
  const sign = finalizer ? `the finalizer ${finalizer}` : field && `${field} in its spec`;
  if (!sign) return {};
  const what = isCause ? 'The object is deleted' : `The change deletes ${describeRef(refOf(object))}`;
  const message = `${what}, and it has ${sign}. No profile says whether its operator then destroys data.`;
  const next = `Read the operator's manual. A profile for ${object.kind} with destroysData tells gateplan for good.`;
  return risk('unexamined', cause, message, next);
}
