import { describe, expect, test } from 'vitest';
import { brokenInvariants, unallowedRisks } from '../../src/plan/invariants.js';
import { database } from '../helpers/databases.js';
import { sampleTarget } from '../helpers/plan-sample.js';
import { keyFor, planFrom, stepsIn } from '../helpers/planning.js';
import { job } from '../lab/manifests.js';

function complaintsAfter(damage: (steps: any, target: any) => unknown) {
  const target = sampleTarget();
  damage(Object.fromEntries(target.steps.map((step) => [step.id, step])), target);
  return brokenInvariants(target).map((problem) => problem.message);
}
const set = Object.assign;
const needs = (step: string) => ({ needs: [{ step, until: 'open', reason: '' }] });

test('a sound plan passes', () => {
  expect(complaintsAfter(() => {})).toEqual([]);
  expect(unallowedRisks(sampleTarget())).toEqual([]);
});

test.each<[string, (steps: any, target: any) => unknown, string]>([
  ['a repeated id', (s) => set(s.prune, { id: 'grow' }), 'id of an earlier step'],
  ['a missing need', (s) => set(s.prune, needs('nothing')), 'not in the plan'],
  ['a cycle', (s) => set(s.grow, needs('prune')), 'does not come before'],
  ['a step that needs itself', (s) => set(s.grow, needs('grow')), 'does not come before'],
  ['an unknown cluster', (s) => set(s.grow, { cluster: 'constructor' }), 'unknown cluster'],
  ['a query of an unknown cluster', (s) => set(s.job.guard.queries.self, { cluster: 'x' }), 'unknown cluster'],
  ['an action on nothing', (s) => set(s.prune, { object: undefined }), 'no object'],
  [
    'a Job that waits only for the stop to be asked',
    (s) => set(s.job.needs[0], { until: 'written' }),
    'without waiting',
  ],
  ['a pods-gone gate that --no-wait skips', (s) => set(s.stop.gate, { essential: false }), 'without waiting'],
  ['a pods-gone gate on another workload', (s) => set(s.stop.gate.queries.self, { names: ['x'] }), 'without waiting'],
  ['a Job with no guard', (s) => set(s.job, { guard: undefined }), 'no guard'],
  ['a restart beside the Job', (s) => set(s.start, needs('stop')), 'restarts the workload'],
  ['a restart between the gate and the Job', (s) => set(s.stop.action.patch.spec, { replicas: 1 }), 'restarts the'],
  ['an apply that resets the count', (s) => set(s.template.action, { keepLive: [] }), 'live replica count'],
  ['growth that nothing awaits', (s) => set(s.grown, { gate: undefined }), 'grows a PVC'],
  ['growth awaited at the old size', (s) => set(s.grown.gate.check.claims[0], { size: '10Gi' }), 'grows a PVC'],
  ['growth awaited on another PVC', (s) => set(s.grown.gate.check.claims[0], { name: 'x' }), 'grows a PVC'],
  ['growth awaited beside the patch', (s) => set(s.grown, { needs: [] }), 'grows a PVC'],
  ['growth that --no-wait skips', (s) => set(s.grown.gate, { essential: false }), 'grows a PVC'],
  ['an orphaning with no hold', (s) => set(s.orphan, { before: [] }), 'without recording a hold'],
  ['an orphaning with no create after it', (s) => set(s.recreate, { needs: [] }), 'creates their owner'],
  ['a hold with no release', (s) => set(s.start, { after: [] }), 'no later step releases'],
  ['a delete with no gate', (s) => set(s.prune, { gate: undefined }), 'does not wait until it is gone'],
  ['a silent change that deletes a PVC', (_, t) => set(t, { findings: [], steps: [] }), 'data-loss finding'],
  ['a silent step that deletes a PVC', (_, t) => set(t, { findings: [], changes: [] }), 'data-loss finding'],
  [
    "a PVC in an application, under another object's finding",
    (_, t) => {
      const application = { apiVersion: 'helm.toolkit.fluxcd.io/v2', kind: 'HelmRelease', name: 'db' };
      for (const change of t.changes) set(change, { application });
      for (const finding of t.findings) set(finding, { object: { ...finding.object, name: 'other' } });
      t.steps = [];
    },
    'data-loss finding',
  ],
  ['a risk that allows itself', (_, t) => set(t, { allow: ['replace'] }), 'nothing allows it'],
])('rejects %s', (_name, damage, complaint) => {
  expect(complaintsAfter(damage)).toContainEqual(expect.stringContaining(complaint));
});

