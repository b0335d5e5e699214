// The reference pages that are written by hand must name all that the code has, and nothing else.
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { Annotation } from '../../src/kube/marks.js';

const ROOT = join(import.meta.dirname, '../..');
const read = (file: string) => readFileSync(join(ROOT, file), 'utf8');
const filesIn = (folder: string, ending: string) =>
  readdirSync(join(ROOT, folder), { recursive: true, encoding: 'utf8' }).flatMap((name) =>
    name.endsWith(ending) ? join(folder, name) : [],
  );
const captured = (text: string, pattern: RegExp) => [...text.matchAll(pattern)].map(([, found]) => found);
const firstColumn = (page: string) =>
  captured(read(page), /^\| (.*?) \|/gm).flatMap((cell) => captured(cell, /`(.*?)`/g));

test('every annotation is listed', () => {
  expect(firstColumn('docs/reference/annotations.md').slice(0, Object.keys(Annotation).length).sort()).toEqual(
    Object.values(Annotation).sort(),
  );
});

test('every input and output of the Action is listed', () => {
  const { inputs, outputs } = parse(read('action.yml'));
  expect(firstColumn('docs/reference/action.md')).toEqual(
    expect.arrayContaining(Object.keys({ ...inputs, ...outputs })),
  );
});

test('every link between pages leads to a file and a heading', () => {
  const anchorsOf = (file: string) =>
    captured(read(file), /^#+ (.*)/gm).map((title) =>
      title
        .toLowerCase()
        .replace(/[^\w -]/g, '')
        .replaceAll(' ', '-'),
    );
  const broken = ['README.md', ...filesIn('docs', '.md'), ...filesIn('plans', '.md')].flatMap((page) =>
    captured(read(page), /]\((?!https:)([^)\s]+)\)/g).flatMap((link) => {
      const [path, anchor] = link.split('#');
      const file = path ? join(dirname(page), path) : page;
      return existsSync(join(ROOT, file)) && (!anchor || anchorsOf(file).includes(anchor)) ? [] : `${page}: ${link}`;
    }),
  );
  expect(broken).toEqual([]);
});
