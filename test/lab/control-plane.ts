import { type ChildProcess, spawn } from 'node:child_process';
import { generateKeyPairSync } from 'node:crypto';
import { once } from 'node:events';
import { closeSync, mkdirSync, openSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Api } from './api.js';
import { AUDIT_POLICY, AUDITED_GROUP } from './audit.js';
import { type Endpoint, type LabSettings, POOLED_USERS, tokenOf } from './descriptor.js';
import { eventually } from './eventually.js';
import { writeKubeconfig } from './kubeconfig.js';
import { confineEgress, relay, SERVICE_PREFIX, SERVICE_RANGE } from './network.js';
import { reservePorts } from './ports.js';
import type { Programs } from './programs.js';

/** A real etcd, API server, controller manager and scheduler, with their files in one folder. */
export class ControlPlane {
  private readonly running = new Map<keyof Programs, ChildProcess>();
  private readonly dir: string;
  private apiServerFlags: Record<string, unknown> = {};
  private crash?: Error;
  endpoint!: Endpoint;
  api!: Api;

  constructor(
    private readonly context: string,
    private readonly settings: LabSettings,
  ) {
    this.dir = join(settings.dir, context);
  }

  async start(): Promise<void> {
    const [port, storePort, peerPort] = await reservePorts();
    const store = `http://127.0.0.1:${storePort}`;
    const peer = `http://127.0.0.1:${peerPort}`;
    this.writeCredentials();
    const { nodeAddress, services } = this.settings;
    const isReachable = (host: string): boolean =>
      host === nodeAddress || (services && host.startsWith(SERVICE_PREFIX));
    const egress = await confineEgress(join(this.dir, 'egress.sock'), isReachable);
    writeFileSync(join(this.dir, 'egress.json'), egress);
    this.launch('etcd', {
      'data-dir': 'etcd',
      'unsafe-no-fsync': true,
      // A lone member still waits out an election before it serves. A faster heartbeat would burn CPU all the time.
      'election-timeout': 500,
      'listen-client-urls': store,
      'advertise-client-urls': store,
      'listen-peer-urls': peer,
      'initial-advertise-peer-urls': peer,
      'initial-cluster': `default=${peer}`,
    });
    await this.until(async () => (await fetch(`${store}/version`)).ok);

    this.apiServerFlags = { ...apiServerFlags(store, port), ...this.settings.apiServerFlags };
    if (services) {
      // It stays bound to loopback, since its own certificate then names both addresses.
      await relay(nodeAddress, port);
      Object.assign(this.apiServerFlags, { 'advertise-address': nodeAddress, 'endpoint-reconciler-type': 'lease' });
    }
    this.launch('kube-apiserver', this.apiServerFlags);
    const [cert, key] = await this.until(() => {
      const pair = [this.read('apiserver.crt'), this.read('apiserver.key')] as const;
      return pair.every((pem) => pem.includes('-----END')) ? pair : undefined;
    });
    const server = `https://127.0.0.1:${port}`;
    this.endpoint = { context: this.context, server, cert, key, auditLog: join(this.dir, 'audit.log') };
    const login = { ...this.endpoint, token: tokenOf(this.settings.secret, 'admin') };
    this.api = new Api(login);
    await this.until(() => this.api.http.text('GET', '/readyz'));

    const client = {
      kubeconfig: writeKubeconfig(join(this.dir, 'kubeconfig'), [login]),
      'leader-elect': false,
      'secure-port': 0,
      'kube-api-qps': 500,
      'kube-api-burst': 1000,
    };
    this.launch('kube-controller-manager', {
      ...client,
      'service-account-private-key-file': 'service-accounts.key',
      'root-ca-file': 'apiserver.crt',
      'pvclaimbinder-sync-period': '1s',
      ...this.settings.controllerFlags,
    });
    this.launch('kube-scheduler', client);
  }

  async controllersStarted(): Promise<void> {
    await this.until(() => this.api.get('ServiceAccount', 'default', 'default'));
  }

