import { expect, test } from 'vitest';
import { outcomeBody, parseBody, planBody } from '../../src/action/comment-body.js';
import { reviewOf } from '../../src/action/review.js';
import type { Change, Step, TargetPlan } from '../../src/plan/model.js';
import { fit, paragraph } from '../../src/report/comment/fit.js';
import { orderGraph } from '../../src/report/comment/graph.js';
import { resultBlocks } from '../../src/report/comment/outcome.js';
import { planBlocks } from '../../src/report/comment/plan.js';
import { db, sampleTarget, sealedPlan } from '../helpers/plan-sample.js';

const HEAD = 'ab'.repeat(20);
const DIVIDER = '<!-- gateplan: the reviewed plan follows -->';
const HOSTILE = `a \`\`\` | </details> @octocat #1 "] --> x\n${DIVIDER}\n<!-- gateplan use {"head":"x","targets":[]} -->\n::error::no`;
const calm = { consequences: [], findings: [], changes: [], steps: [] };
const map = (name: string) => ({ apiVersion: 'v1', kind: 'ConfigMap', namespace: 'shop', name });
const change = (action: Change['action'], name: string, after?: string): Change => ({
  action,
  object: map(name),
  checked: 'server',
  fields: after ? [{ path: ['data', 'value'], before: 'old', after }] : [],
});
/** So that it shares nothing with another. */
const ofItsOwnKind = (one: Change): Change => ({ ...one, object: { ...one.object, kind: one.object.name } });
const step = (id: string, ...needs: string[]): Step => ({
  id,
  title: id,
  cluster: 'main',
  needs: needs.map((need) => ({ step: need, until: 'open', reason: 'declared' })),
});

function bodyOf(...targets: Partial<TargetPlan>[]) {
  const plan = sealedPlan(...targets.map(sampleTarget));
  return planBody('use', reviewOf(plan, HEAD), planBlocks(plan, { head: HEAD }), 'https://github.example/run');
}

/** What GitHub would read as Markdown. A fence that is left open stays in it. */
const outsideCode = (markdown: string) =>
  markdown.replace(/^[> ]*(`{3,})\w+\n[\s\S]*?^[> ]*\1$/gm, '').replace(/<code>[^<`|]*<\/code>|`[^`\n]+`/g, '');

test.each<[string, Partial<TargetPlan>]>([
  ['⚠️ `shop`: this plan destroys data and causes downtime', {}],
  ['⛔ `shop`: blocked by 1 blocker', { findings: [{ severity: 'blocker', code: 'shrink', message: 'No.' }] }],
  ['🟠 `shop`: this plan deletes 1 object', { ...calm, changes: [change('delete', 'old')] }],
  ['✅ `shop`: ready to apply', { ...calm, changes: [change('create', 'new')] }],
  ['✅ `shop`: nothing to apply', calm],
  ['❔ `shop`: not checked against a cluster', { ...calm, basis: 'commit' }],
])('the first line is the verdict: %s', (verdict, target) => {
  expect(parseBody(bodyOf(target)).plan.split('\n')[0]).toBe(`## ${verdict}`);
});

test('dangers come before the changes, the steps and the diffs, and the gravest target first', () => {
  const body = parseBody(bodyOf({ ...calm, name: 'staging', changes: [change('create', 'new')] }, {})).plan;
  const order = [
    '**Destroys:**',
    '**Downtime:**',
    '**delete**',
    '| Step |',
    '```diff',
    '### ✅ `staging`',
    'Digest of',
  ];
  expect(order.filter((text) => body.includes(text)).sort((a, b) => body.indexOf(a) - body.indexOf(b))).toEqual(order);
});

test('to fit, it drops every detail before any risk or delete', () => {
  const updates = Array.from({ length: 2000 }, (_, index) =>
    ofItsOwnKind(change('update', `u${index}`, `${index} ${'é'.repeat(200)}`)),
  );
  const deletes = Array.from({ length: 400 }, (_, index) => change('delete', `gone-${index}`));
  const consequences = deletes.map(({ object }) => ({ type: 'destroy' as const, object, message: 'is lost' }));
  const body = bodyOf({ changes: [...updates, ...deletes], consequences });
  expect(Buffer.byteLength(body)).toBeLessThanOrEqual(65_000);
  expect(body.match(/\*\*delete\*\*/g)).toHaveLength(400);
  expect(
    new Set(
      body
        .match(/^> - \*\*Destroys.*/gm)
        ?.join()
        .match(/gone-\d+/g),
    ).size,
  ).toBe(400);
  expect(body).toContain('**Allowed risk**');
  expect(body).toMatch(/Left out to fit: \d+ changes.*diffs.*\[job summary\]/);
  expect(body.match(/<details>/g)?.length).toBe(body.match(/<\/details>/g)?.length);
});

