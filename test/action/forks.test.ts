import { expect, test } from 'vitest';
import { isUntrustedFork } from '../../src/action/forks.js';
import { readInputs } from '../../src/action/inputs.js';

test.for<[string, object, boolean]>([
  ["another's repository", { head: { repo: { full_name: 'mallory/shop' } } }, true],
  ['a fork that has been deleted', { head: { repo: null } }, true],
  ['a branch', { head: { repo: { full_name: 'Acme/Shop' } } }, false],
  ['a fork, once merged', { head: { repo: { full_name: 'mallory/shop' } }, merged_at: '2026-01-01' }, false],
])('whether a pull request from %s is kept from the cluster', ([, pull, expected]) => {
  const event = { name: 'pull_request', repository: 'acme/shop', payload: { pull_request: pull } } as any;
  expect(isUntrustedFork(event, readInputs({}))).toBe(expected);
  expect(isUntrustedFork(event, readInputs({ INPUT_TRUST_FORKS: 'true' }))).toBe(false);
});
