import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { condaPrefix, onPath } from '../lab/conda.js';
import { outputOf } from '../lab/process.js';

export const CNI_PLUGINS = '/usr/lib/cni';

const DEBIAN_PACKAGES = {
  containerd: 'containerd',
  runc: 'runc',
  busybox: 'busybox-static',
  ip: 'iproute2',
  iptables: 'iptables',
  curl: 'curl',
  unshare: 'util-linux',
};

export function missingDebianPackages(): string[] {
  const missing = Object.entries(DEBIAN_PACKAGES).flatMap(([program, name]) => (onPath(program)[0] ? [] : [name]));
  return existsSync(join(CNI_PLUGINS, 'bridge')) ? missing : [...missing, 'containernetworking-plugins'];
}

export async function nodeProgram(name: 'kubelet' | 'kube-proxy'): Promise<string> {
  const minor = process.env.GATEPLAN_LAB_KUBERNETES || '1.34';
  return join(await condaPrefix(`kubelet-${minor}`, [`kubernetes-node=${minor}`]), 'bin', name);
}

export async function corednsProgram(): Promise<string> {
  return join(await condaPrefix('coredns', ['coredns']), 'bin/coredns');
}

export function postgresPrefix(major: 16 | 17): Promise<string> {
  return condaPrefix(`postgresql-${major}`, [`postgresql=${major}`]);
}

export const PROMETHEUS_VERSION = '2.34.0';

export async function prometheusProgram(): Promise<string> {
  const prefix = await condaPrefix(`prometheus-${PROMETHEUS_VERSION}`, [`prometheus=${PROMETHEUS_VERSION}`]);
  return join(prefix, 'bin/prometheus');
}

/** conda-forge has no Patroni, so it is its makers' own package from PyPI. */
export async function patroniPrefix(): Promise<string> {
  const prefix = await condaPrefix('patroni-4.1.6', ['python=3.12', 'pip', 'psycopg2']);
  if (!existsSync(join(prefix, 'bin/patroni'))) await outputOf(join(prefix, 'bin/pip'), ['install', 'patroni==4.1.6']);
  return prefix;
}

/** Its one program is also each of Argo CD's servers. */
export function argoCdPrefix(): Promise<string> {
  return condaPrefix('argocd-3', ['argocd-cli=3.4', 'redis-server']);
}

export const MYSQL_VERSIONS = ['8.0.33', '8.4.2'] as const;

export function mysqlPrefix(version: string): Promise<string> {
  return condaPrefix(`mysql-${version}`, [`mysql-server=${version}`, `mysql-client=${version}`]);
}
