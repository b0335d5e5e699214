// A workload must not roll by itself while gateplan replaces its pods, nor while it is recreated on a template that is
// half old and half new. A StatefulSet is held back with OnDelete, and a Deployment by pausing it.

import type { Json, JsonObject } from '../../../kube/json.js';
import { isKind, Kinds, type Workload } from '../../../kube/kinds.js';
import { controllerOf, describeRef, refOf } from '../../../kube/object.js';
import { type Path, valueAt, withValueAt } from '../../../kube/path.js';
import { selects } from '../../../kube/selector.js';
import { serviceSelects } from '../../../kube/services.js';
import type { Gate } from '../../../plan/model.js';
import { openTurnsOf } from '../../../plan/receipts.js';
import { orNone } from '../../facts/or-none.js';
import { deleteOf, goneGate } from '../../procedure/deletion.js';
import type { ObjectPlan } from '../../procedure/object-plan.js';
import { type Prerequisite, Rank } from '../../procedure/placement.js';
import { sideBySide, step, unsettling } from '../../procedure/procedure.js';
import type { WorkloadFacts } from '../workload-facts.js';

const STRATEGY: Path = ['spec', 'updateStrategy'];
const PAUSED: Path = ['spec', 'paused'];

export interface HeldBack {
  /** The field that holds the workload back, which an apply must leave as it is. */
  path: Path;
  /** The patch that holds the workload back, for its recreation. */
  overlay: JsonObject;
  /** The step that holds the workload back. One that is recreated needs none, since it gets `overlay`. */
  begin: ObjectPlan;
  letGo(gate: Gate | undefined): ObjectPlan;
}

const isHeldBack = ({ spec }: Workload): boolean => spec?.updateStrategy?.type === 'OnDelete' || spec?.paused === true;

/** Whether an earlier apply, and not git, holds the workload back. */
export function wasHeldBack({ workload, hold, current, state }: WorkloadFacts): boolean {
  if (!hold || !current || !isHeldBack(current)) return false;
  return !isHeldBack(hold.original) || openTurnsOf(workload.ref, state).length > 0;
}

export function holdBack(facts: WorkloadFacts): HeldBack {
  const { workload, live, current, recreation, name, state } = facts;
  const isSet = isKind(workload.ref, Kinds.StatefulSet);
  const [path, value] = isSet ? [STRATEGY, { type: 'OnDelete', rollingUpdate: null }] : [PAUSED, true];
  const overlay = withValueAt({}, path, value as Json);
  const begin = step('hold-back', workload.ref, {
    title: `Keep the controller of ${name} from replacing its pods`,
    why: 'its storage comes first',
    action: { type: 'patch', patch: overlay },
  });
  const letGo = step('let-go', workload.ref, {
    title: isSet ? `Give ${name} its update strategy back` : `Let ${name} roll out`,
    why: 'it has all of its new template',
    action: { type: 'patch', patch: withValueAt({}, path, isSet ? strategyAfterwards(facts) : null) },
    completes: facts.hold && openTurnsOf(workload.ref, state),
  });
  return {
    path,
    overlay,
    begin: !recreation && current === live ? { procedure: unsettling(begin) } : {},
    letGo: (gate) => ({ procedure: { ...letGo, gate } }),
  };
}

function strategyAfterwards({ workload, hold, comparison }: WorkloadFacts): Json {
  const unchanged = hold?.original ?? comparison?.after;
  const strategy = valueAt(workload.manifest, STRATEGY) ?? valueAt(unchanged, STRATEGY);
  return { type: 'RollingUpdate', ...(strategy as JsonObject) };
}

/** A Deployment does not adopt the ReplicaSets that its new selector misses, so they serve until its new pods do. */
export async function deleteOldReplicaSets(facts: WorkloadFacts): Promise<ObjectPlan> {
  const { reader, workload, current, hold, recreation } = facts;
  if (!current || !isKind(current, Kinds.Deployment) || !(recreation || hold)) return {};
  const { name, namespace } = workload.ref;
  const selectorOf = ({ spec }: Workload): object => spec?.selector ?? {};
  const earlier = [current, hold?.original, hold?.object].flatMap((one) => (one ? selectorOf(one) : []));
  const latest = selectorOf(recreation?.object ?? current);
  const old = orNone(await reader.list(Kinds.ReplicaSet, namespace)).filter((set) => {
    const { labels } = set.metadata;
    const isOwn = set.metadata.name.replace(/-[^-]+$/, '') === name && (controllerOf(set)?.name ?? name) === name;
    return isOwn && earlier.some((one) => selects(one, labels)) && !selects(latest, labels);
  });
  const after = servicesOfNewPods(facts);
  const steps = old.map((set) =>
    step('delete', refOf(set), {
      title: `Delete the old ${describeRef(refOf(set))}`,
      why: 'its new pods must be ready',
      after,
      action: deleteOf(set),
      gate: goneGate(refOf(set), set),
    }),
  );
  return { procedure: sideBySide(steps) };
}

function servicesOfNewPods({ desired, workload }: WorkloadFacts): Prerequisite[] {
  const labels = (workload.manifest as Workload).spec?.template?.metadata?.labels;
  return [...desired.values()]
    .filter(({ ref }) => isKind(ref, Kinds.Service) && ref.namespace === workload.ref.namespace)
    .filter(({ manifest }) => serviceSelects(manifest, labels))
    .map(({ key }) => ({ key, until: 'open', reason: 'its Service must select the new pods', rank: Rank.early }));
}
