// What there is to say about each step, in any format.

import { formatDuration } from '../base/duration.js';
import { groupBy } from '../base/grouping.js';
import { count } from '../base/wording.js';
import type { Need, Step, TargetPlan } from '../plan/model.js';
import { inCrowds, withoutNames } from './crowds.js';

export interface ShownStep {
  number: number;
  title: string;
  details: { label: 'after' | 'member' | 'unless' | 'only if' | 'guard' | 'gate'; text: string }[];
}

const MOST_REASONS = 4;

export function shownSteps(steps: Step[]): ShownStep[] {
  const numbers = new Map(steps.map(({ id }, index) => [id, index + 1]));
  return steps.map(({ title, needs, turn, precondition, postponedUnless, doneIf, guard, gate }, index) => {
    const details: ShownStep['details'] = describeNeeds(needs, numbers).map((text) => ({ label: 'after', text }));
    if (turn) details.push({ label: 'member', text: turn.wants });
    if (doneIf) details.push({ label: 'unless', text: doneIf.wants });
    if (precondition) details.push({ label: 'only if', text: precondition.wants });
    if (postponedUnless) details.push({ label: 'only if', text: `${postponedUnless.wants}, or else in a later apply` });
    if (guard) details.push({ label: 'guard', text: guard.wants });
    if (gate) {
      const limit = gate.timeoutSeconds === undefined ? '' : ` (up to ${formatDuration(gate.timeoutSeconds)})`;
      details.push({ label: 'gate', text: gate.wants + limit });
    }
    return { number: index + 1, title, details };
  });
}

/** One sentence for each fallback, with the titles of its steps. */
export function shownFallbacks(
  { steps, fallbacks = [] }: TargetPlan,
  full: boolean,
): { heading: string; titles: string[] }[] {
  const numbers = new Map(steps.map(({ id }, index) => [id, index + 1]));
  const likenessOf = (text: string): string | undefined => (full ? undefined : withoutNames(text));
  const shown = fallbacks.map(({ on, steps: own }) => {
    const visible = own.filter(({ bookkeeping }) => full || !bookkeeping);
    const all = on.flatMap((id) => numbers.get(id) ?? []);
    const runs = all.filter((number) => steps[number - 1]?.onFailure);
    const orRuns = runs.length > 0 ? `, or the Job of ${ranges(runs)} gets no pod on a node` : '';
    return {
      heading: `If any of steps ${ranges(all.filter((number) => number < Math.min(...runs)))} fails${orRuns}, what was begun is put back:`,
      titles: inCrowds(visible, ({ title }) => likenessOf(title)).map(([{ title }, ...others]) =>
        others.length > 0 ? `${title}; the like for ${others.length} more` : title,
      ),
    };
  });
  return inCrowds(
    shown.filter(({ titles }) => titles.length > 0),
    ({ titles }) => likenessOf(titles.join('\n')),
  ).map(([first, ...others]) =>
    others.length > 0 ? { ...first, titles: [...first.titles, `The like for ${others.length} more workloads`] } : first,
  );
}

function describeNeeds(needs: Need[], numbers: Map<string, number>): string[] {
  const byReason = [...groupBy(needs, ({ reason }) => reason)].map(
    ([reason, group]) => [reason, group.map(({ step }) => numbers.get(step) ?? 0)] as const,
  );
  const earliest = (group: number[]): number => group.reduce((left, right) => Math.min(left, right));
  const groups = byReason.sort(([, left], [, right]) => earliest(left) - earliest(right));
  const shown = groups.length > MOST_REASONS ? groups.slice(0, MOST_REASONS - 1) : groups;
  const rest = groups.slice(shown.length).flatMap(([, group]) => group);
  const lines = shown.map(([reason, group]) => `${ranges(group)}: ${reason}`);
  return rest.length > 0 ? [...lines, `${ranges(rest)}: ${count(groups.length - shown.length, 'more reason')}`] : lines;
}

/** `1-12, 14, 15`. */
export function ranges(numbers: number[]): string {
  const runs: [first: number, last: number][] = [];
  for (const number of [...new Set(numbers)].sort((left, right) => left - right)) {
    const run = runs.at(-1);
    if (run?.[1] === number - 1) run[1] = number;
    else runs.push([number, number]);
  }
  return runs
    .map(([first, last]) => (first === last ? first : `${first}${last > first + 1 ? '-' : ', '}${last}`))
    .join(', ');
}
