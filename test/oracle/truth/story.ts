// A story of one database: what is committed, and how its user goes back.
import fc from 'fast-check';
import { EDITS, type EditName, type Setting } from './application.js';

const MOVES = {
  commit: 8,
  revert: 2,
  rollback: 2,
  'remove and reinstall': 2,
  'restore in git': 2,
  'restore in git, with the old password': 1,
  'delete the Secret': 1,
  take: 3,
  'restore by command': 2,
};

/** The moves that release 0.2.0 has no command for. */
export const NEW_MOVES = ['take', 'restore by command'];

export interface Chapter {
  move: keyof typeof MOVES;
  /** For a commit, and for a reinstall. */
  edits: EditName[];
  /** What the user tries first if an upgrade fails, and what they do if that is refused. */
  tries?: 'a revert' | 'a revert under another name' | 'remove, and the old version';
  otherwise: 'fixes the Job' | 'restores';
  /** Which restore point, from the newest. */
  point: number;
  /** The first command is killed after this many writes. */
  killAt?: number;
}

export interface Story {
  setting: Setting;
  chapters: Chapter[];
}

const oneOf = <const T>(...values: T[]) => fc.constantFrom(...values);
const weighted = Object.entries(MOVES).flatMap(([move, weight]) => Array<Chapter['move']>(weight).fill(move as never));
const edits = [...Object.keys(EDITS), 'a migration', 'a new password', 'an upgrade that fails'] as EditName[];

const chapters: fc.Arbitrary<Chapter> = fc.record({
  move: oneOf(...weighted),
  edits: fc.uniqueArray(oneOf(...edits), { minLength: 1, maxLength: 2 }),
  tries: oneOf(undefined, 'a revert', 'a revert under another name', 'remove, and the old version'),
  otherwise: oneOf('fixes the Job', 'restores'),
  point: fc.nat(2),
  killAt: fc.oneof({ arbitrary: fc.constant(undefined), weight: 5 }, fc.integer({ min: 2, max: 50 })),
});

export const stories: fc.Arbitrary<Story> = fc.noBias(
  fc.record({
    setting: fc.record({
      source: oneOf('folder', 'folder', 'chart', 'chart with a generated password'),
      migrations: oneOf('a Job for each', 'Jobs of one name', 'a hook'),
      storageClass: oneOf('immediate', 'immediate', 'plain'),
      takesSnapshots: oneOf(true, true, false),
    }),
    chapters: fc.array(chapters, { minLength: 4, maxLength: 12, size: 'max' }),
  }),
);
