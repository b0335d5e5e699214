// Each claim carries the version that last ran on it. The record outlives the workload, and the target's state.

import { itemsOf, Kinds, type Workload } from '../../../kube/kinds.js';
import { LAST_RAN } from '../../../kube/marks.js';
import { describeRef, type ObjectRef } from '../../../kube/object.js';
import { imagesOf, isRolledOut, rollsByItself, startsPods } from '../../../kube/pods.js';
import { deletesClaims, ordinalsOf, templateNamesOf } from '../../../kube/statefulsets.js';
import { originalOf } from '../../facts/claims.js';
import { isRolled } from '../../facts/jobs.js';
import { orNone } from '../../facts/or-none.js';
import { type ObjectPlan, operation } from '../../procedure/object-plan.js';
import { type Procedure, sideBySide, step } from '../../procedure/procedure.js';
import { seriesOf, type VersionRule, versionOf } from '../../versions/image-rules.js';
import type { JobCoverage } from '../stop/job-coverage.js';
import { claimsUsedBy, type WorkloadFacts } from '../workload-facts.js';

/** The version records, by the name of each claim. */
type Records = Map<string, string | undefined>;

/** What the record should be on each claim that the workload's pods write to. */
function recordsFor(workload: Workload | undefined, rules: VersionRule[]): Records {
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
  const records: Records = new Map();
  for (const container of itemsOf(spec?.containers)) {
    const version = versionOf(container, rules);
    const written = itemsOf(container.volumeMounts).flatMap(({ name, readOnly }) => (readOnly ? [] : claimsFor(name)));
    for (const claim of written)
      records.set(claim, records.get(claim) ?? (version && `v1 ${version.name} ${seriesOf(version)}`));
  }
  return records;
}

export function recordVersions(facts: WorkloadFacts, coverage: JobCoverage, stops: boolean): ObjectPlan {
  const { workload, afterwards } = facts;
  if (!(stops || runsTemplateAfterwards(facts)) || !hasKnownVersion(facts)) return {};
  const claims = claimsUsedBy(afterwards, orNone(facts.claims));
  const marks = new Map(claims.map(({ metadata }) => [metadata.name, metadata.annotations?.[LAST_RAN]]));
  const steps = [...dueRecords(facts, marks, coverage, stops)]
    .filter(([name, record]) => record !== marks.get(name))
    .map(([name, record]) => recordStep({ ...Kinds.Claim, namespace: workload.ref.namespace, name }, record));
  return operation('Record the versions', 'anyone', { procedure: sideBySide(steps) });
}

/**
 * A claim gets its record when a version arrives on it or leaves it, and whenever the one that it has is wrong. A claim
 * that merely has none is left alone, so that a plan which changes nothing stays empty.
 */
function dueRecords(facts: WorkloadFacts, marks: Records, { claims }: JobCoverage, stops: boolean): Records {
  const { current, afterwards, hold, imageRules } = facts;
  const [before, now] = [recordsFor(originalOf(facts, facts.workload), imageRules), recordsFor(afterwards, imageRules)];
  const isRunning = current !== undefined && isRolledOut(current) && startsPods(current);
  const isNews = (name: string): boolean => (hold && stops) || before.get(name) !== now.get(name);
  const mayBeWrong = (name: string): boolean => (isRunning || hold !== undefined) && marks.get(name) !== undefined;
  const due = new Map([...now].filter(([name]) => isNews(name) || mayBeWrong(name)));
  const workedOn = claims.filter(({ mountedBy }) => mountedBy.length > 0).map(({ claim }) => claim.metadata.name);
  const isLeft = (name: string): boolean => before.has(name) && !deletesClaims(afterwards, 'whenScaled');
  for (const [name, mark] of [...marks].filter(([name]) => !now.has(name))) {
    // A Job may have made a claim another version's data, and no server shows which.
    if (stops && workedOn.includes(name)) due.set(name, undefined);
    else if (isLeft(name) && (!mark || isRunning)) due.set(name, before.get(name));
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

function recordStep(ref: ObjectRef, record: string | undefined): Procedure {
  const patch = { metadata: { annotations: { [LAST_RAN]: record ?? null } } };
  return step('version', ref, {
    bookkeeping: true,
    title: record
      ? `Record that ${record.slice(3)} last ran on ${describeRef(ref)}`
      : `Forget which version last ran on ${describeRef(ref)}`,
    why: 'it must have started',
    action: { type: 'patch', patch, ifPresent: true, optional: true },
  });
}
