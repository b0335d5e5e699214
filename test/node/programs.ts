import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { condaPrefix, onPath } from '../lab/conda.js';

export const CNI_PLUGINS = '/usr/lib/cni';

const DEBIAN_PACKAGES = {
  containerd: 'containerd',
  runc: 'runc',
  busybox: 'busybox-static',
  ip: 'iproute2',
  unshare: 'util-linux',
};

export function missingDebianPackages(): string[] {
  const missing = Object.entries(DEBIAN_PACKAGES).flatMap(([program, name]) => (onPath(program)[0] ? [] : [name]));
  return existsSync(join(CNI_PLUGINS, 'bridge')) ? missing : [...missing, 'containernetworking-plugins'];
}

export async function kubeletProgram(): Promise<string> {
  const minor = process.env.GATEPLAN_LAB_KUBERNETES || '1.34';
  return join(await condaPrefix(`kubelet-${minor}`, [`kubernetes-node=${minor}`]), 'bin/kubelet');
}

export function postgresPrefix(major: 16 | 17): Promise<string> {
  return condaPrefix(`postgresql-${major}`, [`postgresql=${major}`]);
}
