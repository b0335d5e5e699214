// Immutable fields change by deleting the workload without its pods, and creating it again around them.

import { distinct } from '../../../base/grouping.js';
import { listOf } from '../../../base/wording.js';
import { templatesOf } from '../../../kube/claims.js';
import { mergePatchBetween } from '../../../kube/field-diff.js';
import type { JsonObject } from '../../../kube/json.js';
import { isKind, Kinds, type Workload } from '../../../kube/kinds.js';
import { SEQUENCE_MANAGER } from '../../../kube/marks.js';
import { describeRef, keyOfObject, refOf } from '../../../kube/object.js';
import { describePath, startsWith, valueAt } from '../../../kube/path.js';
import { selects } from '../../../kube/selector.js';
import { ordinalsOf, templateClaimsAmong } from '../../../kube/statefulsets.js';
import { hiddenPathsOf } from '../../../plan/secrets.js';
import type { Verb } from '../../../plan/verbs.js';
import type { Desired } from '../../desired/desired.js';
import { orNone } from '../../facts/or-none.js';
import { writeOf } from '../../objects/write.js';
import { gateOn, selectedBy } from '../../procedure/gate-parts.js';
import { block, combine, type ObjectPlan, type Remarks } from '../../procedure/object-plan.js';
import { inOrder, type Procedure, sideBySide, step } from '../../procedure/procedure.js';
import type { WorkloadFacts } from '../workload-facts.js';
import { labelsToMatch, overlayOf, SELECTOR } from './immutable-fields.js';
import { withServicesBridged } from './service-bridges.js';

const FINISH =
  'Apply again. The StatefulSet is recreated from the copy that gateplan saved, and its pods run on meanwhile.';
const STOPPED = { replicas: 0, persistentVolumeClaimRetentionPolicy: { whenScaled: 'Retain' } };

/** A recreation with no field to change brings back what an earlier apply deleted. `holdBack` prevents a rollout. */
export async function planRecreation(facts: WorkloadFacts, holdBack?: JsonObject): Promise<ObjectPlan> {
  const { workload, live, current, recreation } = facts;
  if (!current || (!recreation && current === live)) return {};
  const recreated = recreation?.object ?? current;
  const { procedure: relabel, ...gaps } = await relabelPods(facts, recreated);
  const procedure = inOrder([
    relabelClaims(facts, current),
    recreate(facts, relabel, holdBack),
    !recreation?.renamesTemplates && restoreOwnership('readopt', facts, recreated),
  ]);
  return combine(!recreation?.renamesTemplates && requireSecretValues(workload, current), gaps, { procedure });
}

/** Restores field ownership where an earlier apply got no further than the recreation. Later writes would be disowned. */
export function finishRecreation(facts: WorkloadFacts): ObjectPlan {
  const { live, current, hold } = facts;
  const isAsRecreated = live?.metadata.managedFields?.some(
    ({ manager, operation }) => manager === SEQUENCE_MANAGER && operation === 'Apply',
  );
  if (!hold || !live || live !== current || !isAsRecreated) return {};
  return { procedure: restoreOwnership('readopt-first', facts, live) };
}

function recreate(facts: WorkloadFacts, between: Procedure | undefined, holdBack?: JsonObject): Procedure | undefined {
  const { workload, live, current, name, isStopped, recreation, move } = facts;
  const { ref, manifest } = workload;
  const stopped = isStopped && current !== live && (isKind(ref, Kinds.StatefulSet) ? STOPPED : { replicas: 0 });
  const changed = recreation && current ? overlayOf(current, recreation, manifest) : {};
  const overlay = { spec: { ...(changed.spec as JsonObject), ...stopped, ...(holdBack?.spec as JsonObject) } };
  const news = recreation?.onlyResizes
    ? 'PVC size'
    : listOf(recreation?.paths.map((path) => String(path.at(-1))) ?? []);
  const create = {
    title: `Recreate ${name}${recreation?.renamesTemplates ? '' : ' as it was'}${news && `, with the new ${news}`}`,
    // The old pod template mounts claim templates that are gone.
    action: recreation?.renamesTemplates
      ? writeOf('create', workload, { overlay: { spec: STOPPED } })
      : { type: 'create' as const, overlay },
    wayOut: FINISH,
  };
  if (!live) return inOrder([between, step('recreate', ref, { ...create, why: 'the old one must be gone' })]);
  const title = `Delete ${name}, leaving its ${isStopped || move?.stops ? 'PVCs' : 'pods running'}`;
  const remove = { title, wayOut: FINISH };
  return { do: 'replace', live, keepPods: true, remove, between, create, why: 'its PVCs come first' };
}

