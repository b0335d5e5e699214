// The real CSI hostpath driver with its sidecars and the snapshot controller, under a real PostgreSQL and a real MySQL.

import { capacitiesOf, uidsOf } from '../../helpers/databases.js';
import { COPY, expectVolumes } from '../../helpers/moves.js';
import type { Lab } from '../../lab/lab.js';
import { startPrivateLab, testOn } from '../../lab/scenario.js';
import { asFlags, inScratch, launch, NODE_ADDRESS, NODE_NAME } from '../../node/daemons.js';
import { Database, renameIntoAnotherNamespace, restoreAfterFailedUpgrade } from '../../node/database.js';
import { exampleImages } from '../../node/example-images.js';
import { copierImage } from '../../node/images.js';
import { goBackOnMysql, mysqlImages } from '../../node/mysql.js';
import { startRealNode } from '../../node/real-node.js';
import { crdsOf, partOf } from './suite.js';

const FOLDER = 'csi-hostpath-1.18.0';
const DRIVER = 'hostpath.csi.k8s.io';

const test = testOn(async () => {
  const lab = await startPrivateLab({ simulate: false, nodeAddress: NODE_ADDRESS, services: true });
  await startRealNode(lab, [...exampleImages(), ...(await mysqlImages()), copierImage()]);
  await startDriver(lab);
  return lab;
});

/** Its programs run beside the kubelet, whose mounts they share. */
async function startDriver({ api, kubeconfig }: Lab): Promise<void> {
  const apiVersion = 'storage.k8s.io/v1';
  for (const crd of crdsOf(FOLDER)) await api.apply(crd);
  await api.create({
    apiVersion,
    kind: 'CSIDriver',
    metadata: { name: DRIVER },
    spec: { attachRequired: false, fsGroupPolicy: 'File' },
  });
  for (const [name, volumeBindingMode] of [
    ['late', 'WaitForFirstConsumer'],
    ['early', 'Immediate'],
  ])
    await api.create({
      apiVersion,
      kind: 'StorageClass',
      metadata: { name },
      provisioner: DRIVER,
      volumeBindingMode,
      allowVolumeExpansion: true,
    });

  const socket = inScratch('csi.sock');
  const start = (name: string, flags: object, isUp: () => Promise<unknown> = async () => true) =>
    launch(name, [partOf(FOLDER, name), ...asFlags(flags)], isUp);
  await start('hostpathplugin', {
    drivername: DRIVER,
    endpoint: `unix://${socket}`,
    nodeid: NODE_NAME,
    statedir: inScratch('csi'),
  });
  const registration = {
    'kubelet-registration-path': socket,
    'plugin-registration-path': inScratch('kubelet/plugins_registry'),
  };
  await start(
    'csi-node-driver-registrar',
    { 'csi-address': socket, ...registration },
    async () => (await api.get('CSINode', NODE_NAME))?.spec.drivers,
  );
  for (const sidecar of ['csi-provisioner', 'csi-resizer', 'csi-snapshotter'])
    await start(sidecar, { 'csi-address': socket, kubeconfig });
  await start('snapshot-controller', { kubeconfig });
  await api.create({
    apiVersion: 'snapshot.storage.k8s.io/v1',
    kind: 'VolumeSnapshotClass',
    metadata: { name: 'hostpath', annotations: { 'snapshot.storage.kubernetes.io/is-default-class': 'true' } },
    driver: DRIVER,
    deletionPolicy: 'Delete',
  });
}

test.concurrent('growth, with no restart', async ({ s, expect }) => {
  const db = new Database(s);
  const sized = (size: string) => ({ storage: { data: { size, storageClass: 'late' } } });
  await db.install(sized('1Gi'));
  const pods = await uidsOf(s, 'Pod');
  await db.change(0, sized('2Gi'));
  await db.expectEveryRow('growth');
  expect([await capacitiesOf(s), await uidsOf(s, 'Pod')]).toEqual([{ 'data-db-0': '2Gi' }, pods]);
});

test.concurrent('a rename into another namespace', ({ s }) => renameIntoAnotherNamespace(s, 'late'));

test.concurrent('a snapshot, a failed upgrade, and the restore', async ({ s }) => {
  await restoreAfterFailedUpgrade(s, 'late');
  await expectVolumes(s, 'Bound Delete data-db-0', 'Released Retain data-db-0 kept');
});

test.concurrent('a copy to another class, and growth of the copy', async ({ s, expect }) => {
  const db = new Database(s);
  await db.install({ storage: { data: { size: '2Gi', storageClass: 'early' } } });
  for (const size of ['1Gi', '3Gi'])
    await db.change(0, { storage: { data: { size, storageClass: 'late' } }, annotations: COPY });
  await db.expectEveryRow('a copy');
  expect(await capacitiesOf(s)).toEqual({ 'data-db-0': '3Gi' });
  await expectVolumes(s, 'Bound Delete data-db-0', 'Released Retain data-db-0 kept');
});

test('MySQL goes back to a restore point', ({ s }) => goBackOnMysql(s, 'late', 'snapshots'));
