// A repository, the makers' programs, and a way to read its sources with no cluster.
import { join } from 'node:path';
import { openTree } from '../../src/source/open.js';
import { readSources } from '../../src/source/read-sources.js';
import { renderersIn } from '../lab/renderers.js';
import { createRepository } from '../lab/repository.js';
import { folderWith, readingOf } from './source-repository.js';

export async function workshop(files, helm = 4) {
  const home = folderWith();
  const [repository, renderers] = [await createRepository(join(home, 'repo')), await renderersIn(home, { helm })];
  await repository.commit(files);
  async function read(sources, more = {}) {
    const reading = { ...readingOf(await openTree({ repo: repository.dir }), renderers.env), ...more };
    const result = await readSources(
      reading,
      [sources].flat().map((one) => (typeof one === 'string' ? { path: one } : one)),
    );
    const objects = Object.fromEntries(result.manifests.map((one) => [one.object.metadata.name, one]));
    return { ...result, objects, told: JSON.stringify(result.errors) };
  }
  return { ...repository, ...renderers, home, read };
}
