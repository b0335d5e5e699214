import type { Problem } from '../base/problem.js';
import { abridged } from '../base/wording.js';
import { isOrdinaryWord, passwordsIn, unescaped } from '../plan/secret-parts.js';
import { MASK } from '../plan/secrets.js';

/** Anything shorter would be found all over ordinary text. */
const SHORTEST = 4;
const STARTS = 2 ** 20;
const BASE64 = /[A-Za-z0-9+/]{8,}={0,2}/g;
const URL_ENCODED = /(?<![\w.~*!'()+%-])[\w.~*!'()-]*[%+][\w.~*!'()+%-]*/g;

/**
 * Takes secret values out of text that comes from outside: errors, warnings, events, conditions and logs.
 * Values in objects never get that far, since they are masked by their place (plan/secrets.ts).
 */
export class Redactor {
  private readonly sources: (() => string[])[] = [];
  /** By their first characters, longest first: a target may have thousands of secrets, and as many messages. */
  private readonly spellings = new Map<number, string[]>();
  /** Nearly every place in a text starts no secret, and this says so sooner than the map. */
  private readonly starts = new Uint8Array(STARTS);

  /** Most runs quote nothing, so the values are worked out only when something is to be redacted. */
  learn(values: () => string[]): void {
    this.sources.push(values);
  }

  readonly text = (text: string): string => {
    if (this.sources.length > 0) this.index(this.sources.splice(0).flatMap((source) => source()));
    if (this.spellings.size === 0) return text;
    // An encoded secret looks different for whatever was encoded with it, such as a user's name.
    const unless =
      (decode: (part: string) => string) =>
      (part: string): string => {
        const plain = decode(part);
        return plain === part || this.masked(plain) === plain ? part : MASK;
      };
    return this.masked(text)
      .replace(
        BASE64,
        unless((part) => Buffer.from(part, 'base64').toString()),
      )
      .replace(URL_ENCODED, unless(unescaped));
  };

  readonly line = (text: string): string => abridged(this.text(text));

  private masked(text: string): string {
    let [redacted, shownFrom] = ['', 0];
    for (let at = 0; at + SHORTEST <= text.length; at++) {
      const start = startAt(text, at);
      if (!this.starts[start]) continue;
      const found = this.spellings.get(start)?.find((spelling) => standsAt(text, spelling, at));
      if (!found) continue;
      // Values that overlap share one mask.
      if (at >= shownFrom) redacted += text.slice(shownFrom, at) + MASK;
      shownFrom = Math.max(shownFrom, at + found.length);
    }
    return redacted + text.slice(shownFrom);
  }

  private index(values: string[]): void {
    for (const spelling of new Set(values.flatMap((value) => [value, ...passwordsIn(value)]).flatMap(spellingsOf))) {
      if (spelling.length < SHORTEST) continue;
      const start = startAt(spelling, 0);
      this.starts[start] = 1;
      const alike = this.spellings.get(start) ?? [];
      alike.push(spelling);
      this.spellings.set(start, alike);
    }
    for (const alike of this.spellings.values()) alike.sort((left, right) => right.length - left.length);
  }

  problem(problem: Problem): Problem {
    return { ...problem, message: this.text(problem.message) };
  }
}

/** A hash of the characters from that place on, as many as the shortest secret has. */
function startAt(text: string, at: number): number {
  let hash = 0;
  for (let next = at; next < at + SHORTEST; next++) hash = (hash * 97 + text.charCodeAt(next)) & (STARTS - 1);
  return hash;
}

/** A password that is an ordinary word counts only as a whole word, and not within a longer one or a pod's name. */
function standsAt(text: string, spelling: string, at: number): boolean {
  if (!text.startsWith(spelling, at)) return false;
  return !isOrdinaryWord(spelling) || !/[A-Za-z0-9-]/.test((text[at - 1] ?? '') + (text[at + spelling.length] ?? ''));
}

function spellingsOf(value: string): string[] {
  const bytes = Buffer.from(value);
  const escaped = JSON.stringify(value).slice(1, -1);
  const asGoJson = escaped.replace(/[<>&]/g, (character) => `\\u00${character.charCodeAt(0).toString(16)}`);
  // A log tail may hold only part of a key, so each long line of a value counts by itself.
  const lines = value
    .split(/\r?\n/)
    .map((line) => line.trim())
    .filter((line) => line.length >= 16);
  return [
    value,
    value.trim(),
    // As a gate quotes it, on one line.
    value.trim().replace(/\s+/g, ' '),
    escaped,
    asGoJson,
    JSON.stringify(escaped).slice(1, -1),
    encodeURIComponent(bytes.toString()),
    bytes.toString('base64'),
    ...lines,
  ];
}
