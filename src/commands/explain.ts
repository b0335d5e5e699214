// The manual's entry for a code. The package has the manual, so this needs no network.
import { readFile } from 'node:fs/promises';
import { fileURLToPath } from 'node:url';
import { distinct } from '../base/grouping.js';
import { GateplanError } from '../base/problem.js';
import { didYouMean } from '../source/did-you-mean.js';

/** As far from this file as from the build's chunks. */
const CODES = new URL('../../docs/reference/codes.md', import.meta.url);
const ENTRY = /^### `(.+)`\n+([^#].*(?:\n(?!#).*)*)/gm;
const LINK = /\[([^\]]+)]\(([^#)]*)[^)]*\)/g;

export interface Explanation {
  text: string;
  /** The files of the manual that it refers to. */
  pages: string[];
}

export async function explain(code: string): Promise<Explanation> {
  const page = (await readFile(CODES, 'utf8')).replaceAll('\r', '');
  const entries = new Map([...page.matchAll(ENTRY)].map(([, name = '', entry = '']) => [name, entry]));
  const entry = entries.get(code);
  if (entry === undefined) {
    const meant = didYouMean(code, [...entries.keys()]);
    throw new GateplanError({
      code: 'usage',
      message: `No finding or error has the code "${code}".`,
      next: meant ? `Did you mean "${meant}"?` : `A code stands in [brackets]. All are in ${fileURLToPath(CODES)}`,
    });
  }
  const paths = [...entry.matchAll(LINK)].flatMap(([, , path]) => path || []);
  return {
    text: entry.replace(LINK, '$1').trim(),
    pages: distinct(paths).map((path) => fileURLToPath(new URL(path, CODES))),
  };
}
