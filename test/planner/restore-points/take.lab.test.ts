import { annotateClaim, deploy, upgradeJob } from '../../helpers/databases.js';
import { applyCleanly } from '../../helpers/expectations.js';
import { expectVolumes, store, volumesOf, wipedVolumes } from '../../helpers/moves.js';
import { applyUntil, exited, refused } from '../../helpers/recovery.js';
import {
  BOTH_KINDS,
  CONSENT,
  install,
  listed,
  login,
  SNAPSHOTS,
  server,
  snapshot,
  take,
} from '../../helpers/restore-points.js';
import { deployment, pod } from '../../lab/manifests.js';
import { type Scenario, test } from '../../lab/scenario.js';
import { PROVISIONER } from '../../lab/simulation/storage.js';
import { storedState } from '../../lab/sweep-state.js';

const PASSWORD = 'first-pa55word';
const uidOfPod = async (s: Scenario) => (await s.get('Pod', 'db-0'))?.metadata.uid;
const command = (s: Scenario, ...args: string[]) => ['snapshot', ...args, ...s.target, '--yes'];
const withWal = () => store('db', { replicas: 1, storage: { data: '1Gi', wal: '1Gi' }, container: {} });

test.concurrent.for(BOTH_KINDS)(
  'a point of %s is taken, listed and discarded',
  async ([kind, storageClass], { s, expect }) => {
    await install(s, server('db', { storageClass, replicas: 2 }), login(PASSWORD));
    const [uid, commit] = [await uidOfPod(s), await s.git(['rev-parse', '--short=7', 'HEAD'])];
    const output = await take(s, 'good');
    expect([output.includes('DOWNTIME'), (await uidOfPod(s)) !== uid]).toEqual([kind === 'copies', kind === 'copies']);
    expect(output).not.toContain(PASSWORD);
    expect(exited(0, await snapshot(s, 'list'))).toMatch(
      new RegExp(`good +${kind} +\\S+/StatefulSet/db +\\d+s +2x10Gi +postgres:16 +${commit.trim()}\\n`),
    );
    exited(0, await s.plan('--refresh', '--detailed-exitcode'));
    expect(await refused(s, 3, command(s, 'take', 'StatefulSet/db', '--as', 'good'))).toContain('snapshot-exists');

    exited(0, await snapshot(s, 'discard', 'good'));
    expect([await listed(s), await s.api.list(SNAPSHOTS), (await s.api.list('Secret')).length]).toEqual([[], [], 1]);
    await expectVolumes(s, 'Bound Delete data-db-0', 'Bound Delete data-db-1');
    expect(exited(0, await s.run(['history', ...s.target]))).toMatch(/\(discard good\)[\s\S]*\(take good\)/);
  },
);

test.concurrent('what cannot be taken is refused with no write', async ({ s, expect }) => {
  await install(s, server('db', { storageClass: 'plain' }), login(PASSWORD), deployment('web'));
  await s.api.create(pod('reader', { claims: ['data-db-0'] }));
  for (const [code, workload, name, cause] of [
    [1, 'StatefulSet/db', 'Not A Name', 'cannot name a restore point'],
    [1, 'StatefulSet/none', 'x', 'Write one of'],
    [1, 'db', 'x', 'Write one of'],
    [3, 'Deployment/web', 'x', 'has no PVC'],
    [3, 'StatefulSet/db', 'x', 'also mounts its PVC'],
  ])
    expect(await refused(s, code, command(s, 'take', workload, '--as', name))).toContain(cause);
  expect(await refused(s, 1, command(s, 'discard', (await volumesOf(s))['data-db-0']))).toContain('no kept volume');
});

test.concurrent('snapshots that become ready only after the stop are no restore point', async ({ s, expect }) => {
  await install(s, withWal());
  await annotateClaim(s, 'wal-db-0', { 'lab/snapshot-error': 'no room' });
  const run = s.begin([...command(s, 'take', 'StatefulSet/db', '--as', 'torn'), '--format', 'json']);
  await run.waitFor(/no room/);
  run.stop();
  await run.finished;
  await applyCleanly(s);
  await s.api.patchStatus(SNAPSHOTS, 'wal-db-0-torn', { readyToUse: true });
  await s.eventually(async () => (await s.api.list(SNAPSHOTS)).every(({ status }) => status?.readyToUse));
  expect(await listed(s)).toEqual(['unfinished torn']);
  expect(exited(3, await snapshot(s, 'restore', 'torn', ...CONSENT))).toContain('no-snapshot');

  // The control: only the mark shows it.
  await s.kubectl(['annotate', 'volumesnapshots', '--all', 'snapshots.gateplan/unfinished-']);
  expect(await listed(s)).toEqual(['restore-point torn']);
  await s.kubectl(['delete', 'volumesnapshot', 'wal-db-0-torn']);
  await annotateClaim(s, 'wal-db-0', { 'lab/snapshot-error': null });
  await take(s, 'torn');
  expect(await listed(s)).toEqual(['restore-point torn']);
});

