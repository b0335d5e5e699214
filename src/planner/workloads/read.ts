import { hasStorage, usesClaim } from '../../kube/claims.js';
import { type Claim, isKind, Kinds, type Pod, type Workload } from '../../kube/kinds.js';
import { describeRef, type KubeObject, type ObjectRef } from '../../kube/object.js';
import { type Path, startsWith, valueAt, withValueAt, withValuesFrom } from '../../kube/path.js';
import { belongsTo } from '../../kube/pods.js';
import { ordinalAfter, ordinalsOf, REPLICAS } from '../../kube/statefulsets.js';
import { changedFields } from '../compare/changed-fields.js';
import { CLAIM_TEMPLATES, withClaimTemplatesOf } from '../compare/claim-templates.js';
import { type Comparison, changesPodTemplate, compare, differs, validateAsNew } from '../compare/compare.js';
import { predictApply } from '../compare/predict.js';
import type { Desired } from '../desired/desired.js';
import { originalOf } from '../facts/claims.js';
import { Unreadable } from '../facts/cluster-reader.js';
import type { Facts } from '../facts/facts.js';
import { isRolled, templatesFor } from '../facts/jobs.js';
import { orNone } from '../facts/or-none.js';
import { reasonToLeaveAlone } from '../objects/create-only.js';
import type { Remarks } from '../procedure/object-plan.js';
import { restartOf } from './restart.js';
import type { StoppedJob } from './stop/stopped-jobs.js';
import { type Recreation, recreationOf, SELECTOR } from './storage/immutable-fields.js';
import { claimsToRebuild } from './storage/rebuilt-claims.js';
import { WHEN_SCALED, type WorkloadFacts } from './workload-facts.js';

export async function readWorkload(facts: Facts, workload: Desired, jobs: StoppedJob[]): Promise<WorkloadFacts> {
  const { key, ref, annotations } = workload;
  const move = facts.moves.byUser.get(key);
  const { isHeldAtZero, ...standing } = standingOf(facts, workload);
  const { hold, live, current } = standing;
  const recreation = current && recreationOf(current, workload, isHeldAtZero || move?.stops === true);
  const comparison = current && (await compareAround(facts, workload, current, recreation, current !== live));
  const changesTemplate = comparison !== undefined && changesPodTemplate(comparison);
  const createOnly = live && reasonToLeaveAlone(facts, workload, jobs);
  const isRenewed = !createOnly && (changesTemplate || comparison?.replaces);
  const restart = isRenewed ? undefined : restartOf(facts, workload);
  const afterwards = afterwardsOf(facts, workload, comparison);
  const claims = await readClaims(facts, workload, current);
  return {
    ...facts,
    ...standing,
    ...{ workload, name: describeRef(ref), comparison, changesTemplate, restart, move, claims, afterwards },
    members: current ? ordinalsOf(current) : [],
    recreation: comparison?.replaces ? undefined : recreation,
    createOnly,
    jobs,
    dueJobs: jobs.filter(({ procedure }) => procedure),
    rebuilt: await claimsToRebuild(facts, workload, afterwards, orNone(claims)),
    pods: comparison && (hold || restart || !isAtRest(facts, workload, comparison)) ? await readPods(facts, ref) : [],
    podsOnClaims: changesTemplate || hold || move ? await readPodsOn(facts, ref, orNone(claims)) : [],
    snapshots: annotations.snapshot ? await readSnapshots(facts, ref) : [],
  };
}

/** The workload as the cluster has it, and as an earlier apply has left it. */
type Standing = Pick<WorkloadFacts, 'hold' | 'live' | 'current' | 'isStopped'> & { isHeldAtZero: boolean };

function standingOf({ state, reader }: Facts, { key, ref }: Desired): Standing {
  const hold = state.holds.get(key);
  const live: Workload | undefined = reader.live(ref);
  const isGone = !live || live.metadata.deletionTimestamp !== undefined;
  const current: Workload | undefined = hold && isGone ? hold.object : live;
  const isHeldAtZero = hold !== undefined && current?.spec?.replicas === 0;
  // The held copy may be from before the stop, and must not start on data that a Job has touched.
  const comesBackStopped = isGone && hold?.jobs.some((job) => state.receipts.has(job)) === true;
  return { hold, live, current, isHeldAtZero, isStopped: isHeldAtZero || comesBackStopped };
}

