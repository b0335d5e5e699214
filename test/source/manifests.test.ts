import fc from 'fast-check';
import { expect, test, vi } from 'vitest';
import { parseManifests } from '../../src/source/parse-manifests.js';
import { brief, configMap, folderWith, read } from '../helpers/source-repository.js';

const readFiles = (files, ...paths) => read({ repo: folderWith(files), worktree: true }, ...paths);
const parse = (text): any => parseManifests(text, 'a.yaml');
const A = configMap('a');
const jsonMap = (name) => ({ apiVersion: 'v1', kind: 'ConfigMap', metadata: { name } });

const THREE = `${A}data:\n  text: |\n    é\n    ---\n--- # next\n# nothing\n---\n${configMap('b')}---\n${configMap('c')}---\n`;
test.each([
  ['a BOM and CRLF', `\uFEFF${THREE.replaceAll('\n', '\r\n')}`],
  ['UTF-16', Buffer.from(`\uFEFF${THREE}`, 'utf16le')],
  ['big-endian UTF-16', Buffer.from(`\uFEFF${THREE}`, 'utf16le').swap16()],
])('reads a file saved with %s like a clean one', async (_name, content) => {
  const { manifests } = await readFiles({ 'a.yaml': content });
  expect(manifests).toEqual(parse(THREE).manifests);
  expect(manifests.map(({ origin }) => origin.line)).toEqual([1, 12, 17]);
  expect(manifests[0].object.data).toEqual({ text: 'é\n---\n' });
});

test.each([
  ['a.yaml', Buffer.from(A, 'utf16le')],
  ['big-endian.yaml', Buffer.from(A, 'utf16le').swap16()],
  ['accents.yaml', Buffer.from(`# é\n${A}`, 'utf16le')],
  ['a.json', Buffer.from(JSON.stringify(jsonMap('a')), 'utf16le')],
])('refuses %s in UTF-16 with no BOM', async (file, content) => {
  const { errors } = await readFiles({ [file]: content });
  expect(brief(errors)).toEqual([`invalid-encoding ${file}:1`]);
  expect(errors[0].message).toContain('byte order mark');
});

test('walks folders in order, and tells missing from empty from foreign', async () => {
  const { names, errors, warnings, emptySources } = await readFiles(
    {
      'app/b.YML': configMap('b'),
      'app/a/配置 файл.json': [jsonMap('a1'), jsonMap('a2')].map((map) => JSON.stringify(map, null, '\t')).join(''),
      'app/.hidden/x.yaml': configMap('hidden'),
      'app/gateplan.yaml': 'targets: []',
      'app/latin1.yaml': Buffer.from(`${A}# café`, 'latin1'),
      'app/package.json': '{"name": "x"}',
      'app/values.yaml': 'kind: Deployment\nreplicas: 1',
      'empty/a.yaml': '# nothing',
    },
    ...['app', 'empty', 'typo'],
  );
  expect(names).toEqual(['a1', 'a2', 'b']);
  expect(brief(errors)).toEqual(['invalid-encoding app/latin1.yaml:5', 'source-missing typo:']);
  expect(brief(warnings)).toEqual(['not-a-manifest app/package.json:', 'not-a-manifest app/values.yaml:']);
  expect(emptySources).toEqual(['empty']);
});

