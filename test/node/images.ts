// Images made without a registry: an image is some tar files, a config that lists them, and a name.
import { chmodSync, copyFileSync, existsSync, mkdirSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { onPath } from '../lab/conda.js';
import { outputOf } from '../lab/process.js';
import { postgresPrefix } from './programs.js';

export const REGISTRY = 'lab.example';
export const PAUSE_IMAGE = `${REGISTRY}/pause:1`;

const GLIBC = ['c.so.6', 'm.so.6', 'dl.so.2', 'pthread.so.0', 'resolv.so.2', 'rt.so.1', 'util.so.1', 'nss_files.so.2'];

// Does what the example needs of the official image's entry point. That image also asks for SIGINT as its stop signal;
// with SIGTERM the server serves its open sessions until they end, so a test decides how long a shutdown lasts.
const ENTRY_POINT = `
if [ ! -s "$PGDATA/PG_VERSION" ]; then
  echo "$POSTGRES_PASSWORD" >/tmp/password
  initdb --no-sync --pwfile=/tmp/password
  echo 'host all all all scram-sha-256' >>"$PGDATA/pg_hba.conf"
fi
exec postgres -c 'listen_addresses=*'`;

interface Layer {
  file: string;
  digest: string;
}

/** Loads stand-ins for the images of plans/postgres-upgrade, with a real PostgreSQL in them, into containerd. */
export async function importImages(dir: string): Promise<void> {
  mkdirSync(dir);
  const [base, old, next] = await Promise.all([baseLayer(dir), postgresLayer(dir, 16), postgresLayer(dir, 17)]);
  const server = (major: number): object => ({
    Env: [`PATH=/usr/lib/postgresql/${major}/bin:/bin`],
    Cmd: ['sh', '-ec', ENTRY_POINT],
  });
  const shell = { Env: ['PATH=/bin'], Cmd: ['sh', '-c', 'trap exit TERM; sleep 2147483647 & wait'] };
  const images: [string, Layer[], object][] = [
    [PAUSE_IMAGE, [base], shell],
    [`${REGISTRY}/postgres:16.10`, [base, old], server(16)],
    [`${REGISTRY}/postgres:17.6`, [base, next], server(17)],
    [`${REGISTRY}/tianon/postgres-upgrade:16-to-17`, [base, old, next], shell],
  ];
  const architecture = process.arch === 'x64' ? 'amd64' : process.arch;
  const manifest = images.map(([name, layers, config], index) => {
    const rootfs = { type: 'layers', diff_ids: layers.map(({ digest }) => digest) };
    writeFileSync(join(dir, `${index}.json`), JSON.stringify({ architecture, os: 'linux', config, rootfs }));
    return { Config: `${index}.json`, RepoTags: [name], Layers: layers.map(({ file }) => file) };
  });
  writeFileSync(join(dir, 'manifest.json'), JSON.stringify(manifest));
  await outputOf('sh', ['-c', 'tar -c *.json *.tar | ctr --namespace k8s.io images import -'], { cwd: dir });
  rmSync(dir, { recursive: true });
}

async function baseLayer(dir: string): Promise<Layer> {
  const root = join(dir, 'base');
  const inRoot = (path: string): string => {
    mkdirSync(dirname(join(root, path)), { recursive: true });
    return join(root, path);
  };
  copyFileSync(onPath('busybox')[0] as string, inRoot('bin/busybox'));
  for (const applet of (await outputOf('busybox', ['--list'])).trim().split('\n')) {
    if (applet !== 'busybox') symlinkSync('busybox', inRoot(`bin/${applet}`));
  }
  // conda-forge's programs bring every library but the C library and its loader.
  const linked = (await outputOf('ldd', ['/bin/sh'])).match(/\/\S+/g) ?? [];
  const libraries = dirname(linked.find((path) => path.endsWith('/libc.so.6')) as string);
  for (const path of [...linked, ...GLIBC.map((name) => join(libraries, `lib${name}`))].filter(existsSync)) {
    copyFileSync(path, inRoot(path));
  }
  writeFileSync(inRoot('etc/passwd'), 'root:x:0:0::/:/bin/sh\npostgres:x:999:999::/tmp:/bin/sh\n');
  mkdirSync(inRoot('tmp'));
  chmodSync(inRoot('tmp'), 0o1777);
  for (const major of [16, 17] as const) {
    symlinkSync(await postgresPrefix(major), inRoot(`usr/lib/postgresql/${major}`));
  }
  return pack(dir, 'base.tar', ['-C', root, '.']);
}

/** The prefix is written into its programs, so it keeps its path. */
async function postgresLayer(dir: string, major: 16 | 17): Promise<Layer> {
  const unneeded = ['*.a', 'include', 'man', 'doc', 'terminfo', 'conda-meta'].map((pattern) => `--exclude=${pattern}`);
  return pack(dir, `${major}.tar`, [...unneeded, '-C', '/', (await postgresPrefix(major)).slice(1)]);
}

async function pack(dir: string, file: string, contents: string[]): Promise<Layer> {
  await outputOf('tar', ['-cf', file, '--mode=a+rX', ...contents], { cwd: dir });
  return { file, digest: `sha256:${(await outputOf('sha256sum', [file], { cwd: dir })).slice(0, 64)}` };
}
