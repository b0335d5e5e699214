// What the tests of a changing cluster share.

import { job, statefulSet } from '../lab/manifests.js';
import type { Scenario } from '../lab/scenario.js';
import { NODES, ZONE } from '../lab/simulation/node.js';
import { database, deploy } from './databases.js';
import { applyCleanly } from './expectations.js';
import { volumesOf } from './moves.js';

export async function install(s: Scenario, ...objects: object[]) {
  await deploy(s, ...objects);
  await applyCleanly(s);
}

export const onPods = (spec: object) => ({ template: { spec } });
export const APART = {
  podAntiAffinity: {
    requiredDuringSchedulingIgnoredDuringExecution: [
      { labelSelector: { matchLabels: { app: 'db' } }, topologyKey: ZONE },
    ],
  },
};
export const replicasOf = async (s: Scenario) => (await s.get('StatefulSet', 'db')).status.readyReplicas;
export const template = (name: string, annotation: string, lab = {}, more = {}) =>
  job(name, { lab, annotations: { [`gateplan/${annotation}`]: 'StatefulSet/db', ...more } });
export const withLog = (storageClass: string, options = {}, spec = {}) =>
  statefulSet(
    'db',
    { image: 'postgres:16.1', storage: { data: { storageClass }, wal: { storageClass } }, ...options },
    { spec },
  );

export async function zonesOf(s: Scenario): Promise<Record<string, string>> {
  const zones = Object.entries(await volumesOf(s)).map(async ([claim, name]) => {
    const { spec } = await s.api.get('PersistentVolume', name);
    return [claim, spec.nodeAffinity.required.nodeSelectorTerms[0].matchExpressions[0].values[0]];
  });
  return Object.fromEntries(await Promise.all(zones));
}

/** The nodes are shared, so one is cordoned for a scenario by taking away a label that its pods ask for. */
export async function poolOf(s: Scenario) {
  const pool = s.unique('pool');
  const label = (node: string, value: string | null) =>
    s.api.patch('Node', node, { metadata: { labels: { [pool]: value } } });
  for (const node in NODES) await label(node, 'open');
  s.defer(() => Promise.all(Object.keys(NODES).map((node) => label(node, null))));
  return { spec: onPods({ nodeSelector: { [pool]: 'open' } }), label };
}

export const quorum = (image: string, options = {}, replicas = 3) =>
  database(
    { image, replicas, lab: { quorum: 2 }, container: { readinessProbe: { tcpSocket: { port: 1 } } }, ...options },
    { podManagementPolicy: 'OrderedReady' },
  );

export const REBUILD = { 'gateplan/move-data': 'rebuild' };

export async function quotaOf(s: Scenario, hard: Record<string, string>) {
  await s.api.create({ apiVersion: 'v1', kind: 'ResourceQuota', metadata: { name: 'room' }, spec: { hard } });
  await s.eventually(async () => (await s.get('ResourceQuota', 'room')).status?.used);
}

export const PER_REPLICA = { claims: ['data'], annotations: { 'gateplan/per-replica': 'true' } };

export const CHECK = template('check', 'member-check');
export const PRIMARY = { 'gateplan/primary': 'role=primary' };
export const promote = async (s: Scenario, primary: string) => {
  for (const { metadata } of await s.api.list('Pod'))
    if (metadata.name.startsWith('db-'))
      await s.api.patch('Pod', metadata.name, {
        metadata: { labels: { role: metadata.name === primary ? 'primary' : null } },
      });
};
/** The members in the order in which they gave up a PVC, and the runs of a Job between. */
export const eventsOfRebuild = async (s: Scenario) =>
  (await s.writes()).flatMap(({ verb, resource, name }) => {
    if (verb === 'delete' && resource === 'persistentvolumeclaims') return name;
    return verb === 'patch' && name === 'check-run' ? 'check' : [];
  });