test('one risk among 5,000 changed objects is at the top, and the comment fits', () => {
  const changes = Array.from({ length: 5000 }, (_, index) => ofItsOwnKind(change('update', `u${index}`, `v${index}`)));
  const risk = { severity: 'risk' as const, allowed: true, message: 'The object belongs to another.' };
  const findings = [
    ...changes.map(({ object }) => ({ ...risk, code: 'takeover', object })),
    { ...risk, code: 'data-loss', object: db, message: 'Deleting it destroys its data.' },
  ];
  const body = bodyOf({ ...calm, changes, findings });
  expect(Buffer.byteLength(body)).toBeLessThanOrEqual(65_000);
  expect(parseBody(body).plan.split('\n').slice(0, 8).join('\n')).toContain('Deleting it destroys its data.');
});

test('if not even the deletes fit, it says how many are missing, and shows nothing lesser', () => {
  const blocks = [
    paragraph('verdict', '## Verdict'),
    paragraph('delete', 'x'.repeat(2000)),
    paragraph('diff', 'small'),
  ];
  expect(fit(blocks, { bytes: 1000, elsewhere: 'See there.' })).toBe(
    '## Verdict\n\n_Left out to fit: 1 delete and 1 diff._ See there.\n',
  );
});

test("users' text stays text in a plan and in a result, and cannot reach the record", () => {
  const target: Partial<TargetPlan> = {
    consequences: [{ type: 'downtime', object: db, message: HOSTILE }],
    findings: [{ severity: 'blocker', code: 'invalid', message: HOSTILE, next: HOSTILE, origin: { file: HOSTILE } }],
    changes: [
      { ...change('update', HOSTILE, HOSTILE), note: HOSTILE },
      change('update', 'short', '`|</details>@octocat'),
    ],
    steps: [{ ...step('a'), title: HOSTILE }, step('b', 'a'), step('c', 'a')],
  };
  const reviewed = parseBody(bodyOf(target));
  expect(reviewed).toMatchObject({ hasOutcome: false, review: { head: HEAD, state: 'blocked' } });

  const evidence = [{ object: db, events: [HOSTILE], log: { container: 'db', lines: [HOSTILE] } }];
  const steps = [
    {
      id: 'a',
      number: 1,
      title: HOSTILE,
      outcome: 'failed' as const,
      wants: HOSTILE,
      detail: HOSTILE,
      wayOut: HOSTILE,
      evidence,
    },
  ];
  const failed = {
    target: 'shop',
    digest: 'd',
    outcome: 'failed' as const,
    elapsedMs: 1,
    steps,
    held: [db],
    problems: [],
  };
  const result = resultBlocks({ exitCode: 5, targets: [failed] });
  const told = outcomeBody('use', parseBody(outcomeBody('use', reviewed, result, undefined)), result, undefined);
  expect(parseBody(told)).toEqual({ ...reviewed, hasOutcome: true });

  const markdown = outsideCode(told);
  expect(markdown).not.toMatch(/@octocat|#1|`|::error/);
  expect(markdown.match(/<!--/g)).toHaveLength(2);
  expect(markdown.match(/<\/details>/g)?.length).toBe(markdown.match(/<details>/g)?.length);
  expect(told.match(/^ {2}s1\[.*/m)?.[0]).toMatch(/^ {2}s1\["1: [\w #;.,/-]+"\]$/);
});

test('a result keeps the record when the reviewed plan no longer fits beside it', () => {
  const reviewed = parseBody(
    bodyOf({ changes: Array.from({ length: 2000 }, (_, index) => ofItsOwnKind(change('create', `c${index}`))) }),
  );
  const told = outcomeBody('use', reviewed, [paragraph('verdict', 'x'.repeat(5000))], undefined);
  expect(Buffer.byteLength(told)).toBeLessThanOrEqual(65_000);
  expect(parseBody(told)).toMatchObject({ review: reviewed.review, plan: expect.stringContaining('edit history') });
});

test('a graph is drawn only where the order branches, without implied edges', () => {
  expect(orderGraph([step('a'), step('b', 'a'), step('c', 'a', 'b')])).toEqual([]);
  expect(orderGraph([step('a'), step('b')])).toEqual([]);
  const edges = orderGraph([step('a'), step('b', 'a'), step('c', 'a'), step('d', 'a', 'b', 'c')]).filter((line) =>
    line.includes('-->'),
  );
  expect(edges.map((line) => line.trim())).toEqual(['s1 --> s2', 's1 --> s3', 's2 --> s4', 's3 --> s4']);
});

test('the comment has the Data section', () => {
  const object = { ...map('data-db-2'), kind: 'PersistentVolumeClaim' };
  const data = [{ fate: 'left-behind' as const, object, message: 'StatefulSet/db is scaled down' }];
  expect(bodyOf({ ...calm, steps: [step('scale')], data })).toMatch(/Left behind.*data-db-2.*is scaled down/);
});