const laughs = Array.from({ length: 9 }, (_, n) => `l${n + 1}: &l${n + 1} [${Array(9).fill(`*l${n}`)}]\n`).join('');
test.each([
  ['two objects with no separator', A + configMap('b'), 'duplicate-key', 5, '---'],
  ['a misspelt apiVersion', A.replace('apiVersion', 'apiversion'), 'invalid-manifest', 1, 'no apiVersion'],
  ['generateName', A.replace('name', 'generateName'), 'invalid-manifest', 4, 'generateName'],
  ['a numeric namespace', `${A}  namespace: 2024`, 'invalid-manifest', 5, 'Quote it'],
  ['a boolean label', `${A}  labels:\n    a: b\n    debug: off`, 'invalid-manifest', 7, 'Quote it'],
  ['a Git LFS pointer', 'version https://git-lfs.github.com/spec/v1\nsize 1', 'invalid-manifest', 1, 'a string'],
  ['a bare list of objects', JSON.stringify([jsonMap('a')]), 'invalid-manifest', 1, 'a list'],
  ['a document after "..."', `${A}...\n${A}`, 'invalid-yaml', 6, '---'],
  ['a template', `${A}data:\n  a: {{ .Values.a }}`, 'invalid-yaml', 6, 'template'],
  ['a no-break space', A.replace('kind: ', 'kind:\u00a0'), 'invalid-yaml', 2, 'no-break'],
  ['one in a list item', `${A}a:\n  - b:\u00a0c\n    d: e`, 'invalid-yaml', 6, 'no-break'],
  ['a Markdown fence', `\`\`\`yaml\n${A}`, 'invalid-yaml', 1, 'Markdown'],
  ['a tab', `${A}data:\n\ta: b`, 'invalid-yaml', 6, 'tab'],
  ['a merge conflict', `${A}<<<<<<< HEAD\na: 1\n=======\na: 2\n>>>>>>> main`, 'invalid-yaml', 5, 'conflict'],
  ['a kustomization', 'apiVersion: kustomize.config.k8s.io/v1beta1', 'needs-rendering', 1, 'kustomization'],
  ['SOPS ciphertext', `${A}sops: {mac: x}`, 'needs-rendering', 1, 'SOPS'],
  ['exponential aliases', `${A}l0: &l0 x\n${laughs}`, 'source-limit', 11, 'Aliases'],
  ['deep nesting', `${A}a: ${'['.repeat(100_000)}`, 'source-limit', 5, 'nested'],
])('refuses %s', (_name, text, code, line, words) => {
  const { manifests, errors } = parse(text);
  expect([manifests, brief(errors)]).toEqual([[], [`${code} a.yaml:${line}`]]);
  expect(`${errors[0].message} ${errors[0].next}`).toContain(words);
});

test('reports the faults of every document, and keeps the good ones', () => {
  const { manifests, errors, warnings } = parse(`a: b: c\n---\n${A}data: {k: a, k: b}\n---\nstray: 1`);
  expect(manifests.map(({ object }) => object.data)).toEqual([{ k: 'b' }]);
  expect(errors.map(({ origin }) => origin.line)).toEqual([1, 9, 9, 9]);
  expect(brief(warnings)).toEqual(['duplicate-key a.yaml:7']);
});

test('expands Lists, each item with its line', () => {
  const { manifests } = parse(
    'apiVersion: v1\nkind: ConfigMapList\nitems:\n- metadata: {name: a}\n\n- metadata: {name: b}',
  );
  expect(manifests).toEqual([
    { object: jsonMap('a'), origin: { file: 'a.yaml', line: 4 } },
    { object: jsonMap('b'), origin: { file: 'a.yaml', line: 6 } },
  ]);
});

test('copies aliases, settles nulls and keeps __proto__ as a key', () => {
  const text = `${A}  namespace:\n  annotations:\n  labels: &l {a: }\nselector: *l\ndata: {<<: {__proto__: {x: 1}}}`;
  const [{ object }] = parse(text).manifests;
  expect(object.metadata).toStrictEqual({ name: 'a', labels: { a: '' } });
  expect(object.selector).toEqual({ a: null });
  expect(JSON.stringify(object.data)).toBe('{"__proto__":{"x":1}}');
});

test('the parser prints nothing, even with its debugging variables set', () => {
  vi.stubEnv('LOG_TOKENS', '1');
  const log = vi.spyOn(console, 'log');
  parse(A);
  expect(process.env.LOG_TOKENS).toBe('1');
  vi.unstubAllEnvs();
  expect(log).not.toHaveBeenCalled();
  log.mockRestore();
});

test('any damage gives objects or errors, and no error quotes a value', () => {
  const pieces = fc.constantFrom(...'*&!|>%@`"\'[]{},#\\\t\n ?-', '!!', '!x!', '\n  ', '<<: ', '\n---\n', 'canary');
  fc.assert(
    fc.property(fc.array(pieces, { maxLength: 8 }), fc.array(pieces, { maxLength: 4 }), (before, after) => {
      const { manifests, errors } = parse(`${A}stringData:\n  word: ${before.join('')}canary${after.join('')}\n`);
      expect(manifests.length + errors.length).toBeGreaterThan(0);
      expect(JSON.stringify(errors)).not.toContain('canary');
    }),
    { seed: 37, numRuns: 1500 },
  );
});
