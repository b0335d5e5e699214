// A database's clients have its password too, alone or in a URL.

import { isOrdinaryWord, URL_PASSWORD } from '../../plan/secret-parts.js';

/** Anything shorter could be part of another value by chance. */
const SHORTEST_SHARED = 8;
const NAMED_PASSWORD = /(?<=(?:password|pwd)=)[^\s&;]+/gi;

/** A password such as `postgres` is also a user's name and a URL's scheme, so it counts only in a password's place. */
export function withPassword(key: string, text: string, from: string, to: string): string {
  if (from === '') return text;
  const isTelling = from.length >= SHORTEST_SHARED && !isOrdinaryWord(from);
  if (text === from && (isTelling || /pass|pwd/i.test(key))) return to;
  const inUrl = (found: string): string =>
    [from, encodeURIComponent(from)].includes(found) ? encodeURIComponent(to) : found;
  const elsewhere = (part: string): string =>
    isTelling ? part.split(from).join(to) : part.replace(NAMED_PASSWORD, (found) => (found === from ? to : found));
  const parts = text.split(new RegExp(`(${URL_PASSWORD.source})`));
  return parts.map((part, at) => (at % 2 === 1 ? inUrl(part) : elsewhere(part))).join('');
}
