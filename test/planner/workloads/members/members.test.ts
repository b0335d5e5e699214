import { expect, test } from 'vitest';
import { brokenInvariants } from '../../../../src/plan/invariants.js';
import { readAnnotations } from '../../../../src/planner/desired/annotations.js';
import { CHECK, LEAVE, replicated, SWITCHOVER, template } from '../../../helpers/members.js';
import { boundClaim, findingsIn, planFrom, stepsIn } from '../../../helpers/planning.js';
import { deployment, merge } from '../../../lab/manifests.js';

test.each([
  ['an eviction that no rule has chosen', 'evict-1', (step) => delete step.turn, 'no rule has chosen'],
  ['one that is not waited for', 'evict-1', (step) => delete step.gate, 'until it is back'],
  ['two at once', 'evict-2', (step) => step.needs.splice(0), 'while another may be down'],
])('the invariants reject %s', async (_name, id, damage, complaint) => {
  const plan = structuredClone(await planFrom({ applied: [replicated()], git: [replicated({ version: 2 }), CHECK] }));
  damage(plan.steps.find((step) => step.id.startsWith(id)));
  expect(brokenInvariants(plan).map(({ message }) => message)).toContainEqual(expect.stringContaining(complaint));
});

test.each([
  [replicated(), { 'gateplan/roll': 'true' }, 'means nothing here'],
  [replicated(), { 'gateplan/primary': 'role' }, 'is not one label'],
  [deployment('web'), { 'gateplan/primary': 'role=primary' }, 'belongs on a StatefulSet'],
  [CHECK, { 'gateplan/member-check': 'Deployment/web' }, 'does not name one StatefulSet'],
  [CHECK, { 'gateplan/switchover': 'StatefulSet/db' }, 'cannot be on one Job'],
  [template('rotate', 'on-change', 'elsewhere/Secret/db'), {}, 'cannot mount'],
])('a bad annotation is an error: %#', (object, annotations, complaint) => {
  const complaints: string[] = [];
  readAnnotations(merge(object, { metadata: { annotations } }), (message) => void complaints.push(message));
  expect(complaints).toEqual([expect.stringContaining(complaint)]);
});

test.each([
  ['names nothing in git', [CHECK], 'check'],
  ['moves a primary that nothing shows', [replicated({ annotations: {} }), SWITCHOVER], 'switch'],
])('a template that %s blocks', async (_name, git, job) => {
  expect(findingsIn(await planFrom({ git }))).toEqual([`blocker invalid-annotation ${job}`]);
});

test('a template runs for nothing on a first install', async () => {
  expect(stepsIn(await planFrom({ git: [replicated(), CHECK, LEAVE] }))).toEqual(['create db']);
});

test('members that leave from the bottom cannot be decommissioned', async () => {
  const git = [replicated({ replicas: 2 }, { ordinals: { start: 1 } }), LEAVE];
  expect(findingsIn(await planFrom({ applied: [replicated()], git }))).toContain('blocker cannot-decommission db');
});

test('members that a rename drops cannot be decommissioned, and the plan names them', async () => {
  const renamed = (replicas: number) =>
    merge(replicated({ replicas, annotations: { 'gateplan/moved-from': 'StatefulSet/db' } }), {
      metadata: { name: 'pg' },
    });
  const leave = template('leave', 'before-scale-down', 'StatefulSet/pg');
  const others = [0, 1, 2].flatMap((ordinal) => [
    boundClaim(`data-db-${ordinal}`, '10Gi', { spec: { volumeName: `disk-${ordinal}` } }),
    { apiVersion: 'v1', kind: 'PersistentVolume', metadata: { name: `disk-${ordinal}` } },
  ]);
  const planOf = (...git) => planFrom({ applied: [replicated()], git, others });
  expect(findingsIn(await planOf(renamed(2), leave))).toContain('blocker cannot-decommission pg');
  expect(findingsIn(await planOf(renamed(3), leave))).toEqual([]);
  expect((await planOf(renamed(2))).consequences).toContainEqual(expect.objectContaining({ message: 'loses pg-2' }));
});

test("the commit that brings the primary's label rolls without waiting for it", async () => {
  const rollOf = async (before) => {
    const { steps } = await planFrom({ applied: [before], git: [replicated({ version: 2 }), CHECK] });
    return steps.find(({ id }) => id.startsWith('evict')).turn.check.roll.primary;
  };
  expect(await rollOf(replicated())).toEqual({ key: 'role', value: 'primary' });
  expect(await rollOf(replicated({ annotations: {} }))).toBeUndefined();
});
