// Every code that gateplan can print has an entry that says what it means, and the ways on.
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { CODES } from '../../src/base/codes.generated.js';
import { explain } from '../../src/commands/explain.js';
import { DOCS } from './guides.js';

const SRC = join(DOCS, '../src');
const sources = readdirSync(SRC, { recursive: true, encoding: 'utf8' })
  .filter((name) => name.endsWith('.ts') && !name.endsWith('.generated.ts'))
  .map((name) => readFileSync(join(SRC, name), 'utf8'));
const listed = [...readFileSync(join(DOCS, 'reference/codes.md'), 'utf8').matchAll(/^### `(.+)`/gm)].map(
  ([, code]) => code,
);

// The type checker sees to it that every code which is raised has an entry.
test('every entry is of a code that is raised', () => {
  const source = sources.join('\n');
  expect(listed.filter((code) => !source.includes(`'${code}'`))).toEqual([]);
  expect(listed).toEqual(Object.keys(CODES));
});

test('every entry has a meaning and the ways on, and leads only to pages that exist', async () => {
  for (const code of listed) {
    const { text, pages } = await explain(code);
    expect(text, code).toMatch(/^\S[^#]+\.\n\nWays on: \S[^#]+\.$/);
    expect(text, code).not.toContain('](');
    expect(pages.filter((page) => !existsSync(page))).toEqual([]);
  }
});

test('a misspelt code is answered with the right one', async () => {
  await expect(explain('stranded-date')).rejects.toMatchObject({
    problems: [{ next: 'Did you mean "stranded-data"?' }],
  });
});