/** A template reaches only the claims that are yet to be made. */
function relabelClaims({ claims, desired, moves, recreation }: WorkloadFacts, set: Workload): Procedure | undefined {
  if (!recreation || recreation.onlyResizes) return undefined;
  const marksIn = (version: Workload, template: string): object => {
    const { labels, annotations } = templatesOf(version).find(({ name }) => name === template)?.wanted.metadata ?? {};
    return { labels: labels ?? {}, annotations: annotations ?? {} };
  };
  const steps = templateClaimsAmong(orNone(claims), set).map(({ claim, template }) => {
    const metadata = mergePatchBetween(marksIn(set, template), marksIn(recreation.object, template)) as JsonObject;
    const [key, changed] = [keyOfObject(claim), Object.keys(metadata)];
    if (changed.length === 0 || desired.has(key) || moves.byDestination.get(key)?.wanted) return undefined;
    return step('relabel', refOf(claim), {
      title: `Give ${describeRef(refOf(claim))} the ${listOf(changed)} of its template`,
      action: { type: 'patch', uid: claim.metadata.uid, patch: { metadata } },
    });
  });
  return sideBySide(steps);
}

/** A StatefulSet adopts only the pods and the revisions that its selector matches. */
async function relabelPods(facts: WorkloadFacts, set: Workload): Promise<ObjectPlan> {
  const { reader, workload, recreation, hold, isStopped, move, pods } = facts;
  const { ref, manifest } = workload;
  const changesSelector = recreation?.paths.includes(SELECTOR);
  if (!isKind(ref, Kinds.StatefulSet) || !(changesSelector || hold)) return {};
  const selector = set.spec?.selector ?? {};
  const revisions = await reader.list(Kinds.Revision, ref.namespace);
  const strays = orNone(pods).flatMap(({ metadata }) => (selects(selector, metadata.labels) ? [] : metadata.name));
  const members =
    changesSelector && !isStopped && !move?.stops ? ordinalsOf(set).map((ordinal) => `${ref.name}-${ordinal}`) : [];
  const ownRevisions = orNone(revisions).filter(
    ({ metadata }) => metadata.name.replace(/-[^-]+$/, '') === ref.name && !selects(selector, metadata.labels),
  );
  const patch = { metadata: { labels: labelsToMatch(selector, manifest) } };
  const ownPods = distinct([...members, ...strays]).map((name) => ({ ...Kinds.Pod, namespace: ref.namespace, name }));
  const steps = [...ownPods, ...ownRevisions.map(refOf)].map((one) =>
    step('relabel', one, {
      title: `Label ${describeRef(one)} for the new selector`,
      why: 'its old owner must have let go',
      action: { type: 'patch', patch, ifPresent: true },
      wayOut: FINISH,
    }),
  );
  const procedure = sideBySide(steps);
  return isStopped || move?.stops ? { procedure } : withServicesBridged(facts, patch.metadata.labels, procedure);
}

/** Without its old field ownership, the next apply would drop what others had set, and so restart the pods. */
function restoreOwnership(verb: Verb, { workload: { ref }, name }: WorkloadFacts, current: Workload): Procedure {
  const queries = { pods: selectedBy(current), claims: { ...Kinds.Claim, namespace: ref.namespace } };
  const wants = 'the new StatefulSet has adopted the pods and PVCs';
  const adopted = gateOn(ref, { type: 'adopted' }, wants, { queries, essential: true });
  return step(verb, ref, {
    bookkeeping: true,
    title: `Give ${name} its field ownership back`,
    why: 'it must exist',
    action: { type: 'patch', patch: {}, fromHold: [['metadata', 'managedFields']], latest: true },
    gate: isKind(ref, Kinds.StatefulSet) ? adopted : undefined,
  });
}

/** A hold stores no secret value, so each must come from git again. */
function requireSecretValues(workload: Desired, current: Workload): Remarks {
  const lost = hiddenPathsOf(current).filter(
    (path) => valueAt(current, path) !== undefined && !workload.secretPaths.some((kept) => startsWith(path, kept)),
  );
  if (lost.length === 0) return {};
  const message = `The StatefulSet must be recreated as it is, but git no longer has the secret value of ${listOf(lost.map(describePath))}.`;
  const next = 'Apply the change of the immutable field first, and that change after it.';
  return block('secret-moved', workload, message, next);
}