async function readClaims(facts: Facts, { ref, manifest }: Desired, current?: Workload): Promise<Claim[] | Unreadable> {
  const versions = [manifest, current ?? manifest].filter(hasStorage);
  const listed = versions.length > 0 ? await facts.reader.list(Kinds.Claim, ref.namespace) : [];
  if (listed instanceof Unreadable) return listed;
  return listed.filter(({ metadata }) => versions.some((one) => usesClaim(one, metadata.name)));
}

/** A set's pods are found by name, since a recreation leaves them with no owner for a while. */
export async function readPods({ reader }: Facts, set: ObjectRef): Promise<Pod[] | Unreadable> {
  const listed = isKind(set, Kinds.StatefulSet) ? await reader.list(Kinds.Pod, set.namespace) : [];
  if (listed instanceof Unreadable) return listed;
  return listed.filter(({ metadata }) => ordinalAfter(`${set.name}-`, metadata.name) !== undefined);
}

/** With no pod to show otherwise, a template counts as started. So pods that cannot be read hide no risk. */
async function readPodsOn({ reader }: Facts, workload: ObjectRef, claims: Claim[]): Promise<Pod[]> {
  const pods = claims.length > 0 ? orNone(await reader.list(Kinds.Pod, workload.namespace)) : [];
  return pods.filter((pod) => belongsTo(pod, workload));
}

async function readSnapshots({ reader, catalog }: Facts, { namespace }: ObjectRef): Promise<KubeObject[] | Unreadable> {
  return catalog.isServed(Kinds.Snapshot) ? reader.list(Kinds.Snapshot, namespace) : [];
}

/** The workload matches git, is ready, and leaves its pods to its controller. */
function isAtRest(facts: Facts, workload: Desired, comparison: Comparison): boolean {
  const { offlineResize, moveData } = workload.annotations;
  const { replicas = 0, readyReplicas = 0 } = (comparison.live as Workload).status ?? {};
  const hasMemberJobs = isRolled(facts, workload) || templatesFor(facts, workload.key, 'beforeScaleDown').length > 0;
  return !differs(comparison) && readyReplicas >= replicas && !offlineResize && !moveData && !hasMemberJobs;
}

function afterwardsOf(facts: Facts, workload: Desired, comparison: Comparison | undefined): Workload {
  const [{ manifest }, hold] = [workload, facts.state.holds.get(workload.key)];
  if (!comparison) return manifest;
  const { live, fields, keepLive } = comparison;
  const isDropped = (path: Path): boolean => !hold && fields.some((field) => startsWith(field.path, path));
  const leftToOthers = [REPLICAS, WHEN_SCALED].filter(
    (path) => valueAt(manifest, path) === undefined && !isDropped(path),
  );
  return withValuesFrom(manifest, hold ? originalOf(facts, workload) : live, [...keepLive, ...leftToOthers]);
}

/** The server would refuse a dry run that has the fields of a recreation, so those fields are compared here. */
async function compareAround(
  facts: Facts,
  workload: Desired,
  current: Workload,
  recreation: Recreation | undefined,
  isHeldCopy: boolean,
): Promise<Comparison> {
  if (!recreation) return compare(facts, workload, current, { locally: isHeldCopy });
  const { paths, object, added, renamesTemplates, onlyResizes } = recreation;
  // The new pod template is valid only beside the new selector, or the new claim templates.
  const isInseparable = paths.includes(SELECTOR) || added.length > 0 || renamesTemplates;
  const rest = await compare(facts, workload, current, { except: paths, locally: isHeldCopy || isInseparable });
  const asNew: Remarks = onlyResizes || isHeldCopy ? {} : await validateAsNew(facts, workload, current);
  const predicted = predictApply(current, withValuesFrom(workload.manifest, object, paths));
  const templates = withClaimTemplatesOf(object, predicted);
  const after = paths.reduce(
    (result, path) => withValueAt(result, path, valueAt(path === CLAIM_TEMPLATES ? templates : object, path)),
    rest.after,
  );
  const findings = [...(rest.findings ?? []), ...(asNew.findings ?? [])];
  const checked = isInseparable && !isHeldCopy ? { checked: 'local' as const, note: undefined } : {};
  return { ...rest, ...checked, findings, after, fields: changedFields(current, after, workload.secretPaths) };
}
