// Kubernetes looks at an unbound claim again only every 15 seconds, and a database would be stopped for all of that.
// This cluster never looks again, so a move that counts on it does not finish.
import { expect } from 'vitest';
import { deploy } from '../../helpers/databases.js';
import { movedFrom, store, volumesOf } from '../../helpers/moves.js';
import { exited } from '../../helpers/recovery.js';
import { testOnPrivateLab } from '../../lab/scenario.js';

const test = testOnPrivateLab({ controllerFlags: { 'pvclaimbinder-sync-period': '24h' } });

const VOLUMES = ['volume-0', 'volume-1', 'volume-2', 'volume-3'];

test('a claim gets its volume without waiting for the next round of the controller', async ({ s }) => {
  // Made by hand, since provisioning counts on that round too.
  for (const [ordinal, name] of VOLUMES.entries()) {
    const spec = {
      capacity: { storage: '10Gi' },
      accessModes: ['ReadWriteOnce'],
      storageClassName: 'fixed',
      claimRef: { namespace: s.namespace, name: `data-db0-${ordinal}` },
      hostPath: { path: `/${name}` },
    };
    await s.api.create({ apiVersion: 'v1', kind: 'PersistentVolume', metadata: { name }, spec });
    await s.eventually(async () => (await s.get('PersistentVolume', name)).status.phase === 'Available');
  }
  for (const round of [0, 1, 2, 3]) {
    const annotations = round > 0 ? movedFrom(`StatefulSet/db${round - 1}`) : {};
    await deploy(s, store(`db${round}`, { replicas: VOLUMES.length, storageClass: 'fixed', annotations }));
    exited(0, await s.apply('--timeout', '60s'));
  }
  expect(Object.values(await volumesOf(s))).toEqual(VOLUMES);
});
