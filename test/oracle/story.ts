// A story is data: what is committed, and what happens around each apply.

import fc from 'fast-check';
import { DISTURBANCES, type DisturbanceName } from './disturbances.js';
import { EDITS, type EditName, OPERATIONS } from './edits.js';
import { HAND_EDITS, type HandEditName } from './hand-edits.js';

export interface Chapter {
  /** A commit with these edits, a commit that takes back the last one, or `gateplan rollback`. */
  change: EditName[] | 'revert' | 'rollback';
  /** The user allows none of its risks. */
  refuses?: boolean;
  /** Between the plan and its apply. */
  handEdit?: HandEditName;
  /** After this many writes. */
  killAt?: number;
  /** Unless the apply is killed: what strikes, and after which share of the plan's writes. */
  disturbance?: { name: DisturbanceName; percent: number };
}

export type Story = Chapter[];

const sometimes = <T>(weight: number, value: fc.Arbitrary<T>) =>
  fc.oneof(
    { withCrossShrink: true },
    { arbitrary: fc.constant(undefined), weight: 10 - weight },
    { arbitrary: fc.noShrink(value), weight },
  );
const oneOf = <T extends object>(table: T) => fc.noShrink(fc.constantFrom(...(Object.keys(table) as (keyof T)[])));

const [RESTORE, ...others] = OPERATIONS;
const operations = fc.noShrink(fc.constantFrom(...others));
const disturbances = sometimes(9, fc.record({ name: oneOf(DISTURBANCES), percent: fc.integer({ min: 0, max: 99 }) }));

const chapters: fc.Arbitrary<Chapter> = fc.record({
  change: fc.oneof(
    { arbitrary: fc.uniqueArray(oneOf(EDITS), { minLength: 1, maxLength: 3 }), weight: 5 },
    { arbitrary: fc.uniqueArray(operations, { minLength: 2, maxLength: 2 }), weight: 4 },
    { arbitrary: fc.noShrink(fc.constantFrom('revert' as const, 'rollback' as const)), weight: 1 },
  ),
  refuses: sometimes(1, fc.constant(true)),
  handEdit: sometimes(3, oneOf(HAND_EDITS)),
  killAt: sometimes(1, fc.oneof(fc.integer({ min: 2, max: 12 }), fc.integer({ min: 13, max: 60 }))),
  disturbance: disturbances,
});

/** These edits change nothing unless another edit came first, which chance alone seldom arranges. */
const REMOVAL_AFTER: Partial<Record<EditName, EditName>> = {
  'upgrade with a Job': 'remove the Job',
  'upgrade with a Job that fails': 'remove the Job',
  'upgrade with a Job, after a snapshot': 'restore from before the Job',
  'add a CRD, or take a field from it': 'remove the CRD',
};

const episodes: fc.Arbitrary<Chapter[]> = fc
  .tuple(chapters, sometimes(8, operations), disturbances)
  .map(([chapter, beside, disturbance]) => {
    const edits = Array.isArray(chapter.change) ? chapter.change : [];
    const removals = [...new Set(edits.flatMap((edit) => REMOVAL_AFTER[edit] ?? []))];
    const change = removals.includes(RESTORE) ? [...removals, beside] : removals;
    return beside && removals.length > 0 ? [chapter, { change, disturbance }] : [chapter];
  });

export const stories: fc.Arbitrary<Story> = fc
  .noBias(fc.array(episodes, { minLength: 1, maxLength: 12, size: 'max' }))
  .map((story) => story.flat());

export function tell(story: Story): string {
  const lines = story.map(({ change, refuses, handEdit, killAt, disturbance }, index) =>
    [
      `${index + 1}. ${typeof change === 'string' ? `A ${change}` : `Commit: ${change.join('; ')}`}.`,
      refuses && 'No risk is allowed.',
      handEdit && `After the plan, by hand: ${handEdit}.`,
      killAt && `The apply is killed after ${killAt} writes.`,
      disturbance && !killAt && `After ${disturbance.percent}% of its writes, ${disturbance.name}.`,
    ]
      .filter(Boolean)
      .join(' '),
  );
  return lines.join('\n');
}
