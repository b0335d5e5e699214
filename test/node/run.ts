// `npm run test:node`: fetches the programs while there is a network, then runs the tests in namespaces of their own.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdtempSync, readdirSync, realpathSync, rmdirSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { findPrograms } from '../lab/programs.js';
import { kubeletProgram, missingDebianPackages, postgresPrefix } from './programs.js';

function refuse(reason: string): never {
  console.error(`The real node ${reason}`);
  process.exit(1);
}

/** runc names a control group after each container, and those outlive the namespaces. */
function removeControlGroups(scratch: string): void {
  const ids = ['sandboxes', 'containers']
    .map((kind) => join(scratch, 'containerd/io.containerd.grpc.v1.cri', kind))
    .flatMap((folder) => (existsSync(folder) ? readdirSync(folder) : []));
  const sweep = (folder: string): void => {
    for (const entry of readdirSync(folder, { withFileTypes: true })) {
      if (entry.isDirectory()) (ids.includes(entry.name) ? rmdirSync : sweep)(join(folder, entry.name));
    }
  };
  sweep('/sys/fs/cgroup');
}

if (process.platform !== 'linux' || process.getuid?.() !== 0) refuse('needs Linux and root.');
const missing = missingDebianPackages();
if (missing.length > 0) refuse(`needs more programs. On Debian or Ubuntu: apt-get install ${missing.join(' ')}`);
for (const obtain of [findPrograms, kubeletProgram, () => postgresPrefix(16), () => postgresPrefix(17)]) await obtain();

// An interrupt reaches the tests through the terminal. We stay to clean up after them.
process.on('SIGINT', () => {});
const scratch = realpathSync(mkdtempSync(join(tmpdir(), 'gateplan-node-')));
const namespaces = ['--net', '--mount', '--pid', '--uts', '--ipc', '--mount-proc', '--fork', '--kill-child'];
const vitest = [process.execPath, 'node_modules/vitest/vitest.mjs', 'run', '--project=node', ...process.argv.slice(2)];
const tests = spawn('unshare', [...namespaces, 'bash', join(import.meta.dirname, 'isolate.sh'), ...vitest], {
  cwd: join(import.meta.dirname, '../..'),
  env: { ...process.env, GATEPLAN_NODE_SCRATCH: scratch, TMPDIR: scratch },
  stdio: 'inherit',
});
process.on('SIGTERM', () => tests.kill('SIGKILL'));
const [code] = await once(tests, 'exit');
try {
  removeControlGroups(scratch);
} finally {
  rmSync(scratch, { recursive: true, force: true, maxRetries: 5 });
}
process.exitCode = code ?? 1;
