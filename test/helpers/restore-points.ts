// What the tests of restore points share.
import { job, secret } from '../lab/manifests.js';
import type { Scenario } from '../lab/scenario.js';
import { deploy, upgradeJob } from './databases.js';
import { applyCleanly } from './expectations.js';
import { store } from './moves.js';
import { exited } from './recovery.js';

export const SNAPSHOTS = 'VolumeSnapshot.snapshot.storage.k8s.io';
export const CONSENT = ['--allow', 'data-loss'];
/** The lab's class `plain` has no snapshots. */
export const BOTH_KINDS = [
  ['snapshots', 'immediate'],
  ['copies', 'plain'],
];

const PASSWORD = { name: 'POSTGRES_PASSWORD', valueFrom: { secretKeyRef: { name: 'login', key: 'password' } } };

export function server(name = 'db', { env = [], args = undefined, ...options } = {}) {
  const container = { env: [PASSWORD, ...env], args, volumeMounts: [{ name: 'data', mountPath: '/data' }] };
  return store(name, { replicas: 1, lab: { history: true }, container, ...options });
}

export const login = (password: string) => secret('login', { password });
export const changePassword = (options = {}) =>
  job('set-password', { annotations: { 'gateplan/on-change': 'Secret/login' }, ...options });

export async function install(s: Scenario, ...objects: object[]) {
  await s.lab.enableSnapshots();
  await deploy(s, ...objects);
  await applyCleanly(s);
}

export const snapshot = (s: Scenario, ...args: string[]) =>
  s.run(['snapshot', ...args, ...s.target, ...(args[0] === 'list' ? [] : ['--yes'])]);

export const take = async (s: Scenario, name: string, workload = 'StatefulSet/db') =>
  exited(0, await snapshot(s, 'take', workload, '--as', name));

/** Such as `restore-point first`, sorted. */
export async function listed(s: Scenario): Promise<string[]> {
  const [{ kept }] = JSON.parse((await snapshot(s, 'list', '--format', 'json')).stdout);
  return kept.map(({ is, name }) => (is === 'kept-volume' ? is : `${is} ${name}`)).sort();
}

/** The image and the password that a member runs with, and the volume that its data was first written on. */
export async function runningOn(s: Scenario, pod = 'db-0') {
  const mountings = await s.lab.volumeHistory([s.namespace]);
  const { image, variables, volume } = mountings.findLast((one) => one.pod.name === pod && !one.until);
  const sourceOf = (name: string): string => {
    const copy = mountings.findLast((one) => one.volume === name && one.mountPath === '/to' && one.exitCode === 0);
    const from = mountings.find((one) => one.pod.uid === copy?.pod.uid && one.mountPath === '/from');
    return from?.claim;
  };
  const { annotations } = (await s.get('PersistentVolume', volume)).metadata;
  return { image, password: variables.POSTGRES_PASSWORD, from: annotations['lab/from-snapshot'] ?? sourceOf(volume) };
}

export const [FIRST, SECOND] = ['first-pa55word', 'second-pa55word'];
export const PGDATA = (major: number) => [{ name: 'PGDATA', value: `/data/${major}` }];
export const upgrade = (name: string, code: number) =>
  upgradeJob({
    claims: [`data-${name}-0`],
    annotations: { 'gateplan/while-stopped': `StatefulSet/${name}` },
    lab: { 'exit-code': code },
  });
export const migration = (name: string) => job('migrate', { annotations: { 'gateplan/after': `StatefulSet/${name}` } });
export const restore = async (s: Scenario, name: string) => exited(0, await snapshot(s, 'restore', name, ...CONSENT));
export const status = (s: Scenario) => s.run(['status', ...s.target]);
