// The kill sweep: kill an apply at each of its writes, recover, and compare the end with an undisturbed run's.

import { createHash } from 'node:crypto';
import { copyFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect } from 'vitest';
import { eventually } from './eventually.js';
import { type Fault, type FaultProxy, kill, type ProxiedRequest, startFaultProxy } from './fault-proxy.js';
import type { Lab } from './lab.js';
import type { Result } from './process.js';
import { IS_FULL_RUN } from './sample.js';
import { createScenario, type Scenario, test as testOnSharedLab } from './scenario.js';
import { anonymous, objectsIn, storedState } from './sweep-state.js';

/**
 * `resume`: `apply --resume` in a new clone, or the saved plan if the journal has none. `saved`: the saved plan again.
 * `fresh`: a new plan of the same commit. `revert`: a new plan of the files as they were before the change.
 */
export type Recovery = 'resume' | 'saved' | 'fresh' | 'revert';

export interface Ending {
  recovery: Recovery | 'undisturbed';
  /** Only a revert may end so. */
  blocked: boolean;
}

export interface Sweep {
  /** Commits and applies the starting point. */
  before(s: Scenario): Promise<unknown>;
  /** Commits the change whose apply is killed. */
  change(s: Scenario): Promise<unknown>;
  /** The command that is killed, in place of an apply of the change. `fresh` runs it again, and `revert` applies git. */
  command?(s: Scenario): Promise<string[]> | string[];
  /** What the command says as it refuses to run again, once it has done all its work. */
  alreadyDone?: RegExp;
  /** For every plan of the change or its revert, such as `--allow`. */
  args?: string[];
  /** Default: resume, fresh and revert. */
  recoveries?: Recovery[];
  /** Called between `before` and `change`. What it returns is called at the end, and asserts. */
  watch?(s: Scenario): Promise<(ending: Ending) => unknown>;
  /** Called between the plan and its apply. */
  reviewed?(s: Scenario): Promise<unknown>;
  /** Called between the kill and the recovery, and asserts. */
  killed?(s: Scenario): Promise<unknown>;
  /** Kinds to compare besides the usual ones. */
  kinds?: string[];
  /** The `Kind/name` of objects that differ from run to run, such as generated passwords. */
  differs?: RegExp;
  /** More that must equal the undisturbed run's, except after a revert. */
  endState?(s: Scenario): Promise<unknown>;
  /** For a private lab: what `testOnPrivateLab` returns. */
  test?: typeof testOnSharedLab;
}

/** Steps run side by side, so a write is known by what it is, and not by its place among all. */
interface Write {
  what: string;
  nth: number;
}

interface Kill extends Write {
  when: 'before' | 'after';
  recovery: Recovery;
}

interface Reference {
  writes: Write[];
  start: EndState;
  end: EndState;
}

type EndState = Awaited<ReturnType<typeof endStateOf>>;

export const SWEEPS_ALL = process.env.GATEPLAN_SWEEP === 'all' || IS_FULL_RUN;
const AT_ONCE = 4;
const MINUTES = 60_000;

/** GATEPLAN_SWEEP_SEED picks another sample. GATEPLAN_SWEEP_ONLY runs the kills whose description has that text. */
export function killSweep(name: string, sweep: Sweep): void {
  const { test = testOnSharedLab, recoveries = ['resume', 'fresh', 'revert'] } = sweep;
  describe(`kill sweep: ${name}`, () => {
    let measuring: Promise<Reference> | undefined;
    const referenceOn = (lab: Lab) => {
      measuring ??= inScenario(lab, (s) => runUndisturbed(s, sweep));
      return measuring;
    };

    test('the undisturbed run', { timeout: 10 * MINUTES }, async ({ lab }) => {
      const { writes } = await referenceOn(lab);
      console.log(`${name}: ${writes.length} writes, so ${writes.length * 2 * recoveries.length} kills in all`);
      expect(writes).not.toEqual([]);
    });

    test('every kill is recovered from', { timeout: 240 * MINUTES }, async ({ lab }) => {
      const reference = await referenceOn(lab);
      const queue = chooseKills(reference.writes, recoveries);
      const tally = { chosen: queue.length, struck: 0, failures: [] as Error[] };
      const work = async () => {
        for (let next = queue.shift(); next; next = queue.shift()) {
          const point = next;
          try {
            if (await inScenario(lab, (s) => runKilled(s, sweep, point, reference))) tally.struck++;
          } catch (error: any) {
            error.message = `${describeKill(point)}: ${error.message}`;
            console.error(error.message, error.actual ? differences(error.actual, error.expected) : '');
            tally.failures.push(error);
          }
        }
      };
      await Promise.all(Array.from({ length: AT_ONCE }, work));
      console.log(
        `${name}: of ${tally.chosen} kills, ${tally.struck} were recovered from, ${tally.failures.length} not`,
      );
      if (tally.failures[0]) throw tally.failures[0];
      expect(tally.struck).toBeGreaterThan(0);
    });
  });
}

