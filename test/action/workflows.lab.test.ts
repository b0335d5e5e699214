// actionlint on every workflow that we ship, document or generate.
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { condaPrefix } from '../lab/conda.js';
import { configMap } from '../lab/manifests.js';
import { startProcess } from '../lab/process.js';
import { test } from '../lab/scenario.js';

const ROOT = join(import.meta.dirname, '../..');
const filesIn = (folder: string) => readdirSync(folder).map((name) => join(folder, name));
const read = (file: string) => readFileSync(file, 'utf8');

test('actionlint passes, with the inputs and outputs checked against action.yml', async ({ s, expect }) => {
  const actionlint = join(await condaPrefix('actionlint-1', ['actionlint=1']), 'bin/actionlint');
  const generated = [];
  for (const [file, ...flags] of [
    ['deploy/settings.yaml'],
    ['helmfile.yaml'],
    ['home/flux-system/gotk-sync.yaml', '--deploy-branch=deployed'],
  ]) {
    await s.commit({ [file]: configMap('settings') });
    const init = await s.run(['init', ...flags]);
    expect(init.code, init.stdout + init.stderr).toBe(0);
    generated.push(...filesIn(join(s.dir, '.github/workflows')).map(read));
    s.write({ '.github': null, 'gateplan.yaml': null });
  }
  const documented = [join(ROOT, 'README.md'), ...filesIn(join(ROOT, 'docs/how-to'))]
    .filter((file) => file.endsWith('.md'))
    .flatMap((file) => [...read(file).matchAll(/^```yaml\n([\s\S]*?)^```/gm)].map(([, text = '']) => text))
    .filter((text) => /^on:/m.test(text) && /^jobs:/m.test(text));
  expect(new Set(generated).size).toBe(3);
  expect(documented).not.toEqual([]);

  // actionlint knows the inputs of an action only if it is in the repository.
  const workflows = [...filesIn(join(ROOT, '.github/workflows')).map(read), ...generated, ...documented];
  s.write({ 'gateplan/action.yml': read(join(ROOT, 'action.yml')) });
  for (const [index, text] of workflows.entries())
    s.write({ [`.github/workflows/${index}.yml`]: text.replace(/uses: \S+\/gateplan@\S+/g, 'uses: ./gateplan') });
  const lint = () => startProcess(actionlint, [], { cwd: s.dir }).finished;
  expect(await lint()).toMatchObject({ code: 0, stdout: '' });

  s.write({
    '.github/workflows/control.yml': read(join(s.dir, `.github/workflows/${workflows.length - 1}.yml`)).replace(
      'kubeconfig:',
      'kubeconf:',
    ),
  });
  expect((await lint()).stdout).toContain('input "kubeconf" is not defined');
});
