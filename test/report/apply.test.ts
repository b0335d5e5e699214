import { expect, test } from 'vitest';
import { formatApplyResult } from '../../src/report/text/apply-result.js';
import { painter } from '../../src/report/text/paint.js';
import { Progress } from '../../src/report/text/progress.js';

const ref = (kind: string, name: string) => ({ apiVersion: 'v1', kind, namespace: 'shop', name });
const step = (number: number, title = `Step ${number}`) => ({ id: title, number, title });

test('a failed apply says what is done, what failed and why, what is stopped, and how to go on', () => {
  const failure = {
    wants: 'the Job completes',
    detail: 'it failed',
    evidence: [
      { object: ref('Pod', 'up-x'), events: ['BackOff'], log: { container: 'pg', lines: ['::error::\u001b[2J'] } },
    ],
    wayOut: 'Fix the Job,\nor restore.',
  };
  const steps = [
    { ...step(1, 'Stop db'), outcome: 'done' },
    { ...step(2, 'Run up'), outcome: 'failed', ...failure },
    { ...step(3, 'Start db'), outcome: 'not-started' },
  ];
  const target: any = {
    target: 'shop',
    outcome: 'failed',
    elapsedMs: 61_000,
    steps,
    held: [ref('StatefulSet', 'db')],
    problems: [],
  };
  expect(formatApplyResult({ exitCode: 5, targets: [target] }, { continueWith: 'gateplan apply p.json' })).toBe(
    `Target shop failed: 1 of 3 steps done in 1m1s.

Done
  1. Stop db

Failed at step 2: Run up
  Wants: the Job completes
  Sees:  it failed
  Events of shop/Pod/up-x:
    | BackOff
  Log of shop/Pod/up-x, container pg:
    | ::error::\\u001b[2J
  Next:  Fix the Job,
         or restore.

Not done
  3. Start db

Left stopped, paused or held until an apply finishes
  shop/StatefulSet/db

If the fix is in git, commit it and apply the new plan. Otherwise, once the cause is gone, continue with:
  gateplan apply p.json
`,
  );
});

test('progress floods neither a log nor a terminal', () => {
  const progress = new Progress(painter({}));
  const wait = (number: number, sees: string) =>
    progress.record({ type: 'step-waiting', target: 't', step: step(number), wants: '3 ready', sees }, 0);
  progress.record({ type: 'target-started', target: 't', digest: '', steps: 99, resumed: false }, 0);
  wait(1, '0');
  expect(progress.dueWaits(0)).toEqual(['[ 1/99] waiting Step 1', '    wants: 3 ready', '    sees:  0']);
  wait(1, '1');
  expect([1000, 5000, 20_000, 65_000].map((now) => progress.dueWaits(now).length)).toEqual([0, 2, 0, 2]);
  for (let number = 2; number <= 99; number++) wait(number, '0');
  expect(progress.dueWaits(80_000).filter((line) => line.includes('waiting'))).toHaveLength(10);
  expect(progress.board(80_000, 16)).toHaveLength(16);
});
