import { existsSync, readdirSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { describe, test } from 'vitest';
import { has, isBound, statusWhen } from '../helpers/statuses.js';
import { Api } from './api.js';
import { eventually } from './eventually.js';
import * as m from './manifests.js';
import { startProcess } from './process.js';
import { createScenario, startPrivateLab } from './scenario.js';

const CLAIM = 'PersistentVolumeClaim';

describe('a private lab', () => {
  async function processesIn(group) {
    // A minimal system has no ps. A process may end while the others are read.
    const pids = readdirSync('/proc').filter((name) => /^\d+$/.test(name));
    const stats = await Promise.all(pids.map((pid) => readFile(`/proc/${pid}/stat`, 'utf8').catch(() => '')));
    return stats.filter((stat) => new RegExp(`\\) [^Z] \\d+ ${group} `).test(stat)).length;
  }

  test('has separate members and snapshots, survives a restart, and stops without trace', async ({ expect }) => {
    const lab = await startPrivateLab({ members: 1 });
    try {
      const s = await createScenario(lab);
      const member = lab.member('member1');
      await member.api.in(s.namespace).create(m.configMap('far'));
      expect(await s.get('ConfigMap', 'far')).toBeUndefined();
      const asTool = new Api({ ...member.endpoint, token: s.user.token }, s.namespace);
      await asTool.delete('ConfigMap', 'far');
      expect(await s.writes()).toMatchObject([{ context: 'member1', name: 'far', code: 200 }]);

      await lab.enableSnapshots();
      await s.api.create(m.claim('data', { storageClass: 'immediate' }));
      await statusWhen(s, CLAIM, 'data', isBound);
      await lab.restartApiServer();
      await s.api.create(m.pod('survivor', {}, { spec: { nodeName: 'node-1' } }));
      await statusWhen(s, 'Pod', 'survivor', has('Ready'));

      const snapshot = (metadata) => ({
        apiVersion: 'snapshot.storage.k8s.io/v1',
        kind: 'VolumeSnapshot',
        metadata,
        spec: { source: { persistentVolumeClaimName: 'data' } },
      });
      await s.api.create(snapshot({ name: 'good' }));
      await s.api.create(snapshot({ name: 'bad', annotations: { 'lab/snapshot-error': 'no room' } }));
      await statusWhen(s, 'VolumeSnapshot', 'good', (status) => status.readyToUse);
      const failed = await statusWhen(s, 'VolumeSnapshot', 'bad', (status) => status.error);
      expect(failed).toMatchObject({ readyToUse: false, error: { message: 'no room' } });
    } finally {
      await lab.stop();
    }
    expect(existsSync(lab.dir)).toBe(false);
    await eventually(async () => (await processesIn(lab.pid)) === 0);
  });

  test('leaves nothing when its owner is killed', async ({ expect, onTestFinished }) => {
    const script = `import { startLab } from '${new URL('../lab/start.ts', import.meta.url)}';
      const lab = await startLab({ simulate: false });
      console.log(['started', lab.pid, lab.dir].join(' '));`;
    const owner = startProcess(process.execPath, ['--import', 'tsx', '--input-type=module', '-e', script]);
    onTestFinished(() => void owner.child.kill('SIGKILL'));
    const [, pid, dir] = await owner.waitFor(/started (\d+) (.*)\n/);
    expect(await processesIn(Number(pid))).toBeGreaterThanOrEqual(5);
    expect(existsSync(dir)).toBe(true);
    owner.child.kill('SIGKILL');
    await eventually(async () => (await processesIn(Number(pid))) === 0 && !existsSync(dir));
  });
});