/** All, or else one for each recovery. */
function chooseKills(writes: Write[], recoveries: Recovery[]): Kill[] {
  const { GATEPLAN_SWEEP_SEED = '1', GATEPLAN_SWEEP_ONLY } = process.env;
  const all = writes.flatMap((write) =>
    (['before', 'after'] as const).flatMap((when) => recoveries.map((recovery) => ({ ...write, when, recovery }))),
  );
  if (GATEPLAN_SWEEP_ONLY) return all.filter((point) => describeKill(point).includes(GATEPLAN_SWEEP_ONLY));
  if (SWEEPS_ALL) return all;
  const rank = (point: Kill) =>
    createHash('sha256')
      .update(`${GATEPLAN_SWEEP_SEED} ${describeKill(point)}`)
      .digest();
  const shuffled = all.sort((left, right) => rank(left).compare(rank(right)));
  return recoveries.flatMap((recovery) => shuffled.find((point) => point.recovery === recovery) ?? []);
}

function describeKill({ when, what, nth, recovery }: Kill): string {
  return `killed ${when} ${what} #${nth}, then ${recovery}`;
}

async function runUndisturbed(s: Scenario, sweep: Sweep): Promise<Reference> {
  const { proxy, command, start, check } = await prepare(s, sweep);
  succeeded(await s.run(command, { kubeconfig: proxy.kubeconfig }), 'the apply');
  await check?.({ recovery: 'undisturbed', blocked: false });
  await expectNothingLeft(s);
  // A Job whose TTL is 0 takes a moment to go.
  await eventually(async () => (await s.api.list('Job')).every(({ spec }) => spec.ttlSecondsAfterFinished !== 0));
  return { writes: acceptedWrites(s, proxy), start, end: await endStateOf(s, sweep) };
}

/** False if the write never came: saves of the state that fall close together are made as one. */
async function runKilled(s: Scenario, sweep: Sweep, point: Kill, reference: Reference): Promise<boolean> {
  const { proxy, command, base, check } = await prepare(s, sweep);
  const isLike = (request: ProxiedRequest) => request.writeNumber !== undefined && whatOf(s, request) === point.what;
  let [accepted, queue] = [0, Promise.resolve<unknown>(undefined)];
  const strike: Fault = async (request, forward) => {
    if (accepted === point.nth) return 'drop';
    const isDue = accepted === point.nth - 1;
    const reply = isDue && point.when === 'before' ? 'drop' : await forward();
    if (reply !== 'drop' && reply.status >= 300) return reply;
    accepted++;
    return isDue ? kill('before', () => run.child)(request, forward) : reply;
  };
  // Like writes pass in turn: of two in flight at once, neither would know that it is the nth.
  proxy.on(isLike, (request, forward) => {
    const reply = queue.then(() => strike(request, forward));
    queue = reply.catch(() => undefined);
    return reply;
  });
  const run = s.start(command, { kubeconfig: proxy.kubeconfig });
  const killed = await run.finished;
  if (killed.signal !== 'SIGKILL') {
    succeeded(killed, 'the apply that was not killed');
    expect(point.what, 'the write never came').toMatch(/ configmaps\/gateplan-/);
    return false;
  }

  await sweep.killed?.(s);
  succeeded(await s.run(['unlock', ...s.target]), 'unlock');
  const { recovery } = point;
  const result = await recover(s, recovery, sweep, { command, base });
  const blocked = recovery === 'revert' && result.code === 3;
  if (!blocked && !sweep.alreadyDone?.test(result.stdout + result.stderr)) succeeded(result, 'the recovery');
  await check?.({ recovery, blocked });
  if (blocked) return true;

  await expectNothingLeft(s);
  const matches = async () => {
    const end = await endStateOf(s, sweep);
    if (recovery === 'revert') expect(ownedIn(end)).toEqual(ownedIn(reference.start));
    else expect(end).toEqual(reference.end);
    return true;
  };
  await eventually(matches, { timeoutMs: 15_000, intervalMs: 250 }).catch(matches);
  return true;
}

