// What lands on a user's disk: for the package, and for the Action before it plans.
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { cleanCopy } from '../lab/github-runner.js';
import { outputOf } from '../lab/process.js';
import type { Row } from './rows.js';

export async function measureSizes(): Promise<Row[]> {
  const dir = mkdtempSync(join(tmpdir(), 'gateplan-size-'));
  const env = Object.fromEntries(
    Object.entries(process.env).filter(([name]) => !/^npm_(package_|config_local_prefix)/.test(name)),
  );
  const sh = (script: string) => outputOf('bash', ['-ec', script], { cwd: dir, env });
  const describe = async (folder: string) => {
    const { packages } = JSON.parse(readFileSync(join(dir, folder, 'node_modules/.package-lock.json'), 'utf8'));
    const megabytes = (Number.parseInt(await sh(`du -sk ${folder}/node_modules`), 10) * 1024) / 1e6;
    return {
      megabytes,
      names: Object.keys(packages),
      text: `${Object.keys(packages).length} in all, ${megabytes.toFixed(1)} MB`,
    };
  };
  try {
    await Promise.all(['clone', 'action'].map((copy) => cleanCopy(join(dir, copy))));
    await sh(`bash action/scripts/action-build.sh; cd clone; npm ci --ignore-scripts --prefer-offline; npm pack
      mkdir ../user; cd ../user; echo {} >package.json; npm install ../clone/*.tgz`);
    const [user, action, clone] = await Promise.all(['user', 'action', 'clone'].map(describe));
    const isLean = !action.names.some((name) => /typescript$|vitest|playwright|biome/.test(name));
    return [
      {
        name: 'Packages installed for a user',
        gateplan: user.text,
        result: '',
        goal: '10 MB',
        isMet: user.megabytes <= 10,
      },
      {
        name: 'Packages for the Action, at a commit',
        gateplan: action.text,
        peer: clone.text,
        result: '',
        goal: 'only what the bundle needs',
        isMet: isLean,
      },
    ];
  } finally {
    rmSync(dir, { recursive: true, force: true });
  }
}
