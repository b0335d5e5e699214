import { annotateClaim, database, deploy, recordedPasswords } from '../../helpers/databases.js';
import { applyCleanly, findingsOf, planOf } from '../../helpers/expectations.js';
import { exited } from '../../helpers/recovery.js';
import { secret } from '../../lab/manifests.js';
import { chart, useSources } from '../../lab/renderers.js';
import { test } from '../../lab/scenario.js';

const env = [{ name: 'POSTGRES_PASSWORD', valueFrom: { secretKeyRef: { name: 'login', key: 'password' } } }];
const db = database({ replicas: 1, container: { env } });
const login = (password: string) => secret('login', { password });
const forget = (s, ...marks: string[]) =>
  annotateClaim(s, 'data-db-0', Object.fromEntries(marks.map((mark) => [mark, null])));
const MARK = 'passwords.gateplan/POSTGRES_PASSWORD';

test.concurrent('a database that comes back to its PVC must have the password that it had', async ({ s, expect }) => {
  await deploy(s, db, login('first-password'));
  await applyCleanly(s);
  expect(await recordedPasswords(s, 'first-password')).toEqual(['first-password']);

  // As an earlier release left it.
  await forget(s, MARK);
  await deploy(s, login('second-password'));
  exited(0, await s.apply('--allow', 'stranded-data'));
  await deploy(s, db, login('second-password'));
  expect(exited(3, await s.plan())).toContain('in Secret/login is not the password that opens data-db-0');
  await deploy(s, db, login('first-password'));
  expect(findingsOf(await planOf(s))).toEqual([]);

  // The control: only the record shows it.
  await forget(s, MARK);
  await deploy(s, db, login('second-password'));
  await applyCleanly(s);
});

test.concurrent('a generated password that was deleted is not made up anew unasked', async ({ s, expect }) => {
  const generated = `{apiVersion: v1, kind: Secret, metadata: {name: login}, data: {password: {{ randAlphaNum 24 | b64enc }} } }`;
  await useSources(s, [{ helm: { chart: 'store', release: 'store' } }]);
  await s.commit(chart('store', { 'db.yaml': [db], 'login.yaml': generated }));
  await applyCleanly(s);
  const { data } = await s.get('Secret', 'login');
  expect(await recordedPasswords(s, atob(data.password))).toEqual([atob(data.password)]);

  await s.api.delete('Secret', 'login');
  expect(findingsOf(await planOf(s))).toContain('risk credentials StatefulSet/db');
  await forget(s, MARK);
  expect(findingsOf(await planOf(s))).toContain('risk credentials StatefulSet/db');
  await s.api.create({ ...secret('login', {}), data });
  await applyCleanly(s);
});
