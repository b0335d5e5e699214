import { stripVTControlCharacters } from 'node:util';
import { describe, expect, test } from 'vitest';
import { formatPlan } from '../../src/report/format-plan.js';
import { diffValues } from '../../src/report/line-diff.js';
import { fenced, prose } from '../../src/report/markdown/literal.js';
import { ranges } from '../../src/report/steps.js';
import { db, sampleTarget, sealedPlan } from '../helpers/plan-sample.js';

const show = (overrides = {}, options = {}) => formatPlan(sealedPlan(sampleTarget(overrides)), options);
const idle = { changes: [], steps: [], findings: [], consequences: [] };
const updating = (...fields: any[]) => ({ changes: [{ action: 'update', object: db, checked: 'local', fields }] });

const LANDMARKS = {
  text: [
    'Plan: 1 to create, 1 to update, 1 to delete, 12 unchanged.',
    '1a2b3c4',
    'DESTROYS',
    'DOWNTIME',
    'Runs',
    'deploy/db.yaml:40',
    'taken from kubectl-edit',
    '- postgres:16',
    'cannot be changed in place',
    'activeDeadlineSeconds: 9223372036854775807',
    '6. Run Job upgrade',
    'after 5: it runs while db is stopped',
    'the Job completes (up to 30m)',
    'Digest:',
  ],
  markdown: [
    'this plan destroys data and causes downtime',
    'Plan: 1 to create, 1 to update, 1 to delete, 12 unchanged.',
    '**Destroys:**',
    '**Downtime:**',
    'deploy/db.yaml:40',
    '**Runs:**',
    '| 6 | Run Job upgrade | 5: it runs while db is stopped | the Job completes (up to 30m)',
    'taken from kubectl-edit',
    '- postgres:16',
    'cannot be changed in place',
    'activeDeadlineSeconds: 9223372036854775807',
    '1a2b3c4',
    'Digest of',
  ],
};

test.each(Object.entries(LANDMARKS))('%s leads with the verdict and the gravest consequence', (format, landmarks) => {
  const output = show({}, { format });
  expect(landmarks.filter((landmark) => !output.includes(landmark))).toEqual([]);
  expect(landmarks.toSorted((a, b) => output.indexOf(a) - output.indexOf(b))).toEqual(landmarks);
  expect(output).toContain('checked at its step');
  expect(output).not.toContain('gateplan/owner');
});

test('colour adds nothing but colour', () => {
  expect(show({}, { color: true })).not.toBe(show());
  expect(stripVTControlCharacters(show({}, { color: true }))).toBe(show());
});

test('says "No changes." only when that is known', () => {
  expect(show(idle)).toMatch(/^No changes\. 12 objects unchanged\. [^\n]*\n$/);
  expect(show({ changes: [] })).toMatch(/^Plan: 9 steps to finish/);
  expect(show({ ...idle, basis: 'commit' })).not.toMatch(/no changes/i);
  expect(show({ ...idle, findings: [{ severity: 'blocker', code: 'x', message: 'm' }] })).not.toMatch(/no changes/i);
});

test('a blocked plan is shown whole, and ends with why', () => {
  const output = show({
    findings: [{ severity: 'blocker', code: 'shrink', object: db, message: 'It cannot shrink.' }],
  });
  expect(output).toContain('9. Delete scratch');
  expect(output).toMatch(
    /blocked by 1 blocker.*\n {2}\[shrink\] shop\/StatefulSet\/db: It cannot shrink\.\nFor more: gateplan explain shrink\n$/,
  );
});

test('a secret field shows only its key and its fate', () => {
  const secret = (key: string, sides: object) => ({ path: ['data', key], secret: true, ...sides });
  const output = show(
    updating(
      secret('a', { after: 'MASK' }),
      secret('b', { before: 'MASK', after: 'MASK' }),
      secret('c', { before: 'MASK' }),
    ),
  );
  expect(output).toMatch(/data\.a\s+\(secret value added\)\s+data\.b\s+\(secret value changed\)\s+data\.c\s+.*removed/);
  expect(output).not.toContain('MASK');
});

