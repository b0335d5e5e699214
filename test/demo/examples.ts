// The worked examples under plans/, as both the demo and their test run them.
import { cpSync, existsSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import type { Scenario } from '../lab/create-scenario.js';
import type { LabOptions } from '../lab/start.js';

const PLANS = join(import.meta.dirname, '../../plans');

/** What an example needs beyond its manifests. It is the default export of test/demo/setups/NAME.ts. */
export interface Setup {
  /** Asks for a lab of the example's own, as for member clusters. Others share one, each in its own namespace. */
  lab?: LabOptions;
  /** Runs first: the place to start a stand-in for an operator, and to `s.defer` its end. */
  start?(s: Scenario): Promise<unknown>;
  /** Runs once before/ is applied, and before after/ is planned. */
  between?(s: Scenario): Promise<unknown>;
}

export interface Example extends Setup {
  name: string;
  dir: string;
  /** The heading and the first paragraph of its README. */
  title: string;
  summary: string;
}

export function exampleNames(): string[] {
  return readdirSync(PLANS)
    .filter((name) => existsSync(join(PLANS, name, 'after')))
    .sort();
}

export async function loadExample(name: string): Promise<Example> {
  const dir = join(PLANS, name);
  const [heading = '', summary = ''] = readFileSync(join(dir, 'README.md'), 'utf8').split(/\r?\n\r?\n/);
  const setupFile = join(import.meta.dirname, 'setups', `${name}.ts`);
  const setup: Setup = existsSync(setupFile) ? (await import(setupFile)).default : {};
  return { ...setup, name, dir, title: heading.replace('# ', ''), summary };
}

export function hasBefore({ dir }: Example): boolean {
  return existsSync(join(dir, 'before'));
}

/** Leaves the cluster at before/, and the repository's HEAD at after/. */
export async function stage(example: Example, s: Scenario): Promise<void> {
  await example.start?.(s);
  if (hasBefore(example)) {
    await commitFolder(s, join(example.dir, 'before'), 'Start from here');
    const { code, stdout, stderr } = await s.run(['apply', '--yes']);
    if (code !== 0) throw new Error(`${example.name}/before did not apply:\n${stdout}${stderr}`);
  }
  await example.between?.(s);
  await commitFolder(s, join(example.dir, 'after'), example.title);
}

async function commitFolder(s: Scenario, folder: string, message: string): Promise<void> {
  for (const name of readdirSync(s.dir)) if (name !== '.git') rmSync(join(s.dir, name), { recursive: true });
  cpSync(folder, s.dir, { recursive: true });
  await s.commit({}, message);
}
