import { createHash } from 'node:crypto';
import { expect, test } from 'vitest';
import { hashOfFiles } from '../../src/source/files.js';

test('the hash of some files, which plans store, is of their sorted names, sizes and contents', () => {
  const files = new Map([
    ['b/c.yaml', Buffer.from('é')],
    ['a', Buffer.from('one')],
    ['B', Buffer.alloc(0)],
  ]);
  expect(hashOfFiles(files)).toBe(`sha256:${createHash('sha256').update('B 0\na 3\noneb/c.yaml 2\né').digest('hex')}`);
});
