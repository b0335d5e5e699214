// GATEPLAN_ORACLE_COMMITS says how many commits to play, and GATEPLAN_ORACLE_SEED at which story to start.

import fc from 'fast-check';
import { expect } from 'vitest';
import type { Lab } from '../lab/lab.js';
import { IS_FULL_RUN } from '../lab/sample.js';
import { test } from '../lab/scenario.js';
import { DISTURBANCES } from './disturbances.js';
import { EDITS, OPERATIONS, pairsAmong } from './edits.js';
import { HAND_EDITS } from './hand-edits.js';
import { type Count, play } from './play.js';
import { type Story, stories, tell } from './story.js';

const { GATEPLAN_ORACLE_COMMITS, GATEPLAN_ORACLE_SEED = '1', GATEPLAN_ORACLE_SHRINK_MINUTES = '5' } = process.env;
const COMMITS = Number(GATEPLAN_ORACLE_COMMITS ?? (IS_FULL_RUN ? 500 : 5));
const AT_ONCE = 8;
const MINUTES = 60_000;

function seedsFor(commits: number, seed: number): number[] {
  const [story] = fc.sample(stories, { seed, numRuns: 1 });
  const played = story.filter(({ change }) => change !== 'rollback').length;
  return played >= commits ? [seed] : [seed, ...seedsFor(commits - played, seed + 1)];
}

/** Returns the shortest story of this seed that fails, and its fault. */
async function faultOf(lab: Lab, seed: number, count: Count): Promise<string | undefined> {
  let [isShrinking, deadline] = [false, Number.POSITIVE_INFINITY];
  const property = fc.asyncProperty(stories, async (story: Story) => {
    if (Date.now() > deadline) return;
    await play(lab, story, isShrinking ? {} : { count }).finally(() => {
      if (!isShrinking) [isShrinking, deadline] = [true, Date.now() + Number(GATEPLAN_ORACLE_SHRINK_MINUTES) * MINUTES];
    });
  });
  const { counterexample, errorInstance } = await fc.check(property, { seed, numRuns: 1 });
  return counterexample
    ? `Seed ${seed} fails:\n${tell(counterexample[0])}\n\n${(errorInstance as Error).message}`
    : undefined;
}

test('random stories keep the laws', { timeout: 600 * MINUTES }, async ({ lab }) => {
  const queue = seedsFor(COMMITS, Number(GATEPLAN_ORACLE_SEED));
  const counts = new Map<string, number>();
  const count: Count = (what) => counts.set(what, (counts.get(what) ?? 0) + 1);
  const faults: string[] = [];
  const work = async () => {
    for (let seed = queue.shift(); seed !== undefined; seed = queue.shift()) {
      const fault = await faultOf(lab, seed, count);
      console.log(fault ?? `Seed ${seed} holds`);
      if (fault) faults.push(fault);
    }
  };
  await Promise.all(Array.from({ length: AT_ONCE }, work));

  console.log(
    [...counts]
      .sort()
      .map(([what, times]) => `${String(times).padStart(5)}  ${what}`)
      .join('\n'),
  );
  expect(faults).toEqual([]);
  expect(counts.get('commits')).toBeGreaterThanOrEqual(COMMITS);
  if (COMMITS < 500) return;
  expect(counts.get('commits applied')).toBeGreaterThanOrEqual(Number(counts.get('commits')) / 2);
  expect(counts.get('disturbed commits')).toBeGreaterThanOrEqual(Number(counts.get('commits')) / 3);
  const kinds = [
    ...Object.keys(EDITS).map((name) => `edit: ${name}`),
    ...Object.keys(HAND_EDITS).map((name) => `by hand: ${name}`),
    ...Object.keys(DISTURBANCES).map((name) => `disturbance: ${name}`),
    ...(COMMITS < 2000 ? [] : pairsAmong(OPERATIONS)),
  ];
  expect(
    kinds.filter((kind) => !counts.has(kind)),
    'never drawn',
  ).toEqual([]);
});
