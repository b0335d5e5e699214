import fc from 'fast-check';
import { expect, test } from 'vitest';
import { GateplanError } from '../../src/base/problem.js';
import { inertJson, parsePlan, serializePlan } from '../../src/plan/plan-file.js';
import { sampleTarget, sealedPlan } from '../helpers/plan-sample.js';

const plan = sealedPlan(sampleTarget());
const text = serializePlan(plan);

test('reads back what it wrote, 64-bit integers included, also with a BOM and CRLF', async () => {
  expect(text).toContain(': 9223372036854775807');
  expect(await parsePlan(text, 'p')).toEqual(plan);
  expect(await parsePlan(`\ufeff${text.replaceAll('\n', '\r\n')}`, 'p')).toEqual(plan);
});

test.each([
  ['an empty file', '', 'plan-truncated', 1],
  ['a truncated file', '{"format": "hunter2', 'plan-truncated', 1],
  ['YAML', 'password: hunter2', 'not-a-plan', 1],
  ['other JSON', '{"password": "hunter2"}', 'not-a-plan', 1],
  ['a newer version', text.replace('"version": 1', '"version": 4'), 'plan-too-new', 1],
  ['an unknown action', text.replace('"type": "patch"', '"type": "hunter2"'), 'plan-altered', 4],
  ['an edited step', text.replace('"replicas": 0', '"replicas": 1'), 'plan-altered', 4],
  ['an edited commit', text.replace('1a2b', 'ffff'), 'plan-altered', 4],
])('refuses %s, and quotes none of it', async (_name, content, code, exitCode) => {
  const error = await parsePlan(content, 'p.json').catch((thrown) => thrown);
  expect(error).toMatchObject({ exitCode, problems: [{ code, origin: { file: 'p.json' } }] });
  expect(JSON.stringify(error.problems)).not.toContain('hunter2');
});

test('any damage gives a clear error or the same plan', async () => {
  const damage = fc.tuple(fc.nat(text.length), fc.nat(40), fc.oneof(fc.string(), fc.json({ maxDepth: 1 })));
  const property = fc.asyncProperty(damage, async ([at, length, insert]) => {
    const result = await parsePlan(text.slice(0, at) + insert + text.slice(at + length), 'p').catch((error) => error);
    if (!(result instanceof GateplanError)) expect(result).toEqual(plan);
  });
  await fc.assert(property, { seed: 1, numRuns: 1000 });
});

test('JSON output is inert, and means the same', () => {
  const value = { text: '###[error] \\##[x] \u009b31m \u202e' };
  expect(inertJson(value)).not.toMatch(/##\[|[\u009b\u202e]/);
  expect(JSON.parse(inertJson(value))).toEqual(value);
});
