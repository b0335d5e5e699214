// A reconciler sees a merge before CI does. These checks say where it would do harm, or keep gateplan from its work.
import { type Application, ancestorsOf } from '../../base/application.js';
import { ArgoCd, hasSyncOption, syncsByItself } from '../../kube/argocd.js';
import { managersOf } from '../../kube/field-ownership.js';
import { Flux, type FluxSource, type Kustomization, remediationOf, SUSPENDED } from '../../kube/flux.js';
import { TTL } from '../../kube/jobs.js';
import { isKind } from '../../kube/kinds.js';
import { MANAGER } from '../../kube/marks.js';
import { describeRef, type KubeObject, keyOf, type ObjectRef } from '../../kube/object.js';
import { valueAt } from '../../kube/path.js';
import { isImmutable } from '../compare/compare.js';
import { isGateplansJob, isRunByReconciler } from '../desired/beside-reconciler.js';
import type { Desired } from '../desired/desired.js';
import type { Facts } from '../facts/facts.js';
import { manners } from '../facts/reconciled.js';
import { applicationOf } from '../facts/reconciler-view.js';
import { block, combine, combineAll, type Remarks, type Subject, warn } from '../procedure/object-plan.js';
import { type MaybeGate, type Procedure, partsOf } from '../procedure/procedure.js';

const FORCE = 'kustomize.toolkit.fluxcd.io/force';

/** Whether the application is suspended, and not by an apply of ours. */
export function isSuspended({ state, reader }: Facts, { ref }: Application): boolean {
  return valueAt(state.holds.get(keyOf(ref))?.original ?? reader.live(ref), SUSPENDED) === true;
}

/** The application's own repository, or else that of the nearest application above it. */
export function repositoryOf(application: Application): ObjectRef | undefined {
  return [application, ...ancestorsOf(application)].find(({ repository }) => repository)?.repository;
}

/** The branch that Flux follows, if that is not the one that gateplan moves. */
export function otherBranchOf({ reconciled, reader }: Facts, repository: ObjectRef): string | undefined {
  const live: FluxSource | undefined = reader.live(repository);
  const { name, branch = 'master', ...pinned } = live?.spec?.ref ?? {};
  const followed = Object.values(pinned)[0] ?? name?.replace('refs/heads/', '') ?? branch;
  return live && followed !== reconciled?.deployBranch ? followed : undefined;
}

export function fluxCommand(verb: 'suspend' | 'resume', { ref }: Application): string {
  return `flux ${verb} ${ref.kind.toLowerCase()} ${ref.name} -n ${ref.namespace}`;
}

/** Checks an object on which gateplan acts. */
export function checkAct(facts: Facts, key: string, procedure: Procedure<MaybeGate> | undefined): Remarks {
  const jobs = partsOf(procedure).flatMap((part) =>
    part.do === 'once' && part.task ? (facts.desired.get(part.task.replicaOf ?? part.task.key) ?? []) : [],
  );
  const goesFirst = partsOf(procedure).some((part) => part.do === 'operation' && part.needs === 'gateplan-first');
  const application = applicationOf(facts, key);
  const subject = facts.desired.get(key) ?? { ref: facts.state.inventory.get(key)?.object as ObjectRef };
  return combine(
    application && checkRace(facts, subject, application, goesFirst),
    application && jobs.length > 0 && checkRemediation(subject, application),
    ...jobs.filter(isRunByReconciler).map((job) => job.application && checkRace(facts, job, job.application, true)),
    application && goesFirst && checkArtifact(subject, application),
  );
}

function checkRace(facts: Facts, subject: Subject, application: Application, goesFirst: boolean): Remarks {
  const key = keyOf(subject.ref);
  const name = describeRef(application.ref);
  if (!application.object) {
    const message = 'This change needs gateplan, and nothing shows which application would have to be paused for that.';
    const next = 'Put it in a folder that a Kustomization or an Application of this source applies.';
    return block('cannot-pause', subject, message, next);
  }
  const live = facts.reader.live(application.ref);
  const deployer = facts.reconciled?.deployedBy.get(key);
  if (!live || (deployer && keyOf(deployer.ref) !== keyOf(application.ref))) {
    const message = `This change needs gateplan's steps in the very commit that gives it to ${name}.`;
    return block('cannot-pause', subject, message, 'Do the one in this commit, and the other in the next.');
  }
  const specs = [application.object, live];
  const replaces = specs.map((one) => howItReplaces(one, facts.desired.get(key)?.manifest)).find(Boolean);
  if (!isKind(live, ArgoCd.Application))
    return valueAt(live, SUSPENDED) === true ? {} : checkFluxRace(facts, subject, application, { goesFirst, replaces });
  const isAutomated = specs.some(syncsByItself);
  if (!isAutomated && !replaces) return {};
  const fault = isAutomated ? 'syncs by itself' : `has ${replaces}, and would replace it in the next sync`;
  const next = 'Take syncPolicy.automated, Force=true and Replace=true off it first, in a commit of its own.';
  return block('reconciler-first', subject, `This change needs gateplan's steps, and ${name} ${fault}.`, next);
}

