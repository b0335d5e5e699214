import { spawn } from 'node:child_process';
import { mkdirSync, openSync, readFileSync, writeFileSync } from 'node:fs';
import { hostname } from 'node:os';
import { dirname, join } from 'node:path';
import { eventually } from '../lab/eventually.js';
import type { Lab } from '../lab/lab.js';
import { outputOf } from '../lab/process.js';
import { importImages, PAUSE_IMAGE } from './images.js';
import { CNI_PLUGINS, kubeletProgram } from './programs.js';

// isolate.sh sets up both.
export const NODE_NAME = 'gateplan-node';
export const NODE_ADDRESS = '10.244.0.1';

/** Joins a real kubelet on containerd to the lab. Both end with the namespaces. */
export async function startRealNode(lab: Lab): Promise<void> {
  const dir = process.env.GATEPLAN_NODE_SCRATCH;
  if (!dir || hostname() !== NODE_NAME) throw new Error('A kubelet needs namespaces of its own: npm run test:node');

  function write(name: string, content: string | object): string {
    const path = join(dir as string, name);
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, typeof content === 'string' ? content : JSON.stringify(content));
    return path;
  }
  async function launch(program: string, args: string[], isUp: () => Promise<unknown>): Promise<void> {
    const log = write(`${program.split('/').pop()}.log`, '');
    const output = openSync(log, 'a');
    spawn(program, args, { env: { PATH: process.env.PATH }, stdio: ['ignore', output, output] }).unref();
    await eventually(isUp, { timeoutMs: 120_000, intervalMs: 200 }).catch(() => {
      throw new Error(`${program} did not come up. Its log ends:\n${readFileSync(log, 'utf8').slice(-3000)}`);
    });
  }

  write('cni/10-lab.conflist', podNetwork(dir));
  await launch('containerd', ['--config', write('containerd.toml', containerdConfig(dir))], () =>
    outputOf('ctr', ['version']),
  );
  const flags = {
    config: write('kubelet.json', kubeletConfig(dir)),
    kubeconfig: lab.kubeconfig,
    'root-dir': join(dir, 'kubelet'),
    'cert-dir': join(dir, 'pki'),
    'node-ip': NODE_ADDRESS,
  };
  const args = Object.entries(flags).map(([flag, value]) => `--${flag}=${value}`);
  const takesPods = async (): Promise<boolean> => {
    const node = await lab.api.get('Node', NODE_NAME);
    return node !== undefined && !node.spec.taints;
  };
  await Promise.all([importImages(join(dir, 'images')), launch(await kubeletProgram(), args, takesPods)]);
}

function podNetwork(dir: string): object {
  const ipam = { type: 'host-local', dataDir: join(dir, 'ipam'), subnet: `${NODE_ADDRESS.replace(/\d+$/, '0')}/24` };
  return { cniVersion: '1.0.0', name: 'lab', plugins: [{ type: 'bridge', bridge: 'cni0', isGateway: true, ipam }] };
}

function containerdConfig(dir: string): string {
  return `version = 2
root = "${dir}/containerd"

[plugins."io.containerd.internal.v1.opt"]
path = "${dir}/opt"

[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "${PAUSE_IMAGE}"
disable_cgroup = true
disable_apparmor = true
disable_hugetlb_controller = true
restrict_oom_score_adj = true
cni = { bin_dir = "${CNI_PLUGINS}", conf_dir = "${dir}/cni" }
`;
}

function kubeletConfig(dir: string): object {
  return {
    apiVersion: 'kubelet.config.k8s.io/v1beta1',
    kind: 'KubeletConfiguration',
    containerRuntimeEndpoint: 'unix:///run/containerd/containerd.sock',
    // The API server has no client certificate to fetch logs with, and nobody outside can reach this address.
    address: NODE_ADDRESS,
    authentication: { anonymous: { enabled: true }, webhook: { enabled: false } },
    authorization: { mode: 'AlwaysAllow' },
    // It is a guest on this machine: it manages no resources, and does not mind a full disk or swap.
    cgroupsPerQOS: false,
    enforceNodeAllocatable: [],
    evictionHard: { 'nodefs.available': '0%', 'nodefs.inodesFree': '0%', 'imagefs.available': '0%' },
    imageGCHighThresholdPercent: 100,
    failSwapOn: false,
    makeIPTablesUtilChains: false,
    oomScoreAdj: 0,
    resolvConf: '',
    volumePluginDir: join(dir, 'plugins'),
  };
}
