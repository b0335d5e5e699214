// Each claim carries the version that last ran on it. That outlives the workload, and the target's state.

import { itemsOf, Kinds, type Workload } from '../../../kube/kinds.js';
import { LAST_RAN } from '../../../kube/marks.js';
import { describeRef, type ObjectRef } from '../../../kube/object.js';
import { imagesOf, isRolledOut, rollsByItself, startsPods } from '../../../kube/pods.js';
import { deletesClaims, ordinalsOf, templateNamesOf } from '../../../kube/statefulsets.js';
import { isRolled } from '../../facts/jobs.js';
import { orNone } from '../../facts/or-none.js';
import { type ObjectPlan, operation } from '../../procedure/object-plan.js';
import { type Procedure, sideBySide, step } from '../../procedure/procedure.js';
import { seriesOf, type VersionRule, versionOf } from '../../versions/image-rules.js';
import type { JobCoverage } from '../stop/job-coverage.js';
import { claimsUsedBy, type WorkloadFacts } from '../workload-facts.js';

/** By the name of each claim that its pods write to: what the record on it should be. */
function recordsFor(workload: Workload | undefined, rules: VersionRule[]): Map<string, string | undefined> {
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
  const records = new Map<string, string | undefined>();
  for (const container of itemsOf(spec?.containers)) {
    const version = versionOf(container, rules);
    const written = itemsOf(container.volumeMounts).flatMap(({ name, readOnly }) => (readOnly ? [] : claimsFor(name)));
    for (const claim of written)
      records.set(claim, records.get(claim) ?? (version && `v1 ${version.name} ${seriesOf(version)}`));
  }
  return records;
}

/**
 * A claim gets its record when a version arrives on it or leaves it, and whenever the one that it has is wrong. A claim
 * that merely has none is left alone, so that a plan which changes nothing stays empty.
 */
export function recordVersions(facts: WorkloadFacts, coverage: JobCoverage, stops: boolean): ObjectPlan {
  const { workload, current, afterwards, hold, imageRules } = facts;
  if (!(stops || runsTemplateAfterwards(facts)) || !hasKnownVersion(facts)) return {};
  const claims = claimsUsedBy(afterwards, orNone(facts.claims));
  const marks = new Map(claims.map(({ metadata }) => [metadata.name, metadata.annotations?.[LAST_RAN]]));
  const [before, now] = [recordsFor(hold?.original ?? current, imageRules), recordsFor(afterwards, imageRules)];
  const isRunning = current !== undefined && isRolledOut(current) && startsPods(current);
  // A Job may have made a claim another version's data, and no server shows which.
  const workedOn = coverage.claims.flatMap(({ claim, mountedBy }) =>
    stops && mountedBy.length > 0 ? claim.metadata.name : [],
  );
  const inUse = [...now].filter(([name, record]) => {
    const isNews = (hold !== undefined && stops) || before.get(name) !== record;
    return isNews || ((isRunning || hold !== undefined) && marks.get(name) !== undefined);
  });
  const resting = [...marks].flatMap(([name, mark]): [string, string | undefined][] => {
    if (now.has(name)) return [];
    if (workedOn.includes(name)) return [[name, undefined]];
    const isLeft = before.has(name) && !deletesClaims(afterwards, 'whenScaled');
    return isLeft && (!mark || isRunning) ? [[name, before.get(name)]] : [];
  });
  const steps = [...inUse, ...resting]
    .filter(([name, record]) => record !== marks.get(name))
    .map(([name, record]) => recordStep({ ...Kinds.Claim, namespace: workload.ref.namespace, name }, record));
  return operation('Record the versions', 'anyone', { procedure: sideBySide(steps) });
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
