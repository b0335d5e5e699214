import { readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Scenario } from '../lab/create-scenario.js';
import { deployment } from '../lab/manifests.js';
import { startProcess } from '../lab/process.js';
import { prepareMachine, runNodeIsolated } from '../node/namespaces.js';
import { raceDowntime } from './downtime.js';
import { fleet } from './fleet.js';
import { compareGrowth } from './growth.js';
import { type Cost, costOf, delayed, inTurn, median, onNewLab, startKubectl } from './measure.js';
import { raceReleases } from './releases.js';
import { grown, type Row, race } from './rows.js';
import { measureSizes } from './size.js';

const DIFF = ['diff', '--server-side', '--force-conflicts', '--concurrency=16', '-f', 'deploy'];

async function commitFleet(s: Scenario, objects: number, changedPercent = 0): Promise<void> {
  await s.commit(fleet(objects, changedPercent));
  await s.git(['gc', '--quiet']);
}

const applyFleet = (s: Scenario, ...flags: string[]): Promise<Cost> =>
  costOf(s, () => s.start(['apply', ...s.target, '--yes', ...flags]));

function planFleet(s: Scenario, changed: number, kubeconfig?: string): Promise<Cost> {
  return costOf(s, () => s.start(['plan', ...s.target, '--detailed-exitcode'], { kubeconfig }), changed ? 2 : 0);
}

function racePlans(objects: number, delays: [ms: number, goal: number][]): Promise<Row[]> {
  return onNewLab(async (s) => {
    await commitFleet(s, objects);
    await applyFleet(s);
    const [rows, peaks]: [Row[], number[]] = [[], []];
    for (const changed of [0, 1]) {
      await commitFleet(s, objects, changed);
      for (const [ms, goal] of delays) {
        const kubeconfig = ms > 0 ? await delayed(s, ms) : s.kubeconfig;
        const costs = await inTurn([
          () => planFleet(s, changed, kubeconfig),
          () => costOf(s, () => startKubectl(s, DIFF, kubeconfig), changed),
        ]);
        rows.push(race(`Plan, ${objects} objects, ${changed}% changed${ms > 0 ? `, ${ms} ms away` : ''}`, costs, goal));
        peaks.push(costs[0].megabytes);
      }
    }
    const peak = Math.max(...peaks);
    const memory = {
      name: `Peak memory of a plan, ${objects} objects`,
      gateplan: `${peak.toFixed(0)} MB`,
      result: '',
      goal: '250 MB',
      isMet: peak <= 250,
    };
    return objects === 5000 ? [...rows, memory] : rows;
  });
}

async function raceFirstApply(): Promise<Row[]> {
  const onEmptyCluster = (apply: (s: Scenario) => Promise<Cost>) => () =>
    onNewLab(async (s) => {
      await commitFleet(s, 5000);
      return apply(s);
    });
  const byKubectl = (s: Scenario) => costOf(s, () => startKubectl(s, ['apply', '--server-side', '-f', 'deploy']));
  const withoutWaiting = (s: Scenario) => applyFleet(s, '--no-wait');
  const [whole, written, peer] = await inTurn([applyFleet, withoutWaiting, byKubectl].map(onEmptyCluster));
  return [
    race('First apply, 5000 objects', [whole, peer], 1.5),
    race('First apply, 5000 objects, with `--no-wait`', [written, peer], 1.5),
  ];
}

/** Both are timed alike, by one watch: from a Deployment showing as ready to the next one existing. */
function raceChain(): Promise<Row[]> {
  return onNewLab(async (s) => {
    const seen = new Map<string, number>();
    const note = (event: string) => seen.has(event) || seen.set(event, performance.now());
    await s.api.watch('Deployment', undefined, (_, { metadata: { name }, status }) => {
      note(`${name} exists`);
      if (status?.availableReplicas === 1) note(`${name} is ready`);
    });
    const links = (chain: string) => Array.from({ length: 20 }, (_, index) => `${chain}-${index}`);
    const filesOf = (chain: string) =>
      links(chain).map((name, index, all) => {
        const annotations = index > 0 ? { 'gateplan/after': `Deployment/${all[index - 1]}` } : undefined;
        return [`${chain}/${name}.yaml`, deployment(name, { annotations, lab: { 'start-ms': 300 } })];
      });
    await s.commit(Object.fromEntries([...filesOf('deploy'), ...filesOf('peer')]));
    await applyFleet(s);
    for (const name of links('peer')) {
      await startKubectl(s, ['apply', '--server-side', '-n', s.namespace, '-f', `peer/${name}.yaml`]).finished;
      await startKubectl(s, ['rollout', 'status', '-n', s.namespace, `deployment/${name}`]).finished;
    }
    const [ours, peer] = ['deploy', 'peer'].map((chain) =>
      median(
        links(chain)
          .slice(1)
          .map((name, index) => seen.get(`${name} exists`) - seen.get(`${chain}-${index} is ready`)),
      ),
    );
    const result = `${(peer / ours).toFixed(1)}x faster`;
    return [
      {
        name: 'From ready to the next write, chain of 20',
        gateplan: `${ours.toFixed(0)} ms`,
        peer: `${peer.toFixed(0)} ms`,
        result,
        goal: '2x',
        isMet: peer / ours >= 2,
      },
    ];
  });
}

