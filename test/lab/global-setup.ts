import type { TestProject } from 'vitest/node';
import { buildCli } from './build-cli.js';
import type { LabDescriptor } from './descriptor.js';
import { startLab } from './start.js';

declare module 'vitest' {
  interface ProvidedContext {
    lab: LabDescriptor;
  }
}

export default async function setup(project: TestProject): Promise<() => Promise<void>> {
  const lab = await startLab();
  project.provide('lab', { ...lab.descriptor, cli: await buildCli(lab.dir) });
  return lab.stop;
}
