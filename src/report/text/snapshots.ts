import { groupBy } from '../../base/grouping.js';
import type { KeptData, TargetSnapshots } from '../../plan/results.js';
import { joinLines, paragraphs, printable } from '../printable.js';
import { aligned } from './table.js';

const HEADINGS = ['NAME', 'KIND', 'OF', 'AGE', 'SIZE', 'VERSION', 'COMMIT'];
const SECONDS_IN = { d: 86_400, h: 3600, m: 60 };

/** `now`: in milliseconds. */
export function formatSnapshots(lists: TargetSnapshots[], now: number): string {
  return joinLines(paragraphs(lists.map((list) => linesOf(list, now))).map(printable));
}

function linesOf({ target, kept, unreadVolumes }: TargetSnapshots, now: number): string[] {
  const unread = unreadVolumes === undefined ? [] : [`Its kept volumes cannot be read: ${unreadVolumes}`];
  if (kept.length === 0)
    return [`Target ${target} has no restore points${unread[0] ? '' : ' or kept volumes'}.`, ...unread];
  const rows = kept.map((one) => [
    one.name,
    kindOf(one),
    one.of,
    ageOf(Math.max(0, now - Date.parse(one.takenAt)) / 1000),
    [...groupBy(one.sizes, (size) => size)]
      .map(([size, { length }]) => (length > 1 ? `${length}x${size}` : size))
      .join('+') || '-',
    (one.version ?? '-') + (one.unfinishedJob ? ' (half changed)' : ''),
    one.commit?.slice(0, 7) ?? '-',
  ]);
  return [`Target ${target}, newest first:`, ...aligned([HEADINGS, ...rows]), ...unread];
}

function kindOf({ is, objects: [first] }: KeptData): string {
  if (is === 'restore-point') return first?.kind === 'VolumeSnapshot' ? 'snapshots' : 'copies';
  return is.replace('-', ' ');
}

/** In the largest unit of which there are two. */
function ageOf(seconds: number): string {
  const [unit, length] = Object.entries(SECONDS_IN).find(([, one]) => seconds >= 2 * one) ?? ['s', 1];
  return `${Math.floor(seconds / length)}${unit}`;
}