test.concurrent("a copy that is given the data's own folder is spared, and the server never stops", async ({
  s,
  expect,
}) => {
  const storageClass = s.unique('one-folder');
  const body = { provisioner: `plain.${PROVISIONER}`, parameters: { folder: 'all' } };
  await s.api.create({
    apiVersion: 'storage.k8s.io/v1',
    kind: 'StorageClass',
    metadata: { name: storageClass },
    ...body,
  });
  await install(s, server('db', { storageClass }), login(PASSWORD));
  const uid = await uidOfPod(s);
  expect(exited(5, await snapshot(s, 'take', 'StatefulSet/db', '--as', 'good'))).toContain('gave it the folder');
  const [{ kept }] = JSON.parse((await snapshot(s, 'list', '--format', 'json')).stdout);
  for (const { name } of kept) exited(0, await snapshot(s, 'discard', name));
  await expectVolumes(s, 'Bound Delete data-db-0');
  expect([await wipedVolumes(s), await uidOfPod(s)]).toEqual([[], uid]);
});

test.concurrent('after a failed upgrade, a take starts nothing, and a discard needs consent', async ({ s, expect }) => {
  await install(s, server('db', { storageClass: 'plain' }), login(PASSWORD));
  await take(s, 'good');
  await deploy(
    s,
    server('db', { storageClass: 'plain', image: 'postgres:17' }),
    login(PASSWORD),
    upgradeJob({ lab: { 'exit-code': 1 } }),
  );
  exited(5, await s.apply());
  await take(s, 'wreck');
  expect([await uidOfPod(s), (await storedState(s)).holds]).toEqual([undefined, ['db']]);
  expect(exited(5, await s.run(['status', ...s.target]))).toContain('unfinished-apply');
  expect(await refused(s, 3, command(s, 'discard', 'good'))).toContain('may be the only way back');
  expect(exited(3, await snapshot(s, 'restore', 'wreck'))).toContain('half changed');
});

test.concurrent('a kept volume has its record, and goes with its disk', async ({ s, expect }) => {
  await install(s, server(), login(PASSWORD));
  await take(s, 'good');
  const old = (await volumesOf(s))['data-db-0'];
  exited(0, await snapshot(s, 'restore', 'good', ...CONSENT));
  expect(exited(0, await snapshot(s, 'list'))).toMatch(
    new RegExp(`${old} +kept volume .* 10Gi +PostgreSQL 16 +[0-9a-f]{7}`),
  );
  expect(exited(0, await s.run(['status', ...s.target]))).toContain(`gateplan snapshot discard ${old}`);
  exited(0, await snapshot(s, 'discard', old));
  await expectVolumes(s, 'Bound Delete data-db-0');
});

test.concurrent('a point whose PVC was deleted and made anew is discarded only with consent', async ({ s, expect }) => {
  await install(s, server(), login(PASSWORD));
  await take(s, 'good');
  exited(0, await s.run(['remove', ...s.target, '--yes', '--allow', 'empty', ...CONSENT]));
  await s.eventually(async () => !(await s.get('PersistentVolumeClaim', 'data-db-0')));
  await applyCleanly(s);
  expect(await refused(s, 3, command(s, 'discard', 'good'))).toContain('no PVC is known to have gone on');
  exited(0, await snapshot(s, 'discard', 'good', ...CONSENT));
});

test.concurrent('the discard of a take that was cut short takes its copy along, and hides no stopped server', async ({
  s,
  expect,
}) => {
  await install(s, server('db', { storageClass: 'plain' }), login(PASSWORD));
  await s.api.patch('Pod', 'db-0', { metadata: { finalizers: ['lab.example/hold'] } });
  await applyUntil(s, command(s, 'take', 'StatefulSet/db', '--as', 'cut'), /"step-waiting".*"stop /);
  await s.api.patch('Pod', 'db-0', { metadata: { finalizers: null } });
  expect(exited(0, await snapshot(s, 'discard', 'cut'))).toContain('[unfinished-apply]');
  await expectVolumes(s, 'Bound Delete data-db-0');
  expect(exited(1, await s.run(['apply', ...s.target, '--resume']))).toContain('has unfinished work');
  await applyCleanly(s);
});
