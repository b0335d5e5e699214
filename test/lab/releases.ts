import { createHash } from 'node:crypto';
import { mkdirSync, mkdtempSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { outputOf } from './process.js';

export interface ReleaseSites {
  kubernetes: string;
  etcd: string;
}

export const MAKERS: ReleaseSites = {
  kubernetes: 'https://dl.k8s.io/release',
  etcd: 'https://github.com/etcd-io/etcd/releases/download',
};
export const ETCD_RELEASE = 'v3.5.21';

/** Downloads the makers' own builds into `bin`. A program appears there whole and verified, or not at all. */
export async function downloadReleases(
  programs: string[],
  minor: string,
  bin: string,
  sites: ReleaseSites,
): Promise<void> {
  if (process.platform !== 'linux') throw new Error('Kubernetes releases its servers for Linux only');
  const arch = process.arch === 'x64' ? 'amd64' : process.arch;
  const version = String(await download(`${sites.kubernetes}/stable-${minor}.txt`)).trim();
  if (!/^v\d+\.\d+\.\d+$/.test(version)) throw new Error(`${sites.kubernetes} names no release of ${minor}`);

  mkdirSync(bin, { recursive: true });
  const staging = mkdtempSync(join(bin, '.download-'));
  try {
    for (const program of programs) {
      if (program === 'etcd') await stageEtcd(`${sites.etcd}/${ETCD_RELEASE}`, arch, staging);
      else {
        const url = `${sites.kubernetes}/${version}/bin/linux/${arch}/${program}`;
        const checksum = String(await download(`${url}.sha256`));
        writeFileSync(join(staging, program), await verified(url, checksum), { mode: 0o755 });
      }
      renameSync(join(staging, program), join(bin, program));
    }
  } finally {
    rmSync(staging, { recursive: true, force: true });
  }
}

async function stageEtcd(release: string, arch: string, staging: string): Promise<void> {
  const name = `etcd-${ETCD_RELEASE}-linux-${arch}`;
  const checksums = String(await download(`${release}/SHA256SUMS`)).split('\n');
  const checksum = checksums.find((line) => line.trim().endsWith(`${name}.tar.gz`)) ?? '';
  writeFileSync(join(staging, 'etcd.tar.gz'), await verified(`${release}/${name}.tar.gz`, checksum));
  await outputOf('tar', ['-xzf', 'etcd.tar.gz', '--no-same-owner', '--strip-components=1', `${name}/etcd`], {
    cwd: staging,
  });
}

async function verified(url: string, checksumLine: string): Promise<Buffer> {
  const expected = checksumLine.match(/^[0-9a-f]{64}/)?.[0];
  if (!expected) throw new Error(`${url} has no published checksum`);
  const content = await download(url);
  const actual = createHash('sha256').update(content).digest('hex');
  if (actual !== expected) throw new Error(`${url} has the checksum ${actual}, but ${expected} was published`);
  return content;
}

async function download(url: string): Promise<Buffer> {
  const response = await fetch(url, { signal: AbortSignal.timeout(600_000) }).catch((error: Error) => {
    throw new Error(`${url}: ${(error.cause as Error | undefined)?.message ?? error.message}`);
  });
  if (!response.ok) throw new Error(`${url}: HTTP ${response.status}`);
  return Buffer.from(await response.arrayBuffer());
}
