import { cpSync, existsSync, mkdirSync, mkdtempSync, readdirSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { configMap } from '../lab/manifests.js';
import { outputOf } from '../lab/process.js';
import { createRepository } from '../lab/repository.js';
import { test } from '../lab/scenario.js';

const ROOT = join(import.meta.dirname, '../..');

const CONSUMER = `
import { apply, type ApplyResult, formatPlan, hasWork, type Plan, plan } from 'gateplan';

const [repo, namespace] = process.argv.slice(2);
const planned: Plan = await plan({ repo, namespace, name: 'app', files: ['deploy'] });
// @ts-expect-error Types that had decayed to "any" would let this pass.
planned.noSuchField;
console.log(planned.targets.some(hasWork) ? formatPlan(planned) : 'nothing to do');
const result: ApplyResult = await apply(planned, { repo });
process.exitCode = result.exitCode;
`;

// Under `npm test` these name the checkout, and would send an install there.
const env = Object.fromEntries(
  Object.entries(process.env).filter(([name]) => !/^npm_(package_|lifecycle_|config_local_prefix)/.test(name)),
);
const npm = (cwd: string, ...args: string[]) =>
  outputOf('npm', [...args, '--prefer-offline', '--no-audit', '--no-fund'], { cwd, env });

/** Packing rebuilds dist/, which must not happen in the checkout. */
async function copyOfCheckout(dir: string): Promise<string> {
  const listing = await outputOf('git', ['ls-files', '-z', '--cached', '--others', '--exclude-standard'], {
    cwd: ROOT,
  });
  for (const file of listing.split('\0')) {
    if (file && existsSync(join(ROOT, file))) cpSync(join(ROOT, file), join(dir, file));
  }
  return dir;
}

const SOURCES: Record<string, (copy: string) => Promise<string>> = {
  async 'npm pack'(copy) {
    symlinkSync(join(ROOT, 'node_modules'), join(copy, 'node_modules'));
    await npm(copy, 'pack');
    return join(copy, readdirSync(copy).find((name) => name.endsWith('.tgz')) ?? 'no-tarball');
  },
  async 'a git URL'(copy) {
    await (await createRepository(copy)).commit();
    return `git+${pathToFileURL(copy)}`;
  },
};

test.concurrent.for(Object.entries(SOURCES))(
  'installed from %s, the command and the typed library plan and apply',
  { timeout: 400_000 },
  async ([, obtain], { s, expect }) => {
    const dir = mkdtempSync(join(tmpdir(), 'gateplan-install-'));
    s.defer(() => rmSync(dir, { recursive: true, force: true }));
    const consumer = join(dir, 'consumer');
    mkdirSync(consumer);
    writeFileSync(join(consumer, 'package.json'), JSON.stringify({ private: true, type: 'module' }));
    await npm(consumer, 'install', await obtain(await copyOfCheckout(join(dir, 'copy'))));
    rmSync(join(dir, 'copy'), { recursive: true });

    const asUser = { cwd: s.dir, env: { PATH: process.env.PATH, HOME: s.home, KUBECONFIG: s.kubeconfig } };
    const gateplan = (...args: string[]) => outputOf(join(consumer, 'node_modules/.bin/gateplan'), args, asUser);
    const saved = join(s.home, 'plan.json');
    await s.commit({ 'deploy/settings.yaml': configMap('settings', { by: 'command' }) });
    expect(await gateplan('plan', ...s.target, '--out', saved)).toContain('ConfigMap/settings');
    await gateplan('apply', saved);
    expect((await s.get('ConfigMap', 'settings'))?.data).toEqual({ by: 'command' });

    writeFileSync(join(consumer, 'deploy.ts'), CONSUMER);
    const nodeTypes = ['--typeRoots', join(ROOT, 'node_modules/@types'), '--types', 'node'];
    const tsc = [join(ROOT, 'node_modules/typescript/bin/tsc'), '--strict', '--module', 'nodenext', '--lib', 'es2022'];
    await outputOf(process.execPath, [...tsc, ...nodeTypes, 'deploy.ts'], { cwd: consumer });
    await s.commit({ 'deploy/settings.yaml': configMap('settings', { by: 'library' }) });
    const printed = await outputOf(process.execPath, [join(consumer, 'deploy.js'), s.dir, s.namespace], asUser);
    expect(printed).toContain('ConfigMap/settings');
    expect((await s.get('ConfigMap', 'settings'))?.data).toEqual({ by: 'library' });
    await gateplan('plan', ...s.target, '--detailed-exitcode');
  },
);