function checkFluxRace(
  facts: Facts,
  subject: Subject,
  application: Application,
  { goesFirst, replaces }: { goesFirst: boolean; replaces?: string },
): Remarks {
  const { changes, reconciled } = facts;
  const name = describeRef(application.ref);
  const repository = repositoryOf(application);
  const followsOurBranch = reconciled?.deployBranch !== undefined && !(repository && otherBranchOf(facts, repository));
  const change = changes.get(keyOf(subject.ref));
  if (followsOurBranch || !change) return {};
  const isRefused = change.fields.some((field) => isImmutable(subject.ref, field));
  // With no cluster, the plan has no steps that would show who does the work.
  if (isRefused && !replaces && facts.reader.isAssumed) {
    const message = `An immutable field changes, so ${name} fails on it until gateplan has carried out the change.`;
    return warn('reconciler-fails', subject, message, 'Run "gateplan apply" once this is merged.');
  }
  if (isRefused ? !replaces : !goesFirst) return {};
  const message = isRefused
    ? `Flux sees a merge before gateplan does. Under ${replaces}, ${name} would delete it and create it again, without gateplan's steps.`
    : `Flux sees a merge before gateplan does, so ${name} would apply it without gateplan's steps.`;
  const next = [
    'Either:',
    '- have Flux follow a branch that only gateplan moves, and name it as deployBranch in gateplan.yaml; or',
    `- suspend it before the merge: ${fluxCommand('suspend', application)}`,
    '"suspend: true" in the same commit comes too late.',
  ].join('\n');
  return block('reconciler-first', subject, message, next);
}

/** The setting by which the application deletes an object that it cannot update. */
function howItReplaces(application: KubeObject, object: KubeObject | undefined): string | undefined {
  if (isKind(application, ArgoCd.Application))
    return ['Force=true', 'Replace=true'].find((option) => hasSyncOption(option, application, object));
  if (isKind(application, Flux.HelmRelease))
    return remediationOf(application) === 'uninstall' ? 'uninstall remediation' : undefined;
  const isMarked = /^enabled$/i.test({ ...object?.metadata.labels, ...object?.metadata.annotations }[FORCE] ?? '');
  return (application as Kustomization).spec?.force || isMarked ? 'force' : undefined;
}

/** Helm still has the old release, and upgrades it after gateplan has. */
function checkRemediation(subject: Subject, { ref, object }: Application): Remarks {
  const remediation = object && isKind(ref, Flux.HelmRelease) ? remediationOf(object) : undefined;
  if (!remediation) return {};
  const harm =
    remediation === 'rollback' ? 'roll back, and put the old version on the changed data' : 'uninstall the release';
  const message = `The workload's data changes. If Helm's upgrade then fails, as by a hook, ${describeRef(ref)} would ${harm}.`;
  const next = 'Set spec.upgrade.strategy.name: RetryOnFailure, or take its upgrade retries off.';
  return block('remediation', subject, message, next);
}

function checkArtifact(subject: Subject, { ref, repository, readsCommit }: Application): Remarks {
  if (!repository || readsCommit) return {};
  const message = `This change needs gateplan's steps. ${describeRef(ref)} reads a generated artifact, and nothing would show when that has this commit.`;
  return block('cannot-pause', subject, message, 'Point it at the GitRepository itself first, in a commit of its own.');
}

/** Checks an application that gateplan pauses. */
export function checkPause(facts: Facts, application: Application): Remarks {
  const { ref, object } = application;
  const live = facts.reader.live(ref);
  const isLifted =
    valueAt(object, SUSPENDED) === false ||
    (live && valueAt(live, SUSPENDED) === false && managersOf(live, SUSPENDED).includes(MANAGER));
  const above = ancestorsOf(application).find((one) => isSuspended(facts, one));
  return combine(
    isLifted && application.parent?.object && refuseLifted(application),
    above && refuseBelow(application, above),
  );
}

function refuseLifted(application: Application): Remarks {
  const message = 'Git says "suspend: false", so its parent would resume it in the middle of gateplan\'s steps.';
  return block('cannot-pause', application, message, 'Remove that line first, in a commit of its own.');
}

function refuseBelow(application: Application, suspended: Application): Remarks {
  const message = `The application cannot be handed back until ${describeRef(suspended.ref)} has applied this commit, and that is suspended.`;
  const next = `Suspend only this one, and then run: ${fluxCommand('resume', suspended)}`;
  return block('cannot-pause', application, message, next);
}

/** A Job of gateplan's is safe from the reconciler only if that passes it over, or finds it done. */
export function checkJobs({ desired, reader }: Facts, created: ReadonlySet<string>): Remarks {
  const isFoundDone = ({ key, ref, manifest, annotations }: Desired): boolean =>
    !annotations.template &&
    !annotations.perReplica &&
    valueAt(manifest, TTL) === undefined &&
    (created.has(key) || reader.live(ref) !== undefined);
  const refusals = [...desired.values()].map((job) => {
    const { application, annotations } = job;
    if (!application || !isGateplansJob(annotations) || !isRunByReconciler(job) || isFoundDone(job)) return undefined;
    const { name, hideJob } = manners(application);
    const message = `Only gateplan may run it, and ${name} would create it as it stands, beside the running workload.`;
    return block('reconciler-runs-job', job, message, hideJob);
  });
  return combineAll(refusals);
}

/** Checks a change that is left to the reconciler. */
export function checkLeftChange(facts: Facts, key: string): Remarks {
  const [change, one] = [facts.changes.get(key), facts.desired.get(key)];
  const application = one?.application;
  if (!one || !application?.object || one.annotations.hook || !change?.fields.some(({ immutable }) => immutable))
    return {};
  if (howItReplaces(application.object, one.manifest)) return {};
  const message = `${describeRef(application.ref)} does not delete an object that it cannot update, so it would fail on this one.`;
  return warn('reconciler-fails', one, message, 'Give it a new name, or delete it by hand once this is merged.');
}
