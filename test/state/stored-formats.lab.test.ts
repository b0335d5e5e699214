// What a release stored must open whole in every later one. The fixtures are of an upgrade that was killed after its Job.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { connect } from '../../src/cluster/connect.js';
import { parsePlan } from '../../src/index.js';
import { brokenInvariants } from '../../src/plan/invariants.js';
import { checkPlan } from '../../src/plan/plan-file.js';
import { readJournalPlan, readState } from '../../src/state/read.js';
import { database, deploy, upgradeJob } from '../helpers/databases.js';
import { findingsOf, planOf } from '../helpers/expectations.js';
import { test } from '../lab/scenario.js';

const pathOf = (name: string) => join(import.meta.dirname, '../fixtures/v1', name);
const fixture = (name: string) => JSON.parse(readFileSync(pathOf(name), 'utf8'));
const [DB, JOB] = ['StatefulSet.apps/orchard/db', 'Job.batch/orchard/upgrade'];

test.concurrent('version 1: the plan keeps its digest, and is sound', async ({ s, expect }) => {
  const plan = await parsePlan(readFileSync(pathOf('plan.json'), 'utf8'), 'plan.json');
  expect([plan, plan.targets.flatMap(brokenInvariants)]).toEqual([fixture('plan.json'), []]);
  expect(await s.run(['show', pathOf('plan.json')])).toMatchObject({
    code: 0,
    stdout: expect.stringContaining('Run orchard/Job/upgrade'),
  });
});

test.concurrent('version 1: the inventory, journal, hold, receipt and history', async ({ s, expect }) => {
  await s.api.create(fixture('state.json'));
  const [cluster, ref] = [await connect({ kubeconfig: s.kubeconfig }), { name: 'app', namespace: s.namespace }];
  s.defer(() => cluster.close());
  const { inventory, journal, holds, receipts, history } = await readState(cluster, ref);

  expect([...inventory.keys()]).toEqual(['Secret/orchard/key', DB, JOB]);
  expect(inventory.get(DB)).toEqual({
    object: { apiVersion: 'apps/v1', kind: 'StatefulSet', namespace: 'orchard', name: 'db' },
    owed: true,
  });
  expect([journal.begun.at(-1), journal.done.at(-1)]).toEqual([
    'mark PersistentVolumeClaim/orchard/data-db-0',
    `run ${JOB}`,
  ]);
  expect(holds.get(DB)).toMatchObject({
    jobs: [JOB],
    original: { spec: { replicas: 1 } },
    object: { kind: 'StatefulSet' },
  });
  expect(receipts.get(JOB)).toMatchObject({ outcome: 'succeeded', stopped: { [DB]: ['postgres:16'] } });
  expect(history.map(({ outcome, changes }) => `${outcome} ${changes}`)).toEqual(['running 4', 'succeeded 2']);
  expect(await checkPlan(await readJournalPlan(cluster, ref), 'the journal')).toEqual(fixture('plan.json'));
});

test.concurrent('version 1: a receipt on a claim keeps its Job from running again', async ({ s, expect }) => {
  await s.api.create(fixture('claim.json'));
  await deploy(s, database({ replicas: 1, version: 17, size: '11Gi' }), upgradeJob());
  expect(findingsOf(await planOf(s))).toEqual(['risk unexamined StatefulSet/db', 'note job-already-ran Job/upgrade']);
});
