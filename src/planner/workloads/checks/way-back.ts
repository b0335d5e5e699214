// A start that is refused names the newest snapshots whose data git's images can open.

import { snapshotNameOf } from '../../../kube/marks.js';
import type { KubeObject } from '../../../kube/object.js';
import { valueAt } from '../../../kube/path.js';
import { imagesOf } from '../../../kube/pods.js';
import { Unreadable } from '../../facts/cluster-reader.js';
import type { Remarks } from '../../procedure/object-plan.js';
import { historyOf, howToRestore, isReadyToUse, takenAt } from '../../record/snapshots.js';
import type { JobOnData } from '../../record/stopped-jobs.js';
import { areRelated, refusalOf } from '../../versions/hops.js';
import { type Version, versionOf } from '../../versions/image-rules.js';
import { readSnapshots } from '../read.js';
import { activeClaimsOf, type WorkloadFacts } from '../workload-facts.js';

export async function withWayBack(facts: WorkloadFacts, history: JobOnData[], refusal: Remarks): Promise<Remarks> {
  const { workload, afterwards, claims } = facts;
  const [first, ...others] = activeClaimsOf(afterwards, claims).map(({ metadata }) => metadata.name);
  const all = first && !workload.annotations.restoreFrom ? await readSnapshots(facts, workload.ref) : [];
  // Advice is no check, so snapshots that cannot be read only leave it out.
  if (all instanceof Unreadable) return refusal;
  const ready = new Map(all.filter(isReadyToUse).map((one) => [one.metadata.name, one]));
  const suffixOf = ({ metadata }: KubeObject): string => metadata.name.slice(`${first}-`.length);
  const [newest] = [...ready.values()]
    .filter((one) => valueAt(one, ['spec', 'source', 'persistentVolumeClaimName']) === first)
    .filter((one) => others.every((claim) => ready.has(snapshotNameOf(claim, suffixOf(one)))))
    .filter((one) => canOpen(facts, historyOf(one, suffixOf(one), history).images))
    .sort((left, right) => takenAt(right).localeCompare(takenAt(left)));
  if (!newest) return refusal;
  const wayBack = `The snapshots ${suffixOf(newest)}, taken at ${takenAt(newest)}, have data that this version opens. ${howToRestore(workload, suffixOf(newest))}`;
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
