// Where a made-up part of a live value ends, and text that git had beside it begins.
import { isOrdinaryWord } from './secret-parts.js';

/** What differs between two renders. */
export interface Hole {
  own: string;
  other: string;
}

/** Anything shorter could be part of another value by chance. */
const SHORTEST_PART = 6;
/** Two random values hardly ever share as many letters at one end. */
const SHORTEST_AFFIX = 3;
/** Two times share these, and a later time need not. */
const OF_TIME = /^(Mon|Tue|Wed|Thu|Fri|Sat|Sun|Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec|UTC|GMT)/;

/** The tokens of a live part that have the shape of what the chart makes. */
export function madeUpRunsIn(tokens: string[], { own }: Hole, shape: string): string[] {
  const exact = new RegExp(`^${shape}$`);
  if (own.length < SHORTEST_PART || exact.test(tokens.join(''))) return [];
  const runs = tokens.filter((token) => exact.test(token));
  // A chain of certificates is one value.
  if (runs.length > 1 && own.includes('\n')) return [];
  return runs.length > 1 && !isOrdinaryWord(own) ? runs.filter((run) => !isOrdinaryWord(run)) : runs;
}

/** Whether both renders have a word joined to the part, as in `prod4711`, that the live part lacks. */
export function hasOtherAffix(live: string, { own, other }: Hole): boolean {
  const reversed = (text: string): string => [...text].reverse().join('');
  const [head, tail] = [sharedLetters(own, other), sharedLetters(reversed(own), reversed(other))];
  const lacks = (word: string, inLive: string): boolean =>
    word.length - inLive.length >= SHORTEST_AFFIX && !OF_TIME.test(word);
  // A letter of the random part may be shared by chance, so only the outer letters must look like a word.
  return (
    (lacks(head, sharedLetters(head, live)) && isOrdinaryWord(head.slice(0, SHORTEST_AFFIX))) ||
    (lacks(reversed(tail), sharedLetters(tail, reversed(live.trimEnd()))) &&
      isOrdinaryWord(reversed(tail).slice(-SHORTEST_AFFIX)))
  );
}

function sharedLetters(one: string, other: string): string {
  const letters = /^[A-Za-z]*/.exec(one)?.[0] ?? '';
  const end = [...letters].findIndex((letter, at) => letter !== other[at]);
  return end === -1 ? letters : letters.slice(0, end);
}
