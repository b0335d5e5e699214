import { expect, test } from 'vitest';
import { SECTIONS } from './guides.js';
import { BESIDE_ARGO_CD, STORIES, sectionOf } from './stories.js';

test('every code block of every how-to guide is part of a story', () => {
  const played = Object.entries(STORIES).flatMap(([guide, stories]) =>
    Object.values(stories).flatMap((parts) =>
      parts.flatMap((part) => (typeof part === 'string' ? sectionOf(guide, part) : [])),
    ),
  );
  expect([...new Set([...played, ...BESIDE_ARGO_CD])].sort()).toEqual([...SECTIONS.keys()].sort());
});
