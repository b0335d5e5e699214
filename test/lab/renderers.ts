import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { delimiter, join } from 'node:path';
import { condaPrefix } from './conda.js';
import type { Scenario } from './create-scenario.js';
import { outputOf } from './process.js';

/** A PATH that starts with kustomize, flux, sops, age and that major version of Helm. They are installed on first use. */
export async function rendererPath({ helm = 4 }: { helm?: number } = {}): Promise<string> {
  const prefixes = [
    await condaPrefix(`helm-${helm}`, [`kubernetes-helm=${helm}`]),
    await condaPrefix('kustomize-5-sops-3', ['kustomize=5', 'go-sops=3', 'age']),
    await condaPrefix('flux-2', ['flux=2']),
  ];
  return [...prefixes.map((prefix) => join(prefix, 'bin')), process.env.PATH].join(delimiter);
}

export interface Renderers {
  /** Has the programs and the key. */
  env: NodeJS.ProcessEnv;
  /** As sops would save it under that name. `flags` are its own, such as `--encrypted-regex`. */
  encrypt(name: string, text: string, ...flags: string[]): Promise<string>;
}

/** The programs, with a new age key. `home` stands in for the user's, so that Helm reads none of the machine's settings. */
export async function renderersIn(home: string, options?: { helm?: number }): Promise<Renderers> {
  const base = { PATH: await rendererPath(options), HOME: home };
  const key = await outputOf('age-keygen', [], { env: base });
  const recipient = /age1\w+/.exec(key)?.[0];
  return {
    env: { ...base, SOPS_AGE_KEY: key },
    async encrypt(name, text, ...flags) {
      const cwd = mkdtempSync(join(tmpdir(), 'gateplan-sops-'));
      writeFileSync(join(cwd, name), text);
      const args = ['--encrypt', `--age=${recipient}`, ...flags, name];
      return outputOf('sops', args, { cwd, env: base }).finally(() => rmSync(cwd, { recursive: true }));
    },
  };
}

/** From here on the scenario's commands have the programs, and take their target from a config with these sources. */
export async function useSources(s: Scenario, sources: object[], more: { helm?: number; target?: object } = {}) {
  const renderers = await renderersIn(s.home, more);
  Object.assign(s.env, renderers.env);
  s.write({ 'gateplan.yaml': { targets: [{ name: 'app', namespace: s.namespace, sources, ...more.target }] } });
  s.target.splice(0);
  const helm = (...args: string[]) =>
    outputOf('helm', [...args, '-n', s.namespace], {
      cwd: s.dir,
      env: { ...renderers.env, KUBECONFIG: s.lab.kubeconfig },
    });
  return { ...renderers, helm };
}

/** The files of a chart with these templates. */
export function chart(folder: string, templates: Record<string, string | object>, more: object = {}) {
  const name = folder.replace(/.*\//, '');
  const files = Object.entries(templates).map(([file, content]) => [`${folder}/templates/${file}`, content]);
  return {
    [`${folder}/Chart.yaml`]: { apiVersion: 'v2', name, version: '1.0.0', ...more },
    ...Object.fromEntries(files),
  };
}
