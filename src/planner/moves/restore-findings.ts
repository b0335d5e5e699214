// What the reviewer is told of a restore, and why one is refused.

import { listOf } from '../../base/wording.js';
import { Annotation, itemsInMark, TAKEN } from '../../kube/marks.js';
import type { KubeObject } from '../../kube/object.js';
import { settingsIn } from '../../plan/saved-settings.js';
import type { Desired } from '../desired/desired.js';
import type { Facts } from '../facts/facts.js';
import type { MoveSource } from '../facts/move.js';
import { orAbsent } from '../facts/or-none.js';
import { block, combine, consequence, note, type Remarks, risk, warn } from '../procedure/object-plan.js';
import { type RestorePoint, takenAt } from '../record/restore-points.js';
import { isBetweenJobs, unfinishedJobOn } from '../record/snapshots.js';

/** `spared`: the unused claims that have no snapshot. */
export function announceRestore(workload: Desired, point: string, part: KubeObject, spared: MoveSource[]): Remarks {
  const loss = `The workload goes back to the restore point ${point}, taken at ${takenAt(part)}. All that was written since is missing afterwards, and stays only on the volumes that are kept.`;
  const job = unfinishedJobOn(part);
  const damage = job ? ` Job/${job} had started on that data and had not succeeded, so it may be half changed.` : '';
  const unknown = `The restore point ${point} was taken between two Jobs, and nothing shows which version opens its data.`;
  const stays = `No pod uses ${listOf(spared.map(({ ref }) => ref.name))}, and the restore point has no such volume, so it stays as it is.`;
  return combine(
    risk('data-loss', workload, loss + damage),
    isBetweenJobs(part) &&
      risk(
        'major-upgrade',
        workload,
        unknown,
        'Choose a restore point from before the first Job, if there is one. Or allow this for an image that you know to fit.',
      ),
    consequence(
      'irreversible',
      workload.ref,
      `goes on from the restore point ${point}, without what was written since`,
    ),
    spared.length > 0 && warn('no-snapshot', workload, stays, 'Delete it before you scale up.'),
  );
}

export function refuseMissing(
  workload: Desired,
  point: string,
  lacking: MoveSource[],
  points: RestorePoint[],
): Remarks {
  if (lacking.length === 0) {
    const next = `Apply without ${Annotation.restoreFrom} first, so that it has PVCs. Or put them in git, each with a dataSource.`;
    return block('no-snapshot', workload, 'The workload has no PVCs to put back, and would start empty.', next);
  }
  const others = points.filter(({ isWhole }) => isWhole).map(({ name }) => name);
  const message = `The workload is to go back to ${point}, but no snapshot or copy of that name is ready for ${listOf(lacking.map(({ claim }) => claim.metadata.name))}.`;
  const next = others.length > 0 ? `Its restore points are: ${others.join(', ')}.` : 'It has no restore point at all.';
  return block('no-snapshot', workload, message, next);
}

/** A claim that is left out would have later data than the others. */
export function refusePartial(facts: Facts, workload: Desired, point: RestorePoint, lacking: MoveSource[]): Remarks {
  const names = listOf(lacking.map(({ claim }) => claim.metadata.name));
  const message = `The workload would start on ${names}, for which the restore point ${point.name} has no snapshot or copy that is ready.`;
  const commit = itemsInMark(point.parts[0]?.object, TAKEN)?.[1]?.slice(0, 12) ?? 'COMMIT';
  const inGit = facts.command
    ? `name a commit from before, as with --ref ${commit}`
    : 'take it out of git in this commit';
  const next = point.isWhole
    ? `If a member has joined since, scale the workload down and delete that member's PVCs. If the workload has gained a volume since, ${inGit}.`
    : 'The restore point is unfinished. Choose another.';
  return block('no-snapshot', workload, message, next);
}

export async function warnOfLostSettings(
  { command, reader }: Facts,
  workload: Desired,
  point: RestorePoint,
): Promise<Remarks> {
  if (!command || settingsIn(orAbsent(point.secret && (await reader.get(point.secret))))) return {};
  const message = `The restore point ${point.name} has no Secret with its settings, so only its data and the images that it records go back, and no password or data folder.`;
  return note('no-snapshot', workload, message);
}
