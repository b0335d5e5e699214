// Most faults lie where two features meet. `planFrom` holds each plan that is not blocked against the invariants.
import { expect, test } from 'vitest';
import { isBlocked } from '../../src/plan/model.js';
import { allCombinations, situationOf } from '../helpers/combinations.js';
import { planFrom } from '../helpers/planning.js';
import { IS_FULL_RUN } from '../lab/sample.js';

/** A prime, so that a sample runs through the values of every feature. */
const STRIDE = IS_FULL_RUN ? 1 : 307;

test('every combination of features is blocked, or keeps the invariants', { timeout: 3_600_000 }, async () => {
  const sample = allCombinations().filter((_, index) => index % STRIDE === 0);
  let unblocked = 0;
  for (const combination of sample) {
    const plan = await planFrom(situationOf(combination)).catch((cause) => {
      throw new Error(JSON.stringify(combination), { cause });
    });
    if (!isBlocked(plan)) unblocked++;
  }
  expect(unblocked).toBeGreaterThan(sample.length / 4);
});