function countWhileWaiting(): Promise<Row[]> {
  return onNewLab(async (s) => {
    const waiting = Array.from({ length: 500 }, (_, index) =>
      deployment(`app-${index}`, { lab: { 'never-ready': true } }),
    );
    await s.commit({ 'deploy/all.yaml': waiting });
    const { child, finished } = s.start(['apply', ...s.target, '--yes']);
    await s.eventually(async () => (await s.api.list('Pod')).length === 500, { intervalMs: 1000, timeoutMs: 300_000 });
    const watches = (await s.audit()).filter(({ verb }) => verb === 'watch').length;
    s.resetAudit();
    await sleep(30_000);
    const requests = await s.audit();
    child.kill();
    await finished;
    const polls = requests.filter(({ resource, verb }) => resource !== 'leases' && verb !== 'watch').length;
    const gateplan = `${watches} watches; in 30 s, ${requests.length - polls} renewals and ${polls} other requests`;
    return [
      { name: 'While 500 gates wait', gateplan, result: '', goal: 'no polling', isMet: polls === 0 && watches < 10 },
    ];
  });
}

async function compareScales(): Promise<Row[]> {
  const at = (objects: number) =>
    onNewLab(async (s) => {
      await commitFleet(s, objects);
      const apply = await applyFleet(s);
      const [plan] = await inTurn([() => planFleet(s, 0)]);
      const state = await s.api.list('ConfigMap', undefined, { labelSelector: 'gateplan/state' });
      return { apply, plan, largest: Math.max(...state.map((one) => JSON.stringify(one).length)), parts: state.length };
    });
  const [small, large] = [await at(5000), await at(50_000)];
  const state = `${large.parts} ConfigMaps, the largest ${(large.largest / 1024).toFixed(0)} KiB`;
  return [
    grown('Plan, 50000 objects against 5000', small.plan, large.plan),
    grown('First apply, 50000 objects against 5000', small.apply, large.apply),
    {
      name: 'Peak memory of a plan, 50000 objects',
      gateplan: `${large.plan.megabytes.toFixed(0)} MB`,
      result: '',
      goal: '500 MB',
      isMet: large.plan.megabytes <= 500,
    },
    { name: 'State of 50000 objects', gateplan: state, result: '', goal: 'fits', isMet: large.largest < 2 ** 20 },
  ];
}

function raceHelp(): Promise<Row[]> {
  return onNewLab(async (s) => {
    const bare = () => startProcess(process.execPath, ['-e', '0'], { env: {}, input: '' });
    const [ours, peer] = await inTurn([() => costOf(s, () => s.start(['--help'])), () => costOf(s, bare)], 21);
    const [gateplan, node] = [ours, peer].map(({ seconds }) => `${(seconds * 1000).toFixed(0)} ms`);
    const ratio = ours.seconds / peer.seconds;
    return [
      {
        name: '--help, against node -e 0',
        gateplan,
        peer: node,
        result: `${ratio.toFixed(1)}x the time`,
        goal: '3x',
        isMet: ratio <= 3,
      },
    ];
  });
}

async function raceMove(): Promise<Row[]> {
  await prepareMachine();
  const file = join(tmpdir(), `gateplan-bench-${process.pid}.json`);
  if ((await runNodeIsolated(['--import=tsx', 'test/bench/move.ts', file])) !== 0) throw new Error('The move failed');
  const { peer, stopped, script, whole } = JSON.parse(readFileSync(file, 'utf8'));
  rmSync(file);
  return [
    {
      name: 'Stop for a copy of 2 GB',
      gateplan: `${stopped.toFixed(2)} s, ${script.toFixed(2)} s of it on the data; ${whole.toFixed(2)} s with the copier’s pod`,
      peer: `${peer.toFixed(2)} s`,
      result: `${(stopped / peer).toFixed(1)}x the time`,
      goal: '1.5x',
      isMet: stopped <= 1.5 * peer,
    },
  ];
}

export const CASES: Record<string, () => Promise<Row[]>> = {
  plan: () =>
    racePlans(5000, [
      [0, 9],
      [30, 9],
    ]),
  small: () => racePlans(500, [[0, 1.5]]),
  helm: raceReleases,
  apply: raceFirstApply,
  chain: raceChain,
  waiting: countWhileWaiting,
  scale: compareScales,
  growth: compareGrowth,
  downtime: raceDowntime,
  size: measureSizes,
  help: raceHelp,
  move: raceMove,
};
