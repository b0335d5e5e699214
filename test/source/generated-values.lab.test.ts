import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { press } from '../helpers/charts.js';
import { applyCleanly, changesOf, findingsOf, planOf, printed } from '../helpers/expectations.js';
import { buildRelease, isInHistory, RELEASE_2 } from '../lab/earlier-release.js';
import { kill, startFaultProxy } from '../lab/fault-proxy.js';
import { refuse } from '../lab/faults.js';
import { deployment } from '../lab/manifests.js';
import { chart, useSources } from '../lab/renderers.js';
import { test } from '../lab/scenario.js';

const [OLD, NEW] = ['canary-quince-731', 'canary-medlar-942'];
const RISK = ['risk credentials Secret/key'];
const dataOf = async (s): Promise<any> =>
  Object.fromEntries(Object.entries<string>((await s.get('Secret', 'key')).data).map(([key, one]) => [key, atob(one)]));
const risksOf = (plan) => [...new Set(findingsOf(plan))].filter((one) => one.startsWith('risk'));
/** Each value is a template's expression. */
const keyOf = (fields: Record<string, string>) =>
  `apiVersion: v1\nkind: Secret\nmetadata: {name: key}\ndata:\n${Object.entries(fields)
    .map(([key, expression]) => `  ${key}: {{ ${expression} | b64enc }}\n`)
    .join('')}`;

async function install(s, templates: Record<string, string | object>, values: object = {}) {
  await useSources(s, [press]);
  await s.commit({ ...chart('press', templates), 'press/values.yaml': values });
  await applyCleanly(s);
  return dataOf(s);
}

test.concurrent('a new password behind a salted hash arrives, and nothing else changes', async ({ s, expect }) => {
  const key = keyOf({
    auth: 'htpasswd "admin" .Values.password',
    piped: '.Values.password | bcrypt',
    sealed: 'encryptAES "k" .Values.password',
    file: 'printf "salt = %s\\nadmin = %s\\n" (randAlphaNum 16) (bcrypt .Values.password)',
    other: 'bcrypt "constant"',
    ofRandom: 'htpasswd "admin" (randAlphaNum 16)',
  });
  const checksum = { 'checksum/secret': '{{ include `press/templates/key.yaml` . | sha256sum }}' };
  const api: any = deployment('api');
  api.spec.template.metadata.annotations = checksum;
  const before = await install(s, { 'key.yaml': key, 'api.yaml': JSON.stringify(api) }, { password: OLD });
  await s.commit({ 'press/values.yaml': { password: OLD, unused: 1 } });
  expect(changesOf(await planOf(s))).toEqual([]);

  await s.commit({ 'press/values.yaml': { password: NEW } });
  for (const plan of [await planOf(s), await planOf(s, '--base', 'HEAD~1')]) {
    expect(changesOf(plan).sort()).toEqual(['update Deployment/api', 'update Secret/key']);
    expect(risksOf(plan)).toEqual([]);
  }
  const file = join(s.home, 'plan.json');
  await s.plan('--out', file);
  const applied = await s.run(['apply', file]);
  expect(applied.code, printed(applied)).toBe(0);
  for (const spelling of [NEW, btoa(NEW), Buffer.from(NEW).toString('hex')])
    expect(readFileSync(file, 'utf8') + printed(applied)).not.toContain(spelling);
  const after = await dataOf(s);
  expect(Object.keys(after).filter((name) => after[name] !== before[name])).toEqual([
    'auth',
    'file',
    'piped',
    'sealed',
  ]);
  expect(after.auth).toMatch(/^admin:\$2a\$10\$.{53}$/);
  expect(after.file.split('\n')[0]).toBe(before.file.split('\n')[0]);
  expect(changesOf(await planOf(s))).toEqual([]);
});

