import type { Api } from '../api.js';
import { eventually } from '../eventually.js';
import { crd } from '../manifests.js';
import { knob, now, numberKnob, persist } from './cluster-notes.js';
import { Lives } from './lives.js';
import { copyFolder, PROVISIONER, SNAPSHOT, type StorageNode } from './storage.js';

const GROUP = 'snapshot.storage.k8s.io';

/** A stand-in for the snapshot controller. Its knobs are read from the snapshot, or else from the claim. */
export async function simulateSnapshots(api: Api, node: Omit<StorageNode, 'pods'> = {}): Promise<void> {
  const annotations = { 'api-approved.kubernetes.io': 'unapproved, a stand-in for tests' };
  await api.apply(crd(GROUP, 'VolumeSnapshot', {}, { metadata: { annotations } }));
  await api.apply(crd(GROUP, 'VolumeSnapshotClass', {}, { metadata: { annotations }, spec: { scope: 'Cluster' } }));
  await eventually(() => api.list(SNAPSHOT));
  const isDefault = { 'snapshot.storage.kubernetes.io/is-default-class': 'true' };
  const snapshotClass = {
    kind: 'VolumeSnapshotClass',
    metadata: { name: 'lab', annotations: isDefault },
    driver: PROVISIONER,
  };
  await eventually(() => api.apply({ apiVersion: `${GROUP}/v1`, ...snapshotClass }));

  const lives = new Lives();
  await api.watch(SNAPSHOT, undefined, (type, snapshot) => {
    const { name, namespace, uid } = snapshot.metadata;
    if (type === 'DELETED') return lives.end(uid);
    const report = (status: object): Promise<unknown> =>
      persist(() => api.patchStatus(SNAPSHOT, name, status, namespace, uid));
    lives.enter(uid, 'taking', async (pause) => {
      const source = snapshot.spec?.source?.persistentVolumeClaimName;
      const claim = source && (await persist(() => api.get('PersistentVolumeClaim', source, namespace)));
      const knobs = { metadata: { annotations: { ...claim?.metadata.annotations, ...snapshot.metadata.annotations } } };
      await report({ readyToUse: false });
      await pause(numberKnob(knobs, 'snapshot-ms', 100));
      const message =
        claim?.status.phase === 'Bound' ? knob(knobs, 'snapshot-error') : `the claim ${source} is not bound`;
      if (message) return void (await report({ error: { message, time: now() } }));
      await copyFolder(node, claim.spec.volumeName, `snapshot-${uid}`);
      const cut = { creationTime: now(), restoreSize: claim.status.capacity.storage };
      if (knob(knobs, 'upload-ms')) await report(cut).then(() => pause(numberKnob(knobs, 'upload-ms', 0)));
      await report({ ...cut, readyToUse: true });
    });
  });
}
