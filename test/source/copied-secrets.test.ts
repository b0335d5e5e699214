import { hash } from 'node:crypto';
import { expect, test } from 'vitest';
import { withCopiedSecrets } from '../../src/source/copied-secrets.js';

const sum = hash('sha256', 'hunter2bbb');
const secret = { apiVersion: 'v1', kind: 'Secret', metadata: { name: 's' }, stringData: { password: 'hunter2bbb' } };
const hiddenIn = (object: object) =>
  withCopiedSecrets([secret, object].map((one) => ({ object: one, origin: { file: 'a.yaml' } })) as any)[1].secretPaths;
const workload = (metadata: object, matchLabels = {}) => ({
  apiVersion: 'apps/v1',
  kind: 'Deployment',
  metadata: { name: 'api' },
  spec: { selector: { matchLabels }, template: { metadata } },
});

test('a file with the hash of a password is secret, and one with another hash is not', () => {
  const data = { users: `<password_sha256_hex>${sum}</password_sha256_hex>`, other: hash('sha256', 'other') };
  expect(hiddenIn({ apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: 'c' }, data })).toEqual([['data', 'users']]);
});

test.for([
  ['annotations', sum.slice(0, 8)],
  ['annotations', sum.slice(0, 7)],
  ['annotations', '377422831'],
  ['labels', `r${sum.slice(0, 10)}`],
])('a pod with %s of %s has a secret there', ([field, rev]) => {
  expect(hiddenIn(workload({ [field]: { app: 'api', rev } }))).toEqual([
    ['spec', 'template', 'metadata', field, 'rev'],
  ]);
});

test('a label that a selector names stays usable', () => {
  const labels = { rev: sum.slice(0, 10) };
  expect(hiddenIn(workload({ labels }, labels))).toBeUndefined();
});
