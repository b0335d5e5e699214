// Whether one version may start on the data of another.
import { listOf } from '../../base/wording.js';
import type { Engine, Threshold } from './engines.js';
import { seriesOf, type Version } from './image-rules.js';

export type RefusedHop =
  { why: 'needs-job' } | { why: 'skips' | 'goes-back' | 'other-engine'; cause: string; next: string };

/** Compares only as far as both numbers go: a tag such as `8` may stand for any 8.x. */
function compare(left: string, right: string): number {
  const [ours, theirs] = [left.split('.'), right.split('.')];
  const differences = ours
    .slice(0, theirs.length)
    .map((part, index) => part.localeCompare(theirs[index] as string, 'en', { numeric: true }));
  return differences.find(Boolean) ?? 0;
}

export function isSameSeries(from: Version, to: Version): boolean {
  return from.name === to.name && compare(seriesOf(from), seriesOf(to)) === 0;
}

/** Whether the versions are of one engine, or of an engine and its fork. */
export function areRelated(from: Version, to: Version): boolean {
  return from.name === to.name || to.engine?.forkOf?.engine === from.name || from.engine?.forkOf?.engine === to.name;
}

export function refusalOf(from: Version, to: Version): RefusedHop | undefined {
  if (from.name !== to.name) return refusalOfFork(from, to);
  const engine = from.engine && to.engine;
  if (!engine || engine.needsJob) return isSameSeries(from, to) ? undefined : { why: 'needs-job' };
  const see = `See ${engine.page}`;
  if (compare(to.number, from.number) < 0) {
    const cause = 'The older version may not read what the newer has written.';
    return canGoBack(engine, from, to) ? undefined : { why: 'goes-back', cause, next: `${engine.wayBack}\n${see}` };
  }
  const [first, ...rest] = stopsBetween(engine, from.number, to.number);
  if (!first) return undefined;
  const later = rest.length > 0 ? `, and then to ${listOf(rest)}` : '';
  return {
    why: 'skips',
    cause: `That skips ${listOf([first, ...rest])}, which its data must go through.`,
    next: `Go to ${first} first${later}, with an apply for each.\n${see}`,
  };
}

function canGoBack({ sameFormat = [], noPatchBack }: Engine, from: Version, to: Version): boolean {
  if (noPatchBack === 'ever') return false;
  if (!isSameSeries(from, to))
    return sameFormat.some(([first, last]) => compare(to.number, first) >= 0 && compare(from.number, last) <= 0);
  return !noPatchBack?.startsWith(`${seriesOf(to)}.`) || compare(to.number, noPatchBack) >= 0;
}

/** The fewest versions that the data must go through. */
function stopsBetween(engine: Engine, from: string, to: string): string[] {
  const unmet = (target: string): Threshold[] =>
    (engine.thresholds ?? []).filter(
      (one) => compare(target, one.to) >= 0 && compare(from, one.needs) < 0 && compare(from, one.since ?? from) >= 0,
    );
  const reachable = unmet(to)
    .map(({ needs, via }) => via ?? needs)
    .filter((stop) => unmet(stop).length === 0);
  const next = reachable.toSorted(compare).at(-1);
  return next ? [next, ...stopsBetween(engine, next, to)] : [];
}

function refusalOfFork(from: Version, to: Version): RefusedHop | undefined {
  const upTo = to.engine?.forkOf?.engine === from.name ? to.engine.forkOf.upTo : undefined;
  // A tag such as `7` stands for the last 7.x.
  const latest = from.number.includes('.') ? from.number : `${from.number}.999`;
  if (!areRelated(from, to) || (upTo && compare(latest, upTo) <= 0)) return undefined;
  return {
    why: 'other-engine',
    cause: upTo
      ? `${to.name} reads the data of ${from.name} only up to ${upTo}.`
      : `${to.name} is not known to read the data of ${from.name}.`,
    next: `Start it on new PVCs, and copy the data through the database itself.\nSee ${(upTo ? to : from).engine?.page}`,
  };
}

/** A hop in words, such as `MySQL goes from 8.0.40 to 8.4.3`. */
export function describeHop(from: Version, to: Version): string {
  return from.name === to.name
    ? `${to.name} goes from ${from.number} to ${to.number}`
    : `${from.name} ${from.number} gives way to ${to.name} ${to.number}`;
}

/** What the engine's makers ask for around a hop that they allow. */
export function choresOf(from: Version, to: Version): string[] {
  const { before, after, isEasyWithinMajor } = to.engine ?? {};
  const isSameMajor = from.name === to.name && from.number.split('.')[0] === to.number.split('.')[0];
  if (isSameSeries(from, to) || (isEasyWithinMajor && isSameMajor) || compare(to.number, from.number) < 0) return [];
  return [...(before ? [`Before: ${before}.`] : []), ...(after ? [`After: ${after}.`] : [])];
}
