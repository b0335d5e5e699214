import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expectSameReview } from '../helpers/same-review.js';
import { IS_FULL_RUN } from '../lab/sample.js';
import { createScenario, startPrivateLab, testOnPrivateLab } from '../lab/scenario.js';
import { expectNoBlindPass } from './blind-plans.js';
import { exampleNames, hasBefore, loadExample, stage } from './examples.js';

// Examples choose their own namespaces and CRDs, so they keep off the shared lab.
const test = testOnPrivateLab();

function withoutVolatileParts(plan: string, commit: string): string {
  return plan
    .replace(/\b[0-9a-f]{7,40}\b/g, (hex) => (commit.startsWith(hex) ? 'COMMIT' : hex))
    .replace(/127\.0\.0\.1:\d+/g, 'ADDRESS')
    .replace(/pvc-[0-9a-f-]{36}/g, 'pvc-UID')
    .replace(/(gateplan-new-\S+-)[0-9a-f]{8}\b/g, '$1ID')
    .replace(/(Digest: )\S+/g, '$1DIGEST');
}

test.concurrent.for(exampleNames())(
  '%s gives its plan.txt, and applies',
  async (name, { lab, expect, onTestFinished, skip }) => {
    const example = await loadExample(name);
    skip(example.lab !== undefined && !IS_FULL_RUN, 'it needs clusters of its own, so only a full run has it');
    const own = example.lab && (await startPrivateLab(example.lab));
    if (own) onTestFinished(own.stop);
    const s = await createScenario(own ?? lab);
    onTestFinished(s.close);
    await stage(example, s);

    if (hasBefore(example)) await expectSameReview(s, expect, 'HEAD~1', name, []);
    await expectNoBlindPass(s, expect);

    const saved = join(s.home, 'plan.json');
    const plan = await s.run(['plan', '--out', saved]);
    expect(plan.code, plan.stdout + plan.stderr).toBe(0);
    const text = withoutVolatileParts(plan.stdout, await s.git(['rev-parse', 'HEAD']));
    const file = join(example.dir, 'plan.txt');
    if (process.env.GATEPLAN_UPDATE_EXAMPLES === '1') writeFileSync(file, text);
    expect.soft(text, 'GATEPLAN_UPDATE_EXAMPLES=1 rewrites plan.txt').toBe(readFileSync(file, 'utf8'));

    const apply = await s.run(['apply', saved]);
    expect(apply.code, apply.stdout + apply.stderr).toBe(0);
    const again = await s.run(['plan', '--detailed-exitcode']);
    expect(again.code, again.stdout + again.stderr).toBe(0);
  },
);
