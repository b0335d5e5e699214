// Every code that gateplan can print has an entry that says what it means, and the ways on.
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import ts from 'typescript';
import { expect, test } from 'vitest';
import { explain } from '../../src/commands/explain.js';
import { RISKS } from '../../src/plan/model.js';
import { DOCS } from './guides.js';

const SRC = join(DOCS, '../src');
const sources = readdirSync(SRC, { recursive: true, encoding: 'utf8' })
  .filter((name) => name.endsWith('.ts'))
  .map((name) => readFileSync(join(SRC, name), 'utf8'));
const listed = [...readFileSync(join(DOCS, 'reference/codes.md'), 'utf8').matchAll(/^### `(.+)`/gm)].map(
  ([, code]) => code,
);

/** Gates tell the executor these, and nobody sees them. */
const OF_VERDICTS = ['at-next-mount', 'passed-over', 'runs-unready'];

/** Each text that is given to a field, a variable or a parameter named `code`. */
function codesIn(texts: string[]): string[] {
  const nodes = texts.flatMap((text) => nodesIn(ts.createSourceFile('source.ts', text, ts.ScriptTarget.Latest, true)));
  const nameOf = (node) => (node.name ?? node).text;
  const named = nodes.filter((node) => node.name?.text?.toLowerCase() === 'code');
  const constants = new Map(nodes.filter(ts.isVariableDeclaration).map((node) => [nameOf(node), node.initializer]));
  const calls = nodes.filter(ts.isCallExpression).filter((call) => nameOf(call.expression));
  const passed = named.filter(ts.isParameter).flatMap((parameter: any) => {
    const { parent } = parameter;
    const own = calls.filter((call) => nameOf(call.expression) === nameOf(parent.name ? parent : parent.parent));
    return own.map((call) => call.arguments[parent.parameters.indexOf(parameter)]);
  });
  const textsOf = (value): string[] => {
    if (!value) return [];
    if (ts.isConditionalExpression(value)) return [value.whenTrue, value.whenFalse].flatMap(textsOf);
    if (ts.isIdentifier(value)) return /^[A-Z_]+$/.test(value.text) ? textsOf(constants.get(value.text)) : [];
    return ts.isStringLiteralLike(value) && /^[a-z-]+$/.test(value.text) ? [value.text] : [];
  };
  return [...passed, ...named.map(({ initializer }) => initializer)].flatMap(textsOf);
}

function nodesIn(root: ts.Node): any[] {
  const nodes = [root];
  for (const node of nodes) node.forEachChild((child) => void nodes.push(child));
  return nodes;
}

test('a new code is found however it is raised', () => {
  const source = `function refuse(about, code) {}
    refuse(object, bad ? 'one' : 'two'); const problem = { code: 'three' }; const FOURTH = 'four'; refuse(object, FOURTH);`;
  expect(codesIn([source]).sort()).toEqual(['four', 'one', 'three', 'two']);
});

test('every code has one entry, and every entry a code', () => {
  const printed = [...new Set([...codesIn(sources), ...RISKS])].filter((code) => !OF_VERDICTS.includes(code));
  expect(listed.toSorted()).toEqual(printed.sort());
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
