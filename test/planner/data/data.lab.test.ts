// Every command draws the same data map. data.test.ts has the kinds of edit.
import { database, deploy, retention } from '../../helpers/databases.js';
import { applyCleanly, changesOf, findingsOf, planOf } from '../../helpers/expectations.js';
import { claim, configMap, deployment, job, merge } from '../../lab/manifests.js';
import { test } from '../../lab/scenario.js';

const db = database({ replicas: 1 });

test.concurrent('a rename is refused by apply, and shown in every format and with no cluster', async ({
  s,
  expect,
}) => {
  await deploy(s, db);
  await applyCleanly(s);
  await deploy(s, merge(db, { metadata: { name: 'postgres' } }));
  expect(await s.apply()).toMatchObject({ code: 3, stdout: expect.stringContaining('[stranded-data]') });
  expect((await s.api.list('StatefulSet')).map(({ metadata }) => metadata.name)).toEqual(['db']);

  await s.plan('--allow', 'stranded-data', '--out', 'plan.json');
  for (const format of ['text', 'markdown', 'html']) {
    const { stdout } = await s.run(['show', 'plan.json', '--format', format]);
    expect(stdout, format).toMatch(/Data[\s\S]*Left behind.*data-db-0/);
  }

  const offline = JSON.parse((await s.plan('--base', 'HEAD~1', '--format', 'json')).stdout);
  expect(offline.targets[0]).toMatchObject({
    findings: expect.arrayContaining([expect.objectContaining({ code: 'stranded-data' })]),
    data: [{ fate: 'left-behind', object: { name: 'data-db-0' } }],
  });
});

test.concurrent('a member that comes after the plan is not left behind unseen', async ({ s, expect }) => {
  await deploy(s, db, configMap('stays'));
  await applyCleanly(s);
  await deploy(s, configMap('stays'));
  await s.plan('--allow', 'stranded-data', '--out', 'plan.json');
  await s.api.patch('StatefulSet', 'db', { spec: { replicas: 2 } });
  await s.eventually(() => s.get('PersistentVolumeClaim', 'data-db-1'));
  expect(await s.run(['apply', 'plan.json'])).toMatchObject({ code: 4, stderr: expect.stringContaining('data-db-1') });
  expect((await s.get('StatefulSet', 'db')).metadata.deletionTimestamp).toBeUndefined();
});

test.concurrent('--only applies one object and prunes nothing, where one file would prune the database', async ({
  s,
  expect,
}) => {
  await deploy(s, db, configMap('dials'), configMap('relic'), configMap('later'));
  await applyCleanly(s);
  await s.commit({ 'one.yaml': configMap('dials', { key: 'fixed' }) });
  const oneFile = await s.run(['plan', '-f', 'one.yaml', '--name', 'app', '-n', s.namespace, '--format', 'json']);
  expect(changesOf(JSON.parse(oneFile.stdout)), 'the control').toContain('delete StatefulSet/db');

  await deploy(s, db, configMap('dials', { key: 'fixed' }), configMap('later', { key: 'changed' }));
  expect(await s.apply('--only', 'ConfigMap/dial')).toMatchObject({ code: 1, stderr: expect.stringContaining('dial') });
  expect(await s.apply('--only', 'ConfigMap/dials')).toMatchObject({ code: 0 });
  expect(changesOf(await planOf(s)).sort()).toEqual(['delete ConfigMap/relic', 'update ConfigMap/later']);
});

test.concurrent('a claim of another class than its template is a finding of plan and status', async ({ s, expect }) => {
  await s.api.create(claim('data-db-0', { size: '10Gi', storageClass: 'fixed' }));
  await deploy(s, db);
  await applyCleanly(s, '--allow', 'unexamined');
  expect(findingsOf(await planOf(s))).toEqual(['warning claims-differ StatefulSet/db']);
  expect(await s.run(['status', ...s.target])).toMatchObject({
    code: 5,
    stdout: expect.stringContaining('[claims-differ]'),
  });
});

const doomed = database({ replicas: 1, storageClass: 'standard' }, retention('Delete', 'Retain'));
const dump = job('dump', { claims: ['data-db-0'], annotations: { 'gateplan/after': 'StatefulSet/db' } });

test.concurrent("a finished Job's pod blocks the loss of its claim, until the command that is named", async ({
  s,
  expect,
}) => {
  await deploy(s, doomed, dump);
  await applyCleanly(s);
  await deploy(s, job('dump', { claims: ['data-db-0'] }));
  const { code, stdout } = await s.apply('--allow', 'data-loss');
  expect(code).toBe(3);
  const [, pod] = stdout.match(/\[claim-mounted\][\s\S]*kubectl\s+delete\s+pod\s+(\S+)/);
  await s.api.delete('Pod', pod);
  await s.eventually(async () => (await s.api.list('Pod')).length === 1);
  await applyCleanly(s, '--allow', 'data-loss');
  expect(await s.api.list('PersistentVolumeClaim')).toEqual([]);
});

test.concurrent('a finished Job that leaves git goes before the claim that it mounted', async ({ s, expect }) => {
  await deploy(s, claim('books'), job('dump', { claims: ['books'] }));
  await applyCleanly(s);
  await deploy(s, claim('books', { storageClass: 'fixed' }));
  await applyCleanly(s, '--allow', 'data-loss', '--allow', 'replace');
  expect((await s.get('PersistentVolumeClaim', 'books')).spec.storageClassName).toBe('fixed');
});

test.concurrent("a member's claim that goes with its owner is in use, even if the set is replaced", async ({
  s,
  expect,
}) => {
  await deploy(s, db, configMap('owner'));
  await applyCleanly(s);
  const { uid } = (await s.get('ConfigMap', 'owner')).metadata;
  const ownerReferences = [{ apiVersion: 'v1', kind: 'ConfigMap', name: 'owner', uid }];
  await s.api.patch('PersistentVolumeClaim', 'data-db-0', { metadata: { ownerReferences } });
  const volumeClaimTemplates = [
    merge(db.spec.volumeClaimTemplates[0], { spec: { volumeAttributesClassName: 'fast' } }),
  ];
  await deploy(s, merge(db, { spec: { volumeClaimTemplates } }));
  expect(findingsOf(await planOf(s))).toEqual(
    expect.arrayContaining(['risk replace StatefulSet/db', 'risk in-use ConfigMap/owner']),
  );
});

test.concurrent('more replicas with a new template are a risk to the claim of the old one', async ({ s, expect }) => {
  const server = (options) => deployment('server', options, { spec: { strategy: { type: 'Recreate' } } });
  await deploy(s, claim('books'), server({ image: 'mysql:8', claims: ['books'] }));
  await applyCleanly(s);
  const [old] = await s.api.list('ReplicaSet');
  await deploy(s, claim('books'), server({ replicas: 2 }));
  expect(await s.apply('--allow', 'stranded-data')).toMatchObject({
    code: 3,
    stdout: expect.stringMatching(/\[data-loss\][\s\S]*scales\s+up\s+before\s+it\s+rolls/),
  });

  // The control: once that is allowed, a second pod of the old template is started.
  await applyCleanly(s, '--allow', 'stranded-data', '--allow', 'data-loss');
  const scaledUp = new RegExp(`Scaled up replica set ${old.metadata.name} .*to 2`);
  await s.eventually(async () => (await s.api.list('Event')).some(({ message }) => scaledUp.test(message)));
});
