// The CloudNativePG Cluster that the tests upgrade, wedge and grow.
import { expect } from 'vitest';
import { merge } from '../lab/manifests.js';
import { CLUSTER, realCrds, type Switches, startCloudNativePg } from '../lab/operators/cloudnative-pg.js';
import type { Scenario } from '../lab/scenario.js';
import type { Sweep } from '../lab/sweep.js';
import { deploy } from './databases.js';
import { printed } from './expectations.js';

export const apiVersion = 'postgresql.cnpg.io/v1';
export const image = (major: number) => `postgresql:${major}.6-bookworm`;
export const MISTYPED_IMAGE = { imageName: 'postgresql:17.6-missing' };

export function postgres(major: number, spec = {}, annotations?: object) {
  const usual = {
    instances: 1,
    imageName: image(major),
    storage: { size: '10Gi' },
    inheritedMetadata: { annotations: { 'lab/stop-ms': '600' } },
  };
  return { apiVersion, kind: 'Cluster', metadata: { name: 'pg', annotations }, spec: merge(usual, spec) };
}

/** An upgrade of a Cluster that has no backup needs this. */
export const WITHOUT_BACKUP = ['--allow', 'data-loss:Cluster/pg'];

export const archivingAs = (serverName: string) => ({
  backup: { barmanObjectStore: { destinationPath: 's3://backups', serverName } },
});

export const startOperator = (s: Scenario, switches?: Switches) =>
  startCloudNativePg(s, { ...switches, crds: realCrds });

export const isUpgradeJob = (pod) => pod.metadata.labels?.['cnpg.io/jobRole'] === 'major-upgrade';
export const isOldServer = (pod) =>
  pod.metadata.labels['cnpg.io/podRole'] === 'instance' && pod.spec.containers[0].image === image(16);

const isHibernated = async (s) => (await s.get(CLUSTER, 'pg')).metadata.annotations?.['cnpg.io/hibernation'] === 'on';

/** From the Cluster that `before` starts on 16, to this spec on 17. */
export const upgradeSweep = (before: Sweep['before'], spec = {}): Sweep => ({
  kinds: [CLUSTER],
  before,
  change: (s) => deploy(s, postgres(17, spec)),
  async killed(s) {
    if (await isHibernated(s)) expect(printed(await s.plan())).toMatch(/\[held\][\s\S]*hibernated/);
  },
  async watch(s) {
    const [claim, pods] = [await s.get('PersistentVolumeClaim', 'pg-1'), await s.recordPods()];
    return async ({ recovery, blocked }) => {
      expect((await s.get('PersistentVolumeClaim', 'pg-1')).metadata.uid).toBe(claim.metadata.uid);
      const upgrades = (await pods.history()).filter(({ type, pod }) => type === 'added' && isUpgradeJob(pod));
      expect(recovery === 'revert' ? [0, 1] : [1]).toContain(upgrades.length);
      if (upgrades.length > 0) expect(await pods.overlapped(isOldServer, isUpgradeJob)).toBe(false);
      if (!blocked) expect(await isHibernated(s)).toBe(false);
    };
  },
});
