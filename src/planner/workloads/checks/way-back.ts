// A start that is refused names the newest restore point whose data git's images can open.

import { distinct } from '../../../base/grouping.js';
import { imagesOf } from '../../../kube/pods.js';
import { Unreadable } from '../../facts/cluster-reader.js';
import type { Remarks } from '../../procedure/object-plan.js';
import { isReady, partFor, type RestorePoint, readRestorePoints } from '../../record/restore-points.js';
import { historyOf, howToRestore, unfinishedJobOn } from '../../record/snapshots.js';
import type { JobOnData } from '../../record/stopped-jobs.js';
import { areRelated, refusalOf } from '../../versions/hops.js';
import { type Version, versionOf } from '../../versions/image-rules.js';
import { activeClaimsOf, type WorkloadFacts } from '../workload-facts.js';

export async function withWayBack(facts: WorkloadFacts, history: JobOnData[], refusal: Remarks): Promise<Remarks> {
  const { workload, afterwards, move } = facts;
  const claims = activeClaimsOf(afterwards, facts.claims);
  const isRestored = move?.restoredImages.has(workload.key);
  const points = claims.length > 0 && !isRestored ? await readRestorePoints(facts, workload.ref.namespace) : [];
  // Advice is no check, so restore points that cannot be read only leave it out.
  if (points instanceof Unreadable) return refusal;
  const fits = (point: RestorePoint): boolean =>
    claims.every((claim) => {
      const part = partFor(point, claim);
      return (
        part && isReady(part) && !unfinishedJobOn(part) && canOpen(facts, historyOf(part, point.name, history).images)
      );
    });
  const newest = points.find(fits);
  if (!newest) return refusal;
  const isShared = points.some((other) => other !== newest && other.name === newest.name);
  // The work of a Job is undone for all the workloads that it stopped.
  const job = history.find(({ name }) => `before-${name}` === newest.name);
  const stopped = Object.keys((job && facts.state.receipts.get(job.key)?.stopped) ?? {});
  const together = distinct([workload, ...stopped.flatMap((key) => facts.desired.get(key) ?? [])]);
  const wayBack = `The restore point ${newest.name}, taken at ${newest.takenAt}, has data that this version opens. ${howToRestore(facts, workload, newest.name, isShared ? together : [])}`;
  const findings = refusal.findings?.map((one) => (one.risk ? { ...one, next: `${wayBack}\n${one.next}` } : one));
  return { ...refusal, findings };
}

/** An image whose version is not known opens only its own data. */
function canOpen({ workload, imageRules }: WorkloadFacts, images: string[]): boolean {
  const inGit = imagesOf(workload.manifest);
  const versionsIn = (some: string[]): Version[] => some.flatMap((image) => versionOf({ image }, imageRules) ?? []);
  const pairs = versionsIn(images).flatMap((from) =>
    versionsIn(inGit).flatMap((to) => (areRelated(from, to) ? { from, to } : [])),
  );
  if (pairs.length > 0) return pairs.every(({ from, to }) => !refusalOf(from, to));
  return images.length > 0 && images.every((image) => inGit.includes(image));
}
