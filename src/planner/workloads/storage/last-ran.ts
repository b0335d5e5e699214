// A version is recorded on each claim twice: as started, before its template is written, and as the last that ran, once
// it is ready. The record outlives the workload, and the target's state.

import { type Claim, isKind, itemsOf, Kinds, type Workload } from '../../../kube/kinds.js';
import type { Marks } from '../../../kube/marks.js';
import { describeRef, refOf } from '../../../kube/object.js';
import { withValuesFrom } from '../../../kube/path.js';
import {
  hasNeverStarted,
  imagesOf,
  isRolledOut,
  mountedClaims,
  rollsByItself,
  startsPods,
} from '../../../kube/pods.js';
import { deletesClaims, ordinalsOf, REPLICAS, templateNamesOf } from '../../../kube/statefulsets.js';
import { originalOf } from '../../facts/claims.js';
import { isRolled } from '../../facts/jobs.js';
import { orNone } from '../../facts/or-none.js';
import { rolloutGate } from '../../objects/readiness.js';
import { gateOn } from '../../procedure/gate-parts.js';
import { type ObjectPlan, operation } from '../../procedure/object-plan.js';
import { sideBySide, step } from '../../procedure/procedure.js';
import {
  type DataVersions,
  everyVersionOf,
  labelOf,
  recordedVersionsOn,
  versionMarksOf,
  versionsOn,
} from '../../record/versions.js';
import { isSameSeries } from '../../versions/hops.js';
import { type Version, type VersionRule, versionOf } from '../../versions/image-rules.js';
import type { JobCoverage } from '../stop/job-coverage.js';
import { claimsUsedBy, type WorkloadFacts } from '../workload-facts.js';

/** By the name of each claim. */
type Versions = Map<string, Version | undefined>;

/** The version that the workload's pods run on each claim that they write to. */
function versionsFor(workload: Workload | undefined, rules: VersionRule[]): Versions {
  if (!workload) return new Map();
  const spec = workload.spec?.template?.spec;
  const ordinals = ordinalsOf(workload);
  const claimsFor = (volume: string): string[] => {
    if (templateNamesOf(workload).includes(volume))
      return ordinals.map((ordinal) => `${volume}-${workload.metadata.name}-${ordinal}`);
    const { claimName, readOnly } =
      itemsOf(spec?.volumes).find(({ name }) => name === volume)?.persistentVolumeClaim ?? {};
    return claimName && !readOnly && ordinals.length > 0 ? [claimName] : [];
  };
  const versions: Versions = new Map();
  for (const container of itemsOf(spec?.containers)) {
    const version = versionOf(container, rules);
    const written = itemsOf(container.volumeMounts).flatMap(({ name, readOnly }) => (readOnly ? [] : claimsFor(name)));
    for (const claim of written) versions.set(claim, versions.get(claim) ?? version);
  }
  return versions;
}

/** For each claim that the workload runs a known version on: the versions that may have written it. */
export function versionsOnData(facts: WorkloadFacts): Map<Claim, DataVersions & { template: Version }> {
  const { workload, current, claims, podsOnClaims, imageRules: rules } = facts;
  const running = current && withValuesFrom(current, originalOf(facts, workload), [REPLICAS]);
  const templates = versionsFor(running, rules);
  const entries = orNone(claims).flatMap((claim) => {
    const template = templates.get(claim.metadata.name);
    if (!template || !current) return [];
    const pods = podsOnClaims.filter((pod) => mountedClaims(pod).includes(claim.metadata.name));
    const isServed = isRolledOut(current) && startsPods(current);
    const versions = isServed ? { ready: template, started: [] } : versionsOn(claim, { template, pods, rules });
    return [[claim, { ...versions, template }] as const];
  });
  return new Map(entries);
}

/** The marks that a claim needs before the template is written. `isWorkedOn`: a Job has made its data the new version's. */
export function marksBeforeStart(facts: WorkloadFacts): (claim: Claim, isWorkedOn: boolean) => Marks {
  const { workload, afterwards, imageRules, move } = facts;
  if (move?.restoredImages.has(workload.key) || !hasKnownVersion(facts)) return () => ({});
  const [known, arriving] = [versionsOnData(facts), versionsFor(afterwards, imageRules)];
  return (claim, isWorkedOn) => {
    const next = arriving.get(claim.metadata.name);
    if (!next) return {};
    const { template, ready, started } = known.get(claim) ?? { ...recordedVersionsOn(claim), template: undefined };
    const last = template ?? ready;
    if (!last || isSameSeries(last, next)) return {};
    return versionMarksOf(isWorkedOn ? { ready: next, started: [] } : { ready, started: [...started, next] });
  };
}

