// GATEPLAN_ORACLE_COMMITS says how many commits to play, and GATEPLAN_ORACLE_SEED at which story to start.
import { join } from 'node:path';
import fc from 'fast-check';
import { expect } from 'vitest';
import { buildRelease, isInHistory, RELEASE_2 } from '../../lab/earlier-release.js';
import type { Lab } from '../../lab/lab.js';
import { IS_FULL_RUN } from '../../lab/sample.js';
import { test } from '../../lab/scenario.js';
import { type Fault, play } from './play.js';
import { NEW_MOVES, type Story, stories } from './story.js';

const { GATEPLAN_ORACLE_COMMITS, GATEPLAN_ORACLE_SEED = '1' } = process.env;
const COMMITS = Number(GATEPLAN_ORACLE_COMMITS ?? (IS_FULL_RUN ? 500 : 5));
const AT_ONCE = Math.min(5, Math.ceil(COMMITS / 10));
const TIMEOUT = { timeout: 600 * 60_000 };

/** Plays one story for each seed, until there have been enough commits. */
async function faultsOn(lab: Lab, adapt = (story: Story) => story): Promise<Fault[]> {
  const counts = new Map<string, number>();
  const count = (what: string) => counts.set(what, (counts.get(what) ?? 0) + 1);
  const faults: Fault[] = [];
  let next = Number(GATEPLAN_ORACLE_SEED);
  const work = async () => {
    while ((counts.get('commits') ?? 0) < COMMITS) {
      const seed = next++;
      const fault = await play(lab, adapt(fc.sample(stories, { seed, numRuns: 1 })[0]), count);
      count(fault ? `FAULT: ${fault.kind}` : 'stories that hold');
      if (fault) faults.push({ ...fault, report: `Seed ${seed} fails: ${fault.kind}\n${fault.report}` });
    }
  };
  await Promise.all(Array.from({ length: AT_ONCE }, work));
  const tally = [...counts].sort().map(([what, times]) => `${String(times).padStart(5)}  ${what}`);
  console.log([`Seeds ${GATEPLAN_ORACLE_SEED} to ${next - 1}`, ...tally].join('\n'));
  return faults;
}

test('the database keeps every write, its password and its migrations', TIMEOUT, async ({ lab }) => {
  expect((await faultsOn(lab)).map(({ report }) => report).join('\n\n')).toBe('');
});

test.runIf(isInHistory(RELEASE_2) && COMMITS >= 500)('control: release 0.2.0 does not', TIMEOUT, async ({ lab }) => {
  const cli = { path: await buildRelease(RELEASE_2, join(lab.dir, 'truth-control')) };
  const faults = await faultsOn({ ...lab, descriptor: { ...lab.descriptor, cli } }, ({ setting, chapters }) => ({
    setting,
    chapters: chapters.filter(({ move }) => !NEW_MOVES.includes(move)),
  }));
  // A command that only fails, or is only refused, has harmed no data.
  const harms = faults.map(({ kind }) => kind).filter((kind) => !/^(a command fails|there is no way out)/.test(kind));
  expect(new Set(harms).size).toBeGreaterThanOrEqual(6);
});
