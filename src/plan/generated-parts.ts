// A field that a chart makes up may be so only in part, as a file with one random line is. The rest is git's to change.
import { diffArrays } from 'diff';
import { isJsonObject, type Json, jsonEqual, leavesOf } from '../kube/json.js';
import { type Hole, hasOtherAffix, madeUpRunsIn } from './generated-edges.js';

/** Fixed text, with a hole between each piece and the next. */
interface Pattern {
  fixed: string[];
  holes: Hole[];
}

/** A part that this render made up, and what the cluster has in its place. */
export interface Swap {
  from: string;
  to: string;
}

export interface Merged<T = Json> {
  value: T;
  swaps: Swap[];
  /** A part of the live value could not be found again, and so would be made up anew. */
  isLost: boolean;
}

const PEM = '-----BEGIN [A-Z\\d ]+-----[^-]+-----END [A-Z\\d ]+-----';
const BCRYPT = '\\$2[aby]\\$\\d\\d\\$[./A-Za-z\\d]{53}';
const OF_DATE = '(?:\\d+|(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun|Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)[a-z]*)';
const DATE = `${OF_DATE}(?:[-:./ ,T+]{1,2}${OF_DATE}){2,}(?:Z| UTC)?(?: m=\\+[\\d.]+)?(?![A-Za-z\\d])`;
const UUID = '[\\da-f]{8}(?:-[\\da-f]{4}){3}-[\\da-f]{12}';
/** Two certificates, or two times, have much in common by chance, so each counts whole. */
const WHOLES = [PEM, BCRYPT, UUID, DATE];
const TOKEN = new RegExp(`${WHOLES.join('|')}|[A-Za-z\\d]+|[^]`, 'g');
/** How many words beside a part are searched for. */
const WIDEST = 12;
/** Keeps the items of a list of strings on lines of their own. */
const BETWEEN_ITEMS = '\n\0\n';

const quoted = (text: string): string => text.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&');
const isTexts = (value: Json | undefined): value is string[] =>
  Array.isArray(value) && value.every((item) => typeof item === 'string');

/** Whether git decides any of a value that differs between two renders. */
export function hasFixedPart(own: Json | undefined, other: Json | undefined): boolean {
  if (typeof own !== 'string' || typeof other !== 'string') return typeof own === 'object' && other !== undefined;
  return /[A-Za-z\d]/.test(patternOf(own, other).fixed.join(''));
}

/** Whether a live text is one that the chart could have made. */
export function fitsChart(own: string, other: string, live: string): boolean {
  const { fixed, holes } = patternOf(own, other);
  const shapes = holes.map(shapeOf);
  return new RegExp(`^${fixed.map((text, at) => quoted(text) + (shapes[at] ?? '')).join('')}$`).test(live);
}

/**
 * `own`, with the live value's made-up parts in the place of its own. `known`: those that other fields have shown.
 * `isStrict`: what stands beside a live part is text of an earlier commit, and not a piece of someone's own password.
 */
export function withLiveParts(
  own: Json,
  other: Json | undefined,
  live: Json,
  known: Swap[] = [],
  isStrict = false,
): Merged {
  if (typeof own === 'string' && typeof other === 'string' && typeof live === 'string')
    return mergeText(own, other, live, known, isStrict);
  if (isTexts(own) && isTexts(other) && isTexts(live)) {
    const merged = mergeText(
      own.join(BETWEEN_ITEMS),
      other.join(BETWEEN_ITEMS),
      live.join(BETWEEN_ITEMS),
      known,
      isStrict,
    );
    return { ...merged, value: merged.value.split(BETWEEN_ITEMS) };
  }
  const mergeChild = (child: Json, twin: Json | undefined, liveChild: Json | undefined): Merged =>
    jsonEqual(child, twin) || liveChild === undefined
      ? { value: child, swaps: [], isLost: false }
      : withLiveParts(child, twin, liveChild, known, isStrict);
  const whole = (value: Json, parts: Merged[]): Merged => ({
    value,
    swaps: parts.flatMap(({ swaps }) => swaps),
    isLost: parts.some(({ isLost }) => isLost),
  });
  if (Array.isArray(own) && Array.isArray(other) && Array.isArray(live) && own.length === other.length) {
    const parts = own.map((item, at) => mergeChild(item, other[at], closestTo(item, at, live)));
    return whole(
      parts.map(({ value }) => value),
      parts,
    );
  }
  if (isJsonObject(own) && isJsonObject(other) && isJsonObject(live)) {
    const parts = Object.entries(own).map(
      ([key, field]) => [key, mergeChild(field ?? null, other[key], live[key])] as const,
    );
    return whole(
      Object.fromEntries(parts.map(([key, { value }]) => [key, value])),
      parts.map(([, part]) => part),
    );
  }
  return { value: live, swaps: [], isLost: false };
}