/** A plan may rest on a pod that has never started, and that can start at any moment. */
export function checkStillUnstarted({
  workload,
  changesTemplate,
  podsOnClaims,
  imageRules,
}: WorkloadFacts): ObjectPlan {
  const stuck = changesTemplate && isKind(workload.ref, Kinds.StatefulSet) ? podsOnClaims.filter(hasNeverStarted) : [];
  const steps = stuck.map((pod) => {
    const image = imagesOf(pod).find((one) => versionOf({ image: one }, imageRules));
    if (!image) return undefined;
    const failed = `spec.containers.exists(c, c.image == ${JSON.stringify(image)}) && status.?containerStatuses.orValue([]).exists(c, c.restartCount > 0 || !has(c.state.waiting))`;
    const precondition = gateOn(refOf(pod), { type: 'cel', failed }, `${image} not to have started on the data`);
    const title = `Check that ${describeRef(refOf(pod))} has still not started`;
    return step('started', refOf(pod), { bookkeeping: true, title, precondition });
  });
  return operation('Record the versions', 'anyone', { procedure: sideBySide(steps) });
}

export function recordVersions(facts: WorkloadFacts, coverage: JobCoverage, stops: boolean): ObjectPlan {
  const { workload, afterwards, imageRules } = facts;
  if (!(stops || runsTemplateAfterwards(facts)) || !hasKnownVersion(facts)) return {};
  const claims = new Map(claimsUsedBy(afterwards, orNone(facts.claims)).map((one) => [one.metadata.name, one]));
  const [running, beforeStart] = [versionsFor(afterwards, imageRules), marksBeforeStart(facts)];
  const steps = [...dueRecords(facts, claims, coverage, stops)].map(([name, ready]) => {
    const [claim, marks] = [claims.get(name), versionMarksOf({ ready, started: [] })];
    const isWorkedOn = coverage.claims.some((one) => one.claim === claim && one.mountedBy.length > 0);
    const meanwhile = { ...claim?.metadata.annotations, ...(claim && beforeStart(claim, isWorkedOn)) };
    if (Object.entries(marks).every(([mark, value]) => value === (meanwhile[mark] ?? null))) return undefined;
    const ref = { ...Kinds.Claim, namespace: workload.ref.namespace, name };
    return step('version', ref, {
      bookkeeping: true,
      title: ready
        ? `Record that ${labelOf(ready)} last ran on ${describeRef(ref)}`
        : `Forget which version last ran on ${describeRef(ref)}`,
      why: 'it must have started',
      // Without the wait for its pods, nothing has shown that the version starts.
      postponedUnless: ready && running.has(name) ? rolloutGate(workload.ref, workload.manifest) : undefined,
      action: { type: 'patch', patch: { metadata: { annotations: marks } }, ifPresent: true, optional: true },
    });
  });
  return operation('Record the versions', 'anyone', { procedure: sideBySide(steps) });
}

/**
 * A claim gets its record when a version arrives on it or leaves it, and whenever the one that it has is wrong. A claim
 * that merely has none is left alone, so that a plan which changes nothing stays empty.
 */
function dueRecords(facts: WorkloadFacts, claims: Map<string, Claim>, coverage: JobCoverage, stops: boolean): Versions {
  const { workload, current, afterwards, hold, imageRules, changesTemplate, move } = facts;
  const [before, now] = [versionsFor(originalOf(facts, workload), imageRules), versionsFor(afterwards, imageRules)];
  const isRunning = current !== undefined && isRolledOut(current) && startsPods(current);
  const isMarked = (name: string): boolean => everyVersionOf(recordedVersionsOn(claims.get(name))).length > 0;
  const labelIn = (versions: Versions, name: string): string | undefined => {
    const version = versions.get(name);
    return version && labelOf(version);
  };
  const isNews = (name: string): boolean =>
    (hold && stops) || move?.restoredImages.has(workload.key) || labelIn(before, name) !== labelIn(now, name);
  const awaitsPods = hold !== undefined || changesTemplate || facts.state.inventory.get(workload.key)?.owed;
  const due = new Map([...now].filter(([name]) => isNews(name) || ((isRunning || awaitsPods) && isMarked(name))));
  const workedOn = coverage.claims.flatMap(({ claim, mountedBy }) => (mountedBy.length > 0 ? claim.metadata.name : []));
  const isLeft = (name: string): boolean => before.has(name) && !deletesClaims(afterwards, 'whenScaled');
  for (const name of [...claims.keys()].filter((one) => !now.has(one))) {
    // A Job may have made a claim another version's data, and no server shows which.
    if (stops && workedOn.includes(name)) due.set(name, undefined);
    else if (isLeft(name) && (!isMarked(name) || isRunning)) due.set(name, before.get(name));
  }
  return due;
}

/** Under a partition or OnDelete, old pods go on running. */
function runsTemplateAfterwards(facts: WorkloadFacts): boolean {
  const { workload, current, afterwards } = facts;
  const partition = afterwards.spec?.updateStrategy?.rollingUpdate?.partition;
  return !current || (!partition && (rollsByItself(afterwards) || isRolled(facts, workload)));
}

function hasKnownVersion({ current, afterwards, imageRules }: WorkloadFacts): boolean {
  return [current ?? afterwards, afterwards].flatMap(imagesOf).some((image) => versionOf({ image }, imageRules));
}
