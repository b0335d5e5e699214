import { execFileSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { devNull, tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { onTestFinished } from 'vitest';
import { Downloads } from '../../src/source/downloads.js';
import { openTree } from '../../src/source/open.js';
import { readSources } from '../../src/source/read-sources.js';

export const configMap = (name) => `apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: ${name}\n`;

export function folderWith(files = {}) {
  const folder = realpathSync(mkdtempSync(join(tmpdir(), 'gateplan-source-')));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  write(folder, files);
  return folder;
}

export function write(folder, files) {
  for (const [path, content] of Object.entries<any>(files)) {
    mkdirSync(dirname(join(folder, path)), { recursive: true });
    writeFileSync(join(folder, path), content);
  }
}

export function git(cwd, ...args) {
  const settings = ['user.name=Test', 'user.email=test@example.com', 'protocol.file.allow=always'];
  const env = { PATH: process.env.PATH, GIT_CONFIG_GLOBAL: devNull, GIT_CONFIG_NOSYSTEM: '1' };
  const all = [...settings.flatMap((setting) => ['-c', setting]), ...args];
  return execFileSync('git', all, { cwd, env, encoding: 'utf8', stdio: 'pipe' }).trim();
}

export function commit(repo, files = {}) {
  write(repo, files);
  git(repo, 'add', '.');
  git(repo, 'commit', '-m', 'Change');
  return git(repo, 'rev-parse', 'HEAD');
}

export function repositoryWith(files, ...initOptions) {
  const repo = folderWith();
  git(repo, 'init', '-b', 'main', ...initOptions);
  commit(repo, files);
  return repo;
}

export function readingOf(tree, env = process.env) {
  const renderContext = async () => ({ namespace: 'orchard', apiVersions: [] });
  const downloads = new Downloads();
  onTestFinished(() => downloads.close());
  return {
    tree,
    env,
    renderContext,
    downloads,
    pins: new Map<string, string>(),
    secrets: new Set<string>(),
    paths: new Set<string>(),
  };
}

export async function read(options, ...paths) {
  const sources = (paths.length > 0 ? paths : ['.']).map((path) => ({ path }));
  const result = await readSources(readingOf(await openTree(options)), sources);
  return { ...result, names: result.manifests.map(({ object }) => object.metadata.name) };
}

export const brief = (problems) => problems.map(({ code, origin }) => `${code} ${origin.file}:${origin.line ?? ''}`);
