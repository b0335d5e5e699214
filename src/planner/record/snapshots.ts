// A snapshot has the record that its claim had, and gives it to the claim that is restored from it.

import type { Claim } from '../../kube/kinds.js';
import {
  Annotation,
  JOBS_RAN,
  LAST_RAN,
  namesAfter,
  PASSWORD_PREFIX,
  RECEIPT_PREFIX,
  SKIPPED_PREFIX,
  SNAPSHOT_IMAGES,
  SNAPSHOT_JOBS,
  STARTED_PREFIX,
  STARTED_SINCE,
} from '../../kube/marks.js';
import { describeRef, type KubeObject } from '../../kube/object.js';
import { inConfigIfFromChart } from '../desired/annotate.js';
import type { Desired } from '../desired/desired.js';
import type { Facts } from '../facts/facts.js';
import { commandFor } from './restore-points.js';
import type { JobOnData } from './stopped-jobs.js';

/** Beside a reconciler, only git can take a workload back. `isShared`: another workload has a point of that name. */
export function howToRestore(facts: Facts, workload: Desired, point: string, together: Desired[] = []): string {
  const only = together.map(({ ref }) => ` --only ${describeRef(ref)}`).join('');
  const line = `${Annotation.restoreFrom}: ${point}`;
  const inGit = `annotate ${workload.ref.kind}/${workload.ref.name} with ${line}, and apply with --allow data-loss.${inConfigIfFromChart(workload, [line])}`;
  return facts.reconciled
    ? `To go back to it, ${inGit}`
    : `To go back to it:\n${commandFor(facts, 'restore', point)}${only}\nOr, in git, ${inGit}`;
}

const OF_JOBS = [STARTED_PREFIX, RECEIPT_PREFIX, SKIPPED_PREFIX];

/** The whole record of a claim or a snapshot. */
export function recordOf({ metadata }: KubeObject): Record<string, string> {
  const isOfRecord = (name: string): boolean =>
    [LAST_RAN, STARTED_SINCE, JOBS_RAN].includes(name) ||
    [PASSWORD_PREFIX, ...OF_JOBS].some((one) => name.startsWith(one));
  return Object.fromEntries(Object.entries(metadata.annotations ?? {}).filter(([name]) => isOfRecord(name)));
}

/** The annotations of a claim that goes back to the snapshot. `undone`: the names of the Jobs that ran on it since. */
export function restoredMarksOf(claim: Claim, snapshot: KubeObject, undone: string[]): Record<string, string> {
  const stays = (name: string): boolean =>
    OF_JOBS.some((prefix) => name.startsWith(prefix) && !undone.includes(name.slice(prefix.length)));
  const stale = Object.keys(recordOf(claim)).filter((name) => !stays(name));
  const kept = Object.entries(claim.metadata.annotations ?? {}).filter(([name]) => !stale.includes(name));
  return { ...Object.fromEntries(kept), ...recordOf(snapshot) };
}

/**
 * The images that ran on a snapshot's data, if that is known, and the while-stopped Jobs that came later. A snapshot that
 * was taken for a Job is named after it, and `jobs` are in order.
 */
export function historyOf(
  snapshot: KubeObject,
  suffix: string,
  jobs: JobOnData[],
): { images: string[]; later: JobOnData[] } {
  const listIn = (mark: string): string[] | undefined =>
    snapshot.metadata.annotations?.[mark]?.split(',').filter(Boolean);
  const at = jobs.findIndex(({ name }) => suffix === `before-${name}`);
  const seen = listIn(SNAPSHOT_JOBS) ?? jobs.slice(0, at === -1 ? undefined : at).map(({ name }) => name);
  return {
    images: listIn(SNAPSHOT_IMAGES) ?? jobs[at]?.images ?? [],
    later: jobs.filter(({ name }) => !seen.includes(name)),
  };
}

/** A Job that had started on a snapshot's data, and had not succeeded. */
export function unfinishedJobOn(snapshot: KubeObject): string | undefined {
  const succeeded = snapshot.metadata.annotations?.[SNAPSHOT_JOBS]?.split(',') ?? [];
  return namesAfter(STARTED_PREFIX, snapshot).find((job) => !succeeded.includes(job));
}

/** A Job has worked on the snapshot's data, and no server has run on it since. */
export function isBetweenJobs({ metadata: { annotations = {} } }: KubeObject): boolean {
  return annotations[SNAPSHOT_IMAGES] === '' && !annotations[LAST_RAN] && Boolean(annotations[SNAPSHOT_JOBS]);
}

/** The key by which other steps wait for a workload's snapshots. No object has it. */
export function snapshotsKeyOf({ key }: Desired): string {
  return `snapshots of ${key}`;
}
