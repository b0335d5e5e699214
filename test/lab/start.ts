import { spawn } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { mkdtempSync, realpathSync } from 'node:fs';
import { createRequire } from 'node:module';
import { availableParallelism, tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath, pathToFileURL } from 'node:url';
import type { LabDescriptor, LabSettings } from './descriptor.js';
import { connectLab, type Lab } from './lab.js';
import { findPrograms } from './programs.js';
import { startReaper } from './reaper.js';

export interface LabOptions {
  /** How many more clusters to start beside `main`, as `member1` and so on. */
  members?: number;
  /** False leaves out the simulated node and storage driver. */
  simulate?: boolean;
  /** A minor version, such as 1.30. Default: GATEPLAN_LAB_KUBERNETES, or 1.34. */
  kubernetes?: string;
  /** Of a real node. It is the one address that the API server may call in the cluster. */
  nodeAddress?: string;
  /** Lets pods reach the API server at that address, and the API server reach Services. The node must route them. */
  services?: boolean;
  /** More of them, such as for other ways to sign in. */
  apiServerFlags?: Record<string, string>;
  controllerFlags?: Record<string, string>;
  /** For each program. Default: half of the machine's, since a thread that looks for work costs CPU too. */
  cores?: number;
  /** The build of gateplan that scenarios run: see `buildCli`. */
  cli?: LabDescriptor['cli'];
}

export interface OwnedLab extends Lab {
  /** The host process, which leads the group of all the lab's processes. */
  pid: number;
  stop(): Promise<void>;
}

/** Starts a throwaway cluster. It goes, with all its files, on `stop` or when this process dies. */
export async function startLab({
  members = 0,
  simulate = true,
  nodeAddress = '127.0.0.1',
  services = false,
  apiServerFlags = {},
  controllerFlags = {},
  cores = Math.ceil(availableParallelism() / 2),
  kubernetes,
  cli,
}: LabOptions = {}): Promise<OwnedLab> {
  const programs = await findPrograms({ ...process.env, ...(kubernetes && { GATEPLAN_LAB_KUBERNETES: kubernetes }) });
  const dir = realpathSync(mkdtempSync(join(tmpdir(), 'gateplan-lab-')));
  const reaper = startReaper(dir);
  const settings: LabSettings = {
    dir,
    programs,
    members,
    simulate,
    nodeAddress,
    services,
    apiServerFlags,
    controllerFlags,
    cores,
    secret: randomBytes(16).toString('hex'),
  };

  const tsx = pathToFileURL(createRequire(import.meta.url).resolve('tsx')).href;
  const host = spawn(process.execPath, ['--import', tsx, fileURLToPath(new URL('host.ts', import.meta.url))], {
    detached: true,
    env: { PATH: process.env.PATH, LAB_SETTINGS: JSON.stringify(settings) },
    stdio: ['ignore', 'ignore', 'inherit', 'ipc'],
  });
  const pid = host.pid as number;
  reaper.adopt(pid);
  const ended = once(host, 'exit');
  async function stop(): Promise<void> {
    if (host.connected) host.disconnect();
    await ended;
    await reaper.reap();
  }

  const [answer] = await Promise.race([once(host, 'message'), ended.then(() => [{ error: 'its host process ended' }])]);
  if (answer.error) {
    await stop();
    throw new Error(`The lab did not start: ${answer.error}`);
  }
  return { ...connectLab({ ...answer, cli }), pid, stop };
}