  /** Kills the API server, as a crash would, and returns when a new one is ready on the same port. */
  async restartApiServer(): Promise<void> {
    await this.kill('kube-apiserver');
    this.launch('kube-apiserver', this.apiServerFlags);
    await this.until(() => this.api.http.text('GET', '/readyz'));
  }

  async stop(): Promise<void> {
    await Promise.all([...this.running.keys()].map((program) => this.kill(program)));
  }

  private writeCredentials(): void {
    mkdirSync(this.dir);
    const { privateKey } = generateKeyPairSync('ec', { namedCurve: 'prime256v1' });
    const user = (name: string, groups: string): string =>
      `${tokenOf(this.settings.secret, name)},${name},${name},"${groups}"\n`;
    const audited = ['tool', ...Array.from({ length: POOLED_USERS }, (_, index) => `tool-${index}`)];
    const files = {
      'service-accounts.key': privateKey.export({ type: 'sec1', format: 'pem' }),
      'audit-policy.json': JSON.stringify(AUDIT_POLICY),
      'audit.log': '',
      'tokens.csv':
        user('admin', 'system:masters') + audited.map((name) => user(name, `system:masters,${AUDITED_GROUP}`)).join(''),
    };
    for (const [name, content] of Object.entries(files)) writeFileSync(join(this.dir, name), content);
  }

  private launch(program: keyof Programs, flags: Record<string, unknown>): void {
    const log = openSync(join(this.dir, `${program}.log`), 'a');
    const args = Object.entries(flags).map(([flag, value]) => `--${flag}=${value}`);
    // The machine's ETCD_*, KUBE* and proxy variables must not reach them. GOGC trades memory for CPU.
    const env = {
      GOGC: '600',
      GOMAXPROCS: `${this.settings.cores}`,
      ...(process.arch === 'arm64' && { ETCD_UNSUPPORTED_ARCH: 'arm64' }),
    };
    const child = spawn(this.settings.programs[program], args, { cwd: this.dir, env, stdio: ['ignore', log, log] });
    closeSync(log);
    this.running.set(program, child);
    const died = (cause: unknown): void => {
      if (this.running.get(program) !== child) return;
      this.running.delete(program);
      this.crash = new Error(`${program} ended (${cause}). Its log ends:\n${this.read(`${program}.log`).slice(-2000)}`);
      process.stderr.write(`lab: ${this.crash.message}\n`);
    };
    child.on('error', died).on('exit', (code, signal) => died(code ?? signal));
  }

  private async kill(program: keyof Programs): Promise<void> {
    const child = this.running.get(program);
    this.running.delete(program);
    if (child?.kill('SIGKILL')) await once(child, 'exit');
  }

  private async until<T>(probe: () => T | Promise<T>): Promise<NonNullable<T>> {
    const outcome = await eventually(async () => this.crash ?? (await probe()), { timeoutMs: 110_000 });
    if (outcome instanceof Error) throw outcome;
    return outcome;
  }

  private read(file: string): string {
    return readFileSync(join(this.dir, file), 'utf8');
  }
}

function apiServerFlags(store: string, port: number): Record<string, unknown> {
  return {
    'etcd-servers': store,
    'secure-port': port,
    'bind-address': '127.0.0.1',
    'advertise-address': '127.0.0.1',
    'endpoint-reconciler-type': 'none',
    'service-cluster-ip-range': SERVICE_RANGE,
    // With no certificate given, it signs one of its own and keeps it here.
    'cert-dir': '.',
    'token-auth-file': 'tokens.csv',
    'authorization-mode': 'RBAC',
    'service-account-key-file': 'service-accounts.key',
    'service-account-signing-key-file': 'service-accounts.key',
    'service-account-issuer': 'https://kubernetes.default.svc',
    // Streaming lists need a newer etcd than conda-forge's; without one, a watch with no resourceVersion times out.
    'feature-gates': 'WatchList=false',
    'egress-selector-config-file': 'egress.json',
    'allow-privileged': true,
    'kubelet-preferred-address-types': 'InternalIP',
    'audit-policy-file': 'audit-policy.json',
    'audit-log-path': 'audit.log',
    // In megabytes. Readers keep offsets into the log, so it must never rotate.
    'audit-log-maxsize': 1_000_000,
  };
}