test('finds a guard inside "all", under another query name', () => {
  const rename = ({ job: { guard } }: any) =>
    set(guard, {
      queries: { db: guard.queries.self },
      check: { type: 'all', checks: [{ ...guard.check, query: 'db' }] },
    });
  expect(complaintsAfter(rename)).toEqual([]);
});

test.each([
  ['data-loss', 0],
  ['data-loss:PersistentVolumeClaim/scratch', 0],
  ['data-loss:shop/PERSISTENTVOLUMECLAIM/scratch', 0],
  ['data-loss:other/PersistentVolumeClaim/scratch', 1],
  ['data-loss:PersistentVolumeClaim/Scratch', 1],
  ['replace:PersistentVolumeClaim/scratch', 1],
])('allowing %s leaves %i risks', (entry, left) => {
  expect(unallowedRisks(sampleTarget({ allow: [entry] }))).toHaveLength(left);
});

test('checks a chain of 50,000 steps', () => {
  const target = sampleTarget();
  const chain = Array.from({ length: 50_000 }, (_, n) => ({
    id: `s${n}`,
    title: '',
    cluster: 'main',
    ...needs(n ? `s${n - 1}` : 'stop'),
  }));
  set(target.steps[5] as object, needs('s49999'));
  expect(
    brokenInvariants({ ...target, steps: target.steps.slice(0, 5).concat(chain as any, target.steps.slice(5)) }),
  ).toEqual([]);
});

describe('from version 2', () => {
  const stopped = { 'gateplan/while-stopped': 'StatefulSet/db' };
  const jobs = [
    job('first', { claims: ['data-db-0'], annotations: stopped }),
    job('second', { claims: ['data-db-0'], annotations: { ...stopped, 'gateplan/after': 'Job/first' } }),
  ];
  const upgrade = { git: [database({ replicas: 1, version: 17 }), ...jobs], applied: [database({ replicas: 1 })] };

  async function complaintsOf(situation, damage) {
    const target = await planFrom(situation);
    expect(brokenInvariants(target)).toEqual([]);
    damage(Object.fromEntries(stepsIn(target).map((name, index) => [name, target.steps[index]])), target);
    return brokenInvariants(target).map(({ message }) => message);
  }

  test.each<[string, (steps: any) => unknown, string]>([
    ['a Job with no gate', (s) => set(s['run second'], { gate: undefined }), 'does not wait until it has succeeded'],
    ['a Job whose gate --no-wait skips', (s) => set(s['run first'].gate, { essential: false }), 'does not wait until'],
    [
      'a server that starts beside its Job',
      (s) => set(s['mark data-db-0'], { needs: [{ step: s['run second'].id, until: 'written', reason: '' }] }),
      'starts a server before the Job',
    ],
    ['two Jobs at once on a PVC', (s) => set(s['create second'], needs(s['stop db'].id)), 'on the same data as step'],
    ['a start on a template that nobody has seen', (s) => set(s['apply db'], { gate: undefined }), 'seen the template'],
    [
      'a receipt on a PVC that no Job mounts',
      (s) => set(s['mark data-db-0'].object, { name: 'data-db-1' }),
      'does not mount',
    ],
    ['a release with no success recorded', (s) => set(s['run first'], { after: [] }), 'releases a hold although'],
  ])('rejects %s', async (_name, damage, complaint) => {
    expect(await complaintsOf(upgrade, damage)).toContainEqual(expect.stringContaining(complaint));
  });

  test.each(['failed', 'started'])(
    "rejects the release of an earlier apply's hold, whose Job is %s",
    async (outcome) => {
      const held = {
        git: [database({ version: 17 })],
        applied: [database()],
        holds: { db: ['upgrade'] },
        receipts: { upgrade: { outcome, stopped: { [keyFor('StatefulSet', 'db')]: ['postgres:16'] } } },
        allow: ['data-loss'],
      };
      expect(await complaintsOf(held, (_steps, target) => set(target, { findings: [] }))).toEqual([
        expect.stringContaining('releases a hold although'),
      ]);
    },
  );
});