/** An edit may have moved an item of a list that has no keys. */
function closestTo(item: Json, at: number, live: Json[]): Json | undefined {
  const leaves = new Set(leavesOf(item));
  const likeness = (one: Json | undefined): number => leavesOf(one).filter((leaf) => leaves.has(leaf)).length;
  return live.reduce<Json | undefined>((best, one) => (likeness(one) > likeness(best) ? one : best), live[at]);
}

function mergeText(own: string, other: string, live: string, known: Swap[], isStrict: boolean): Merged<string> {
  const pattern = patternOf(own, other);
  const { fixed, holes } = pattern;
  const isWhole = !/[A-Za-z\d]/.test(fixed.join(''));
  if (isWhole && !(isStrict && holes.length === 1 && isEdited(pattern, live)))
    return { value: live, swaps: [{ from: own, to: live }], isLost: false };

  const found = isWhole
    ? [live]
    : (partsIfUnedited(pattern, live) ??
      holes.map(({ own: from }, at) => findPart(pattern, at, live) ?? known.find((swap) => swap.from === from)?.to));
  const parts = found.map((part, at) => (isStrict && part !== undefined ? madeUpIn(part, holes[at] as Hole) : part));
  const value = fixed.map((text, at) => text + (parts[at] ?? holes[at]?.own ?? '')).join('');
  const swaps = holes.flatMap(({ own: from }, at) => (parts[at] === undefined ? [] : { from, to: parts[at] }));
  // Where lines are only added, a part that the live value lacks is a new one.
  const lines = new Set(value.split('\n'));
  const isLost = parts.includes(undefined) && live.split('\n').some((line) => !lines.has(line));
  return { value, swaps, isLost };
}

/** For a value with one hole, and no word beside it. */
function isEdited({ fixed: [before = '', after = ''], holes: [hole] }: Pattern, live: string): boolean {
  const part = madeUpIn(live, hole as Hole);
  if (part === undefined) return true;
  return new RegExp(`^${shapeOf(hole as Hole)}$`).test(part) && part !== live && before + part + after !== live;
}

/** The part without the text beside it. Undefined where the two cannot be told apart. */
function madeUpIn(part: string, hole: Hole): string | undefined {
  if (isOpen(hole) && !new RegExp(`^(?:${PEM}|${BCRYPT})$`).test(hole.own)) return part;
  const runs = madeUpRunsIn(part.match(TOKEN) ?? [], hole, shapeOf(hole));
  const [run = part] = runs;
  return runs.length > 1 || hasOtherAffix(run, hole) ? undefined : run;
}

/** A part may have any shape here, since someone may have put a value of their own in its place. */
function partsIfUnedited({ fixed: [first = '', ...rest], holes }: Pattern, live: string): string[] | undefined {
  if (!live.startsWith(first)) return undefined;
  const parts: string[] = [];
  let from = first.length;
  for (const [at, text] of rest.entries()) {
    const end = at === rest.length - 1 ? live.length - text.length : live.indexOf(text, from);
    if (end < from || !live.startsWith(text, end)) return undefined;
    const [part, shape] = [live.slice(from, end), shapeOf(holes[at] as Hole)];
    const hasMore = part.includes('\n') || new RegExp(`(?<![A-Za-z\\d])${shape}(?![A-Za-z\\d])`).test(part);
    if (hasMore && !new RegExp(`^${shape}$`).test(part)) return undefined;
    parts.push(part);
    from = end + text.length;
  }
  return from === live.length ? parts : undefined;
}

