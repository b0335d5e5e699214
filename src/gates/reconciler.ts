// How far Flux or Argo CD has come.
import { type ArgoApplication, ArgoCd, syncsByItself } from '../kube/argocd.js';
import { REQUESTED_AT } from '../kube/flux.js';
import { jsonEqual } from '../kube/json.js';
import { conditionOf, isKind, isTrue, type Workload } from '../kube/kinds.js';
import type { KubeObject } from '../kube/object.js';
import { viewOf } from '../kube/object-view.js';
import { valueAt } from '../kube/path.js';
import type { ArrivedCheck, ReconcilerCheck } from '../plan/model.js';
import { explain, found, type Observation, suspect } from './observation.js';
import { failed, open, type Verdict, waiting } from './verdict.js';

const statusAt = (object: KubeObject, ...path: string[]): string => String(valueAt(object, ['status', ...path]) ?? '');

export function judgeArrived(
  object: KubeObject,
  { uid, resourceVersion, fields }: ArrivedCheck,
  observation: Observation,
): Verdict {
  const { metadata } = object;
  const hasMoved = fields.some(({ path, before }) => !jsonEqual(valueAt(viewOf(object), path), before));
  if (metadata.uid !== uid || hasMoved || (resourceVersion ?? metadata.resourceVersion) !== metadata.resourceVersion)
    return open('applied');
  const [application] = found(observation, 'application');
  const trouble = application && troubleOf(application);
  return waiting(
    `the object has not changed yet${trouble ? `; ${application.kind}/${application.metadata.name} says: ${trouble}` : ''}`,
  );
}

export function judgeReconciler(check: ReconcilerCheck, observation: Observation): Verdict {
  const { stage, commit = '', query = 'self' } = check;
  const [object] = found(observation, query);
  if (!object)
    return waiting(`${observation.queries[query]?.kind}/${observation.queries[query]?.names?.[0]} does not exist`);
  if (stage === 'undisturbed') return judgeUndisturbed(object);
  if (isKind(object, ArgoCd.Application)) return stage === 'paused' ? judgeIdle(object) : judgeSynced(object);
  if (stage === 'paused') return judgePaused(object, observation);
  return { fetched: judgeFetched, applied: judgeApplied, converged: judgeConverged }[stage](object, commit);
}

function troubleOf(object: KubeObject): string | undefined {
  if (isKind(object, ArgoCd.Application))
    return /Failed|Error/.test(statusAt(object, 'operationState', 'phase'))
      ? statusAt(object, 'operationState', 'message')
      : undefined;
  const ready = conditionOf(object, 'Ready');
  return ready && ready.status !== 'True' ? explain(ready) : undefined;
}

const waitFor = (object: KubeObject, sees: string): Verdict =>
  waiting([sees, troubleOf(object)].filter(Boolean).join(': '), suspect(object));

function hasAnswered(object: KubeObject): boolean {
  const asked = object.metadata.annotations?.[REQUESTED_AT];
  return asked === undefined || asked === statusAt(object, 'lastHandledReconcileAt');
}

function isCurrent(object: KubeObject): boolean {
  return statusAt(object, 'observedGeneration') === String(object.metadata.generation);
}

/** Flux reads `suspend` only at the start of a run, so one that is under way must have ended. */
function judgePaused(object: KubeObject, { hasOpened }: Observation): Verdict {
  if (valueAt(object, ['spec', 'suspend']) !== true) return failed('someone has resumed it', suspect(object));
  if (hasOpened || hasAnswered(object)) return open('suspended');
  return waiting('its controller has not answered yet', suspect(object));
}

function judgeFetched(object: KubeObject, commit: string): Verdict {
  const revision = statusAt(object, 'observedSourceArtifactRevision') || statusAt(object, 'artifact', 'revision');
  if (!revision.includes(commit)) return waitFor(object, revision ? `fetched ${revision}` : 'nothing is fetched yet');
  return isCurrent(object) && isTrue(object, 'Ready') ? open(`fetched ${revision}`) : waitFor(object, 'not ready');
}

/** Its health checks come after its apply, and may be waiting for the very child that is suspended. */
function judgeApplied(object: KubeObject, commit: string): Verdict {
  const [applied, attempted] = [statusAt(object, 'lastAppliedRevision'), statusAt(object, 'lastAttemptedRevision')];
  const isCheckingHealth =
    conditionOf(object, 'Ready')?.reason === 'HealthCheckFailed' ||
    conditionOf(object, 'Healthy')?.message?.includes(commit);
  if (applied.includes(commit) || (attempted.includes(commit) && isCheckingHealth)) return open('applied');
  return waitFor(object, applied ? `applied only ${applied}` : 'nothing is applied yet');
}

function judgeConverged(object: KubeObject, commit: string): Verdict {
  if (valueAt(object, ['spec', 'suspend']) === true) return waiting('suspended', suspect(object));
  if (!isCurrent(object) || !hasAnswered(object)) return waitFor(object, 'the controller has not finished its run');
  const stalled = conditionOf(object, 'Stalled');
  if (stalled?.status === 'True') return failed(`the controller has given up: ${explain(stalled)}`, suspect(object));
  if (!isTrue(object, 'Ready')) return waitFor(object, 'not ready');
  const revision = statusAt(object, 'lastAppliedRevision');
  return revision.includes(commit) ? open('ready') : waiting(`applied only ${revision}`, suspect(object));
}

function judgeIdle(application: ArgoApplication): Verdict {
  if (syncsByItself(application)) return failed('the Application now syncs by itself', suspect(application));
  return application.operation ? waiting('a sync is under way', suspect(application)) : open('no sync is under way');
}

/** Argo CD takes `operation` away once it has ended, and records how. */
function judgeSynced(application: ArgoApplication): Verdict {
  const phase = statusAt(application, 'operationState', 'phase');
  if (application.operation || !/^(Succeeded|Failed|Error)$/.test(phase))
    return waiting('its sync has not ended', suspect(application));
  return phase === 'Succeeded'
    ? open('synced')
    : failed(`its sync failed: ${troubleOf(application)}`, suspect(application));
}

function judgeUndisturbed(workload: Workload): Verdict {
  const { replicas = 0, updatedReplicas = 0 } = workload.status ?? {};
  const isGoing = workload.metadata.deletionTimestamp !== undefined || updatedReplicas < replicas;
  return isGoing
    ? waiting(`the pods of ${workload.kind}/${workload.metadata.name} are being replaced`, suspect(workload))
    : open('no pod is replaced');
}