test.concurrent('a new password outlasts a failed apply, and a killed one can be reverted', async ({ s, expect }) => {
  const before = await install(s, { 'key.yaml': keyOf({ auth: 'bcrypt .Values.password' }) }, { password: OLD });
  await s.commit({ 'press/values.yaml': { password: NEW } });
  const refusing = await startFaultProxy(s);
  refusing.on({ write: true, name: 'key' }, refuse(403));
  expect((await s.run(['apply', '--yes'], refusing)).code).toBe(5);
  expect(changesOf(await planOf(s))).toEqual(['update Secret/key']);

  const killing = await startFaultProxy(s);
  killing.on(
    { write: true, name: 'key' },
    kill('after', () => run.child),
  );
  const run = s.start(['apply', '--yes'], killing);
  expect(await run.finished).toMatchObject({ signal: 'SIGKILL' });
  await s.run(['unlock']);
  expect(await dataOf(s)).not.toEqual(before);
  await s.commit({ 'press/values.yaml': { password: OLD } });
  expect(changesOf(await planOf(s))).toEqual(['update Secret/key']);
});

test.concurrent('a new length needs consent, also in a dependency that is an archive', async ({ s, expect }) => {
  const { helm } = await useSources(s, [press]);
  s.write(chart('inner', { 'key.yaml': keyOf({ word: 'randAlphaNum (int .Values.length)' }) }));
  await s.commit({ ...chart('press', {}), 'press/values.yaml': { inner: { length: 16 } } });
  await helm('package', 'inner', '--destination=press/charts');
  await s.commit({});
  await applyCleanly(s);
  await s.commit({ 'press/values.yaml': { inner: { length: 24 } } });
  expect(risksOf(await planOf(s))).toEqual(RISK);
  expect(risksOf(await planOf(s, '--base', 'HEAD~1'))).toEqual(RISK);
  await applyCleanly(s, '--allow', 'credentials');
  expect((await dataOf(s)).word).toMatch(/^\w{24}$/);
});

test.concurrent('every edit that touches a random part arrives, with consent', async ({ s, expect }) => {
  const key = keyOf({
    letters: 'print .Values.gone (randAlphaNum 16)',
    letter: 'print (randAlphaNum 16) .Values.letter',
    ascii: 'print "word=" .Values.letter (randAscii 16)',
    encoded: 'print .Values.letter ":" (randAlphaNum 16) | b64enc',
  });
  await install(s, { 'key.yaml': key }, { gone: 'old', letter: 'a' });
  await s.commit({ 'press/values.yaml': { gone: '', letter: 'b' } });
  expect(risksOf(await planOf(s))).toEqual(RISK);
  await applyCleanly(s, '--allow', 'credentials');
  const after = await dataOf(s);
  expect({ ...after, encoded: atob(after.encoded) }).toEqual({
    letters: expect.stringMatching(/^\w{16}$/),
    letter: expect.stringMatching(/^\w{16}b$/),
    ascii: expect.stringMatching(/^word=b.{16}$/),
    encoded: expect.stringMatching(/^b:\w{16}$/),
  });
});

test.concurrent('edits around a key or beside randAscii need no consent, and differ in digest', async ({
  s,
  expect,
}) => {
  const key = keyOf({
    before: 'printf "# %s\\n%s" .Values.note (genPrivateKey "ecdsa")',
    after: 'printf "%s# %s\\n" (genPrivateKey "ecdsa") .Values.note',
    indented: 'printf "%s: |%s" .Values.note (genPrivateKey "ecdsa" | nindent 2)',
    ascii: 'printf "word=%s\\n%s\\n" (randAscii 32) .Values.note',
    bytes: 'printf "word=%s\\n%s\\n" (randBytes 32) .Values.note',
    id: 'printf "%s %s" .Values.note uuidv4',
  });
  const before = await install(s, { 'key.yaml': key }, { note: 'warehouse01' });
  const planWith = async (note: string) => {
    await s.commit({ 'press/values.yaml': { note } });
    return planOf(s);
  };
  const [other, plan] = [await planWith('warehouse03'), await planWith('warehouse02')];
  expect(risksOf(plan)).toEqual([]);
  expect(plan.targets[0].secrets).not.toBe(other.targets[0].secrets);
  expect(plan.targets[0].digest).not.toBe(other.targets[0].digest);
  expect(plan.targets[0].digest).toBe((await planOf(s)).targets[0].digest);
  await applyCleanly(s);
  expect(await dataOf(s)).toEqual(JSON.parse(JSON.stringify(before).replaceAll('warehouse01', 'warehouse02')));
});