function patternOf(own: string, other: string): Pattern {
  const fixed = [''];
  const holes: Hole[] = [];
  const pieces = diffArrays(own.match(TOKEN) ?? [], other.match(TOKEN) ?? []);
  const hasAnySign = pieces.some(({ added, removed, value }) => (added || removed) && hasOddSign(value.join('')));
  for (const { added, removed, value } of pieces) {
    const [text, last] = [value.join(''), holes.at(-1)];
    const since = fixed.pop() ?? '';
    if (!added && !removed) fixed.push(since + text);
    else {
      // Two random values may share a sign or a short word by chance.
      const goesOn =
        last !== undefined && !/\n|[A-Za-z\d]{3}/.test(since) && (hasAnySign || /^[\w+/=.-]*$/.test(since));
      const hole = goesOn ? last : { own: '', other: '' };
      if (goesOn) Object.assign(hole, { own: hole.own + since, other: hole.other + since });
      else holes.push(hole);
      hole[added ? 'other' : 'own'] += text;
      fixed.push(...(goesOn ? [''] : [since, '']));
    }
  }
  for (const [at, hole] of holes.entries()) {
    const [before = '', after = ''] = [fixed[at], fixed[at + 1]];
    const chance = isOpen(hole) ? '[^\\n]{0,2}' : /[+/]/.test(hole.own + hole.other) ? '[+/]?' : '';
    const head = new RegExp(`${chance}$`).exec(before.slice(-2))?.[0] ?? '';
    const tail = new RegExp(`^${chance}`).exec(after)?.[0] ?? '';
    Object.assign(hole, { own: head + hole.own + tail, other: head + hole.other + tail });
    fixed.splice(at, 2, before.slice(0, before.length - head.length), after.slice(tail.length));
  }
  return { fixed, holes };
}

/** Whether it may hold any sign, as one of `randAscii` does. */
function isOpen({ own, other }: Hole): boolean {
  return hasOddSign(own) || hasOddSign(other);
}

function hasOddSign(text: string): boolean {
  return (text.match(TOKEN) ?? []).some((token) => /^[^A-Za-z\d+/=.-]$/.test(token));
}

/** What the chart would make there. */
function shapeOf(hole: Hole): string {
  const { own, other } = hole;
  const token = WHOLES.find((one) => new RegExp(`^${one}$`).test(own));
  if (token) return `(?:${token})`;
  const signs = isOpen(hole) ? '.' : /[+/=.-]/.test(own + other) ? '[A-Za-z\\d+/=.-]' : '[A-Za-z\\d+/]';
  return `${signs}{${Math.min(own.length, other.length)},${Math.max(own.length, other.length)}}`;
}

/** By the words before it, or else those after it: as few as it takes to leave one place. */
function findPart({ fixed, holes }: Pattern, at: number, live: string): string | undefined {
  const [hole, before = '', after = ''] = [holes[at] as Hole, fixed[at], fixed[at + 1]];
  const placesOf = (head: string, part: string, tail = ''): string[] =>
    [...live.matchAll(new RegExp(`(?<![\\w.-])${head}(${part})${tail}(?![A-Za-z\\d])`, 'g'))].map(
      ([, found = '']) => found,
    );
  const wordsIn = (text: string): RegExpExecArray[] =>
    [...text.matchAll(/[\w.-]+/g)].filter(([word]) => /\w/.test(word));
  const heads = wordsIn(before)
    .slice(-WIDEST)
    .map(({ index }) => before.slice(index))
    .reverse();
  const restOfLine = /^.{0,200}/.exec(after)?.[0] ?? '';
  const tails = wordsIn(restOfLine).map(({ 0: word, index }) => after.slice(0, index + word.length));
  const shape = shapeOf(hole);
  const byHead = [
    (head: string) => placesOf(quoted(head), shape),
    // The edit may be of the quotes or the spaces before it.
    (head: string) =>
      /^\w*$/.test(hole.own + hole.other) ? placesOf(`${quoted(head.replace(/\W+$/, ''))}[^\\w\\n]+`, shape) : [],
    // A value of another shape is told only by a line that is otherwise the same.
    (head: string) =>
      after.includes('\n') || at === holes.length - 1
        ? placesOf(quoted(head), '\\S+?', `${quoted(restOfLine)}(?=\\n|$)`)
        : [],
  ];
  // Where another hole follows the same word, the one place in the live value may be that hole's.
  const others = fixed.filter((_text, other) => other !== at && other < holes.length);
  const ownHeads = heads.filter((head) => !others.some((text) => text.endsWith(head)));
  const searches = [
    ...byHead.map((search) => ({ search, contexts: ownHeads })),
    { search: (tail: string) => placesOf('', shape, quoted(tail)), contexts: tails },
  ];
  for (const { search, contexts } of searches)
    for (const context of contexts) {
      const found = search(context);
      if (found.length === 1) return found[0];
      if (found.length === 0) break;
    }
  return undefined;
}