async function prepare(s: Scenario, sweep: Sweep) {
  await sweep.before(s);
  const [base, start] = await Promise.all([s.git(['rev-parse', 'HEAD']), endStateOf(s, sweep)]);
  const check = await sweep.watch?.(s);
  await sweep.change(s);
  const planFile = join(s.home, 'plan.json');
  if (!sweep.command) succeeded(await s.plan('--out', planFile, ...(sweep.args ?? [])), 'the plan');
  await sweep.reviewed?.(s);
  const command = sweep.command ? [...(await sweep.command(s)), ...s.target, '--yes'] : ['apply', planFile];
  return { base, start, check, command, proxy: await startFaultProxy(s) };
}

async function recover(
  s: Scenario,
  recovery: Recovery,
  sweep: Sweep,
  { command, base }: { command: string[]; base: string },
): Promise<Result> {
  if (recovery === 'resume' && (await storedState(s)).history[0]?.outcome === 'running') {
    const clone = join(s.home, 'clone');
    await s.git(['clone', '--quiet', s.dir, clone]);
    copyFileSync(join(s.dir, '.git/config'), join(clone, '.git/config'));
    return s.run(['apply', ...s.target, '--resume'], { cwd: clone });
  }
  if (recovery === 'resume' || recovery === 'saved' || (recovery === 'fresh' && sweep.command)) return s.run(command);
  if (recovery === 'revert') {
    await s.git(['read-tree', '--reset', '-u', base]);
    await s.commit({}, 'Revert the change');
  }
  return s.apply(...(sweep.args ?? []));
}

async function expectNothingLeft(s: Scenario): Promise<void> {
  succeeded(await s.plan('--refresh', '--detailed-exitcode'), 'the next plan, which should be empty,');
  expect((await storedState(s)).holds, 'holds').toEqual([]);
  expect(await s.get('Lease', 'gateplan-app'), 'the lock').toBeUndefined();
}

async function endStateOf(s: Scenario, { kinds, differs, endState }: Sweep) {
  const [objects, { inventory, receipts }, more] = await Promise.all([
    objectsIn(s, kinds),
    storedState(s),
    endState?.(s),
  ]);
  for (const key of Object.keys(objects)) if (differs?.test(key)) delete objects[key];
  return anonymous(s, { objects, inventory, receipts, more });
}

/** A revert cannot undo all that was done, but it must bring back the same objects and leave none of the change's. */
function ownedIn({ objects, inventory }: EndState) {
  return { inventory, owned: Object.keys(objects).filter((key) => objects[key]?.labels?.['gateplan/owner']) };
}

function acceptedWrites(s: Scenario, proxy: FaultProxy): Write[] {
  const accepted = proxy.writes().flatMap((request) => ((request.status ?? 500) < 300 ? whatOf(s, request) : []));
  return accepted.map((what, index) => ({
    what,
    nth: accepted.slice(0, index + 1).filter((one) => one === what).length,
  }));
}

function whatOf(s: Scenario, { context, method, resource, name }: ProxiedRequest): string {
  return anonymous(s, `${method} ${resource}/${name}${context === 'main' ? '' : ` in ${context}`}`);
}

function succeeded({ code, stdout, stderr }: Result, what: string): void {
  if (code !== 0) throw new Error(`${what} exited with ${code}:\n${stdout}\n${stderr}`);
}

function differences(actual: any, expected: any, path = ''): string {
  if (JSON.stringify(actual) === JSON.stringify(expected)) return '';
  if (![actual, expected].every((value) => value?.constructor === Object))
    return `\n${path}: ${JSON.stringify(actual)}, not ${JSON.stringify(expected)}`;
  return Object.keys({ ...actual, ...expected })
    .map((key) => differences(actual[key], expected[key], `${path}.${key}`))
    .join('');
}

async function inScenario<T>(lab: Lab, work: (s: Scenario) => Promise<T>): Promise<T> {
  const s = await createScenario(lab);
  try {
    return await work(s);
  } finally {
    await s.close();
    await deleteRetainedVolumes(s);
  }
}

/** A plan lists all volumes, so thousands of kills' leftovers would slow each later one. */
async function deleteRetainedVolumes({ api, namespace }: Scenario): Promise<void> {
  for (const { metadata, spec } of await api.list('PersistentVolume'))
    if (spec.claimRef?.namespace === namespace && spec.persistentVolumeReclaimPolicy === 'Retain')
      await api.delete('PersistentVolume', metadata.name);
}
