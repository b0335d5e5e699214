// Users' text stays text. A backslash does not stop GitHub from linking `@name` or `#1`; only code does.
import { printable } from '../printable.js';

const HARMLESS_WORD = /^[("']*[\p{L}\p{N}]+(?:[-/.,'=][\p{L}\p{N}]+)*[)"'%]*[.,;:?!]*$/u;
const LINKED_BY_GITHUB = /www\.|gh-\d|\b[\da-f]{7,40}\b/i;

/** A sentence on one line, with each word that could be markup set as code. */
export function prose(text: string): string {
  const words = text.split(/[ \t\r\n]+/).filter(Boolean);
  return words.map(literalWord).join(' ');
}

function literalWord(word: string): string {
  if (word === '→' || (HARMLESS_WORD.test(word) && !LINKED_BY_GITHUB.test(word))) return word;
  if (/.[.,;]$/.test(word)) return bracketedCode(word.slice(0, -1)) + word.slice(-1);
  return bracketedCode(word);
}

function bracketedCode(word: string): string {
  return /^\(.+\)$/.test(word) ? `(${code(word.slice(1, -1))})` : code(word);
}

/** Safe in a table too, where a pipe would end the cell even between backticks. */
export function code(text: string): string {
  const shown = printable(text);
  return /[`|<]|^$/.test(shown) ? htmlCode(text) : `\`${shown}\``;
}

/** For where Markdown is not read, as in a `<summary>`. */
export function htmlCode(text: string): string {
  return `<code>${printable(text).replace(/[^\p{L}\p{N} /.-]/gu, (mark) => `&#${mark.codePointAt(0)};`)}</code>`;
}

export function fenced(lines: string[], language = 'text'): string[] {
  const shown = lines.map(printable);
  const runs = shown.join('\n').match(/`+/g) ?? [];
  const fence = '`'.repeat(runs.reduce((longest, run) => Math.max(longest, run.length + 1), 3));
  return [fence + language, ...shown, fence];
}