describe('diffs', () => {
  const signs = { added: '+', removed: '-', context: ' ', remark: '#', field: '' };
  const diff = (before: unknown, after: unknown) =>
    diffValues(before, after).map((line) => signs[line.type] + line.text);
  const numbered = (length: number) => Array.from({ length }, (_, n) => `line ${n}`);

  test.each([
    [2, '2', ['-2', '+"2"']],
    [true, 'true', ['-true', '+"true"']],
    [null, '', ['-null', '+""']],
    ['a', 'a ', ['-a', '+"a "']],
    [
      ['a', 1],
      ['a', '1'],
      [' - a', '-- 1', '+- "1"'],
    ],
    ['a\n', 'a', [' a', '#the newline at the end is removed']],
    ['a b\n', 'a\tb \n', ['-a·b', '+a→b·', '#only whitespace differs: · is a space, → a tab']],
  ])('%j to %j', (before, after, expected) => expect(diff(before, after)).toEqual(expected));

  test('a long text shows the changed line in its context', () => {
    const text = numbered(20).join('\n');
    expect(diff(text, text.replace('line 0', 'new'))).toEqual([
      '-line 0',
      '+new',
      ' line 1',
      ' line 2',
      ' line 3',
      '#16 unchanged lines',
    ]);
  });

  test('gives up on a hopeless one', () => {
    const lines = numbered(1500);
    expect(diff(lines.join('\n'), lines.toReversed().join('\n'))).toEqual(['#replaced (1500 lines by 1500 lines)']);
  });
});

describe("users' text", () => {
  const hostile = 'x\n::error::a\n  ::stop-commands::b\r::warning::c ##[error]d \u001b[2J\u009b\u202e\n```\n</details>';

  test.each(['text', 'markdown', 'json'])('commands no terminal or runner in %s', (format) => {
    const output = show(
      {
        ...updating({ path: [hostile], before: `${hostile}\n1`, after: `${hostile}\n2`, takenFrom: [hostile] }),
        name: hostile,
        findings: [{ severity: 'blocker', code: 'x', message: hostile, next: hostile, origin: { file: hostile } }],
        consequences: [{ type: 'run', object: { ...db, name: hostile }, message: hostile }],
      },
      { format },
    );
    expect(output).toContain('stop-commands');
    expect(output).not.toMatch(/^\s*::|##\[|(?!\n)[\p{Cc}\p{Cf}]/mu);
  });

  test('is no markup in Markdown', () => {
    expect(prose('Ask @name about #1, GH-2 or www.example.com')).toBe(
      'Ask `@name` about `#1`, `GH-2` or `www.example.com`',
    );
    expect(prose('[a](https://b) *c* :tada:')).toBe('`[a](https://b)` `*c*` `:tada:`');
    expect(prose('a|b `c </details>')).toBe(
      '<code>a&#124;b</code> <code>&#96;c</code> <code>&#60;/details&#62;</code>',
    );
    expect(fenced(['````'])).toEqual(['`````text', '````', '`````']);
  });
});

test('runs of steps are compressed', () => {
  expect(ranges([9, 1, 2, 3, 3, 5, 6])).toBe('1-3, 5, 6, 9');
});

test('like consequences are told once, and name every object', () => {
  const consequence = (name: string, message: string) => ({ type: 'restart', object: { ...db, name }, message });
  const consequences = [consequence('a', 'restarts'), consequence('b', 'waits'), consequence('c', 'restarts')];
  expect(show({ consequences }, { format: 'text' })).toMatch(/StatefulSet\/a, c\n +each restarts\n.*\/b\n +waits\n/);
  expect(show({ consequences }, { format: 'markdown' })).toContain('StatefulSet/a`, `c`: each restarts');
});

test.each(['delete', 'forget'])('a %s is not said to be unchecked', (action) => {
  const changes = [{ action, object: db, checked: 'local', fields: [] }];
  expect(show({ changes }, { format: 'text' })).not.toContain('Compared locally');
});
