// The database that the stateful tests grow and upgrade.
import { scryptSync } from 'node:crypto';
import { job, type PodOptions, statefulSet } from '../lab/manifests.js';
import type { Scenario } from '../lab/scenario.js';

export function database(
  { size = '10Gi', version = 16, replicas = 3, storageClass = 'immediate', ...pod } = {},
  spec = {},
) {
  const options = {
    image: `postgres:${version}`,
    replicas,
    storage: { data: { size, storageClass } },
    ...(pod as PodOptions),
  };
  return statefulSet('db', options, { spec: { podManagementPolicy: 'Parallel', ...spec } });
}

export function upgradeJob({ annotations = {}, ...options }: PodOptions = {}, overrides = {}) {
  const stopped = { 'gateplan/while-stopped': 'StatefulSet/db', ...annotations };
  return job('upgrade', { claims: ['data-db-0'], ...options, annotations: stopped }, overrides);
}

export const retention = (whenDeleted: string, whenScaled: string) => ({
  persistentVolumeClaimRetentionPolicy: { whenDeleted, whenScaled },
});

export const deploy = (s: Scenario, ...objects: object[]) => s.commit({ 'deploy/db.yaml': objects });

export async function uidsOf(s: Scenario, kind: string) {
  return Object.fromEntries((await s.api.list(kind)).map(({ metadata }) => [metadata.name, metadata.uid]));
}

export async function capacitiesOf(s: Scenario) {
  const claims = await s.api.list('PersistentVolumeClaim');
  return Object.fromEntries(claims.map(({ metadata, status }) => [metadata.name, status.capacity?.storage]));
}

export function annotateClaim(s: Scenario, name: string, annotations: Record<string, string | null>) {
  return s.api.patch('PersistentVolumeClaim', name, { metadata: { annotations } });
}

/** For each PVC: which of these passwords it records, worked out without gateplan's code. */
export async function recordedPasswords(s: Scenario, ...candidates: string[]) {
  return (await s.api.list('PersistentVolumeClaim')).map(({ metadata }) => {
    const [, salt, hash] = metadata.annotations?.['passwords.gateplan/POSTGRES_PASSWORD']?.split(/ (?:scrypt:)?/) ?? [];
    return hash && candidates.find((one) => scryptSync(one, salt, 16).toString('hex') === hash);
  });
}