test.concurrent('whatever a chart makes up stays, while git makes it from the same', async ({ s, expect }) => {
  const key = keyOf({
    number: 'randInt 1 100000 | toString',
    json: 'dict "word" (randAscii 40) | toJson',
    hashed: 'randAlphaNum 9 | sha256sum | trunc 20',
    mixed: 'print (randAlpha 6) (randNumeric 6) | shuffle | snakecase',
    binary: 'randBytes 32 | b64dec',
    time: 'now | date "Mon Jan 2 15:04:05"',
    signed: '(genSignedCert "a" nil nil 1 (genCA "ca" 1)).Cert',
    quoted: 'tpl "{{ randAlpha 9 }}" .',
    given: 'tpl .Values.given .',
  });
  await install(s, { 'key.yaml': key }, { given: '{{ randAlphaNum 9 }}' });
  await s.commit({ 'press/values.yaml': { given: '{{ randAlphaNum 9 }}', unused: 1 } });
  const plan = await planOf(s);
  expect([...changesOf(plan), ...risksOf(plan)]).toEqual([]);
});

test.concurrent('a key that is deleted from the live Secret is made up anew, alone', async ({ s, expect }) => {
  const before = await install(s, { 'key.yaml': keyOf({ one: 'randAlphaNum 16', two: 'randAlphaNum 16' }) });
  await s.kubectl(['patch', 'secret', 'key', '--type=json', '-p=[{"op":"remove","path":"/data/one"}]']);
  await applyCleanly(s);
  const after = await dataOf(s);
  expect(after).toEqual({ one: expect.stringMatching(/^\w{16}$/), two: before.two });
  expect(after.one).not.toBe(before.one);
});

test.concurrent('a new password in a chart of a kustomization arrives too', async ({ s, expect }) => {
  await useSources(s, [{ path: 'app' }]);
  const using = (password: string) => ({
    'app/kustomization.yaml': { helmCharts: [{ name: 'press', releaseName: 'cider', valuesInline: { password } }] },
  });
  const key = keyOf({ auth: 'bcrypt .Values.password', word: 'randAlphaNum 16' });
  await s.commit({ ...chart('app/charts/press', { 'key.yaml': key }), ...using(OLD) });
  await applyCleanly(s);
  const before = await dataOf(s);
  await s.commit(using(NEW));
  await applyCleanly(s);
  const after = await dataOf(s);
  expect([after.auth === before.auth, after.word]).toEqual([false, before.word]);
});

test
  .skipIf(!isInHistory(RELEASE_2))
  .concurrent('what 0.2.0 made up stays, and a password that it dropped arrives', async ({ s, expect }) => {
    await useSources(s, [press]);
    const cli = await buildRelease(RELEASE_2, join(s.home, RELEASE_2));
    const key = keyOf({ auth: 'bcrypt .Values.password', word: 'randAlphaNum (int .Values.length)' });
    await s.commit({ ...chart('press', { 'key.yaml': key }), 'press/values.yaml': { password: OLD, length: 16 } });
    expect(await s.start(['apply', '--yes'], { cli, input: '' }).finished).toMatchObject({ code: 0 });
    const before = await dataOf(s);
    await s.commit({ 'press/values.yaml': { password: NEW, length: 24 } });
    const plan = await planOf(s);
    expect(risksOf(plan)).toEqual([]);
    expect(plan.targets[0].findings.map(({ message }) => message).join()).toContain('data.word does not fit');
    await applyCleanly(s);
    const after = await dataOf(s);
    expect([after.auth === before.auth, after.word]).toEqual([false, before.word]);
  });

test.concurrent('a new hash of a generated password needs consent, unless the password is new too', async ({
  s,
  expect,
}) => {
  const secretOf = (fields: Record<string, string>) =>
    `{{ $p := randAlphaNum 16 }}{{ $q := randAlphaNum 16 }}\n${keyOf(fields)}`;
  await install(s, { 'key.yaml': secretOf({ pw: '$p' }) });
  await s.commit(chart('press', { 'key.yaml': secretOf({ pw: '$p', auth: 'htpasswd "admin" $p' }) }));
  expect(risksOf(await planOf(s))).toEqual(RISK);
  await s.commit(chart('press', { 'key.yaml': secretOf({ pw: '$p', other: '$q', auth: 'htpasswd "admin" $q' }) }));
  expect(risksOf(await planOf(s))).toEqual([]);
});
