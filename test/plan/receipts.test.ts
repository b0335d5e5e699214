import { expect, test } from 'vitest';
import { completionOf, receiptOf, type Task, taskOf } from '../../src/plan/receipts.js';

const key = 'StatefulSet.apps/shop/db';

// Earlier releases have stored these very keys and fields.
test.for<[Task, string, object]>([
  [{ is: 'job', key, spec: 'abc', stopped: { db: [] } }, key, { spec: 'abc', stopped: { db: [] } }],
  [{ is: 'pre-delete', key, spec: 'abc' }, `${key} pre-delete`, { spec: 'abc' }],
  [{ is: 'restart', key, count: '2' }, `${key} restart`, { spec: '2' }],
  [{ is: 'rotation', key }, `${key} rotation`, { spec: '' }],
  [{ is: 'turn', key, ordinal: '1', oldUid: 'u' }, `${key} member 1`, { spec: 'u' }],
  [{ is: 'release', key: 'shop/db', inputs: 'abc', revision: 3 }, 'release shop/db', { spec: 'abc', revision: 3 }],
])('%j is stored as it always was, and read back', ([task, storedKey, fields]) => {
  const entry = receiptOf(task, 'due');
  expect(entry).toEqual({ type: 'receipt', key: storedKey, receipt: { ...fields, outcome: 'due' } });
  expect(taskOf(entry.key, entry.receipt)).toEqual(task);
  expect(completionOf(task).type).toBe(['turn', 'rotation'].includes(task.is) ? 'forget' : 'receipt');
});
