// A field that a chart makes up may be so only in part, as a file with one random line is. The rest is git's to change.
import { diffArrays } from 'diff';
import { isJsonObject, type Json, jsonEqual, leavesOf } from '../kube/json.js';
import { isOrdinaryWord } from './secret-parts.js';

/** What takes the place of randomness and of the clock, in each of two renders. The two have no sign in common. */
export const STAND_INS = [
  { letters: ['Q', 'z', 'x'], digit: '7', sign: '~', salt: `$2a$10$${'Q'.repeat(53)}`, time: '20110103040506' },
  { letters: ['W', 'v', 'y'], digit: '8', sign: '^', salt: `$2a$10$${'W'.repeat(53)}`, time: '20221228171819' },
] as const;
export type StandIn = (typeof STAND_INS)[number];
/** The first stand-in for a random text, with nothing of git's in it. */
const BARE = /^(qz7?x*|7+|~+)$/i;
/** The same, between letters of git's. A shorter one could be there by chance. */
const JOINED = /^(.*?)(qz7?x{3,}|7{8,})(.*)$/is;
/** The first stand-in for the clock: its year, or its seconds since 1970. */
const FIRST_TIME = /2011|1294027506/;

/** A field as it is rendered with each of the stand-ins. The two differ only where the chart makes something up. */
export type Twins = [Json | undefined, Json | undefined];

/** A made-up part, as the first stand-in renders it. */
export interface Recipe {
  text: string;
  /** A random text as it comes. Its shape is all that there is to know of it. */
  isBare: boolean;
  /** A salted hash of what git has. Making it anew loses nothing. */
  isRehash: boolean;
  /** A new one loses nothing either. */
  isTime: boolean;
}

/** What is known of the live value. */
export interface Past {
  /** The chart made all of it, so what stands beside a part is text of an earlier commit, and no piece of a password. */
  isStrict: boolean;
  /** Whether the live part was made from something else. */
  isStale(recipe: Recipe): boolean;
}

/** Fixed text, with a hole between each piece and the next. */
interface Pattern {
  fixed: string[];
  recipes: Recipe[];
}

interface Hole extends Recipe {
  /** What this render has there. */
  own: string;
  /** What the chart could have made there, as a regular expression. */
  shape: string;
  /** Whether no value of the chart's could have another shape. */
  isExact: boolean;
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
  /** Text is taken off a live part, which may have been a piece of the password. */
  isCut?: boolean;
}

const PEM = '-----BEGIN [A-Z\\d ]+-----[^-]+-----END [A-Z\\d ]+-----';
const BCRYPT = '\\$2[aby]\\$\\d\\d\\$[./A-Za-z\\d]{53,}';
const OF_DATE = '(?:\\d+|(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun|Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)[a-z]*)';
const DATE = `${OF_DATE}(?:[-:./ ,T+]{1,2}${OF_DATE}){2,}(?:Z| UTC)?(?: m=\\+[\\d.]+)?(?![A-Za-z\\d])`;
const UUID = '[\\da-f]{8}(?:-[\\da-f]{4}){3}-[\\da-f]{12}';
/** Two certificates, or two times, have much in common by chance, so each counts whole. */
const WHOLES = [PEM, BCRYPT, UUID, DATE];
/** Two random values in base64 may start or end alike, up to a `+` or `/`. That is no text of git's. */
const PADDED = '(?<![A-Za-z\\d+/])(?:[A-Za-z\\d+/]{4}){5,}[A-Za-z\\d+/]{2}[A-Za-z\\d+/=]=';
const TOKEN = new RegExp(`${WHOLES.join('|')}|${PADDED}|[A-Za-z\\d]+|[^]`, 'g');
/** How many words beside a part are searched for. */
const WIDEST = 12;
/** Keeps the items of a list of strings on lines of their own. */
const BETWEEN_ITEMS = '\n\0\n';

const quoted = (text: string): string => text.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&');
const hasWords = ({ fixed }: Pattern): boolean => /[A-Za-z\d]/.test(fixed.join(''));
const isOnlyCopy = ({ isRehash, isTime }: Recipe): boolean => !isRehash && !isTime;
const fits = (part: string, shape: string): boolean => new RegExp(`^${shape}$`).test(part);
const isWhole = (part: string): boolean => WHOLES.some((shape) => fits(part, shape));
const childOf = (value: Json | undefined, key: string | number): Json | undefined =>
  typeof value === 'object' ? (value as Record<string, Json> | null)?.[key] : undefined;

/** Undefined unless both are text in base64. */
function decoded(pair: Twins): [string, string] | undefined {
  const [one, other] = pair.map((value) => {
    const text = Buffer.from(String(value), 'base64').toString();
    return /^[\s -~]+$/.test(text) && Buffer.from(text).toString('base64') === value ? text : undefined;
  });
  return one && other ? [one, other] : undefined;
}

function textOf(value: Json | undefined): string | undefined {
  if (Array.isArray(value) && value.every((item) => typeof item === 'string')) return value.join(BETWEEN_ITEMS);
  return typeof value === 'string' ? value : undefined;
}

/** Whether git decides any of a value that differs between two renders. */
export function hasFixedPart(first: Json | undefined, second: Json | undefined): boolean {
  if (typeof first !== 'string' || typeof second !== 'string') return typeof first === 'object' && second !== undefined;
  return hasWords(patternOf(first, second));
}

export function recipesOf([first, second]: Twins): Recipe[] {
  if (first === undefined || jsonEqual(first, second)) return [];
  const inner = decoded([first, second]);
  if (inner) return recipesOf(inner);
  const [one, other] = [textOf(first), textOf(second)];
  if (one !== undefined && other !== undefined) return patternOf(one, other).recipes;
  if (typeof first !== 'object' || first === null) return [recipeOf(String(first), String(second))];
  return Object.entries(first).flatMap(([key, child]) => recipesOf([child, childOf(second, key)]));
}

/** `own`, with the live value's made-up parts in the place of its own. `known`: those that other fields have shown. */
export function withLiveParts(own: Json, twins: Twins, live: Json, past: Past, known: Swap[] = []): Merged {
  const [innerTwins, inner] = [decoded(twins), decoded([own, live])];
  if (innerTwins && inner) {
    const merged = withLiveParts(inner[0], innerTwins, inner[1], past, known);
    return { ...merged, value: Buffer.from(String(merged.value)).toString('base64') };
  }
  const [ownText, first, second, liveText] = [own, ...twins, live].map(textOf);
  if (ownText !== undefined && first !== undefined && second !== undefined && liveText !== undefined) {
    const merged = mergeText(ownText, patternOf(first, second), liveText, past, known);
    return Array.isArray(own) ? { ...merged, value: merged.value.split(BETWEEN_ITEMS) } : merged;
  }
  const mergeChild = (child: Json, key: string | number, liveChild: Json | undefined): Merged => {
    const childTwins: Twins = [childOf(twins[0], key), childOf(twins[1], key)];
    return jsonEqual(...childTwins) || liveChild === undefined
      ? { value: child, swaps: [], isLost: false }
      : withLiveParts(child, childTwins, liveChild, past, known);
  };
  const whole = (value: Json, parts: Merged[]): Merged => ({
    value,
    swaps: parts.flatMap(({ swaps }) => swaps),
    isLost: parts.some(({ isLost }) => isLost),
    isCut: parts.some(({ isCut }) => isCut),
  });
  if (
    Array.isArray(own) &&
    Array.isArray(live) &&
    twins.every((one) => Array.isArray(one) && one.length === own.length)
  ) {
    const parts = own.map((item, at) => mergeChild(item, at, closestTo(item, at, live)));
    return whole(
      parts.map(({ value }) => value),
      parts,
    );
  }
  if (isJsonObject(own) && isJsonObject(live) && twins.every(isJsonObject)) {
    const parts = Object.entries(own).map(([key, field]) => [key, mergeChild(field ?? null, key, live[key])] as const);
    return whole(
      Object.fromEntries(parts.map(([key, { value }]) => [key, value])),
      parts.map(([, part]) => part),
    );
  }
  const stale = recipesOf(twins).filter(past.isStale);
  return { value: stale.length > 0 ? own : live, swaps: [], isLost: stale.some(isOnlyCopy) };
}

/** An edit may have moved an item of a list that has no keys. */
function closestTo(item: Json, at: number, live: Json[]): Json | undefined {
  const leaves = new Set(leavesOf(item));
  const likeness = (one: Json | undefined): number => leavesOf(one).filter((leaf) => leaves.has(leaf)).length;
  return live.reduce<Json | undefined>((best, one) => (likeness(one) > likeness(best) ? one : best), live[at]);
}

function mergeText(own: string, pattern: Pattern, live: string, past: Past, known: Swap[]): Merged<string> {
  const { fixed, recipes } = pattern;
  const holes = holesIn(own, pattern);
  if (!holes || !(past.isStrict || hasWords(pattern) || recipes.some(past.isStale))) {
    const stale = recipes.filter(past.isStale);
    if (stale.length === 0 && !past.isStrict) return { value: live, swaps: [{ from: own, to: live }], isLost: false };
    return { value: own, swaps: [], isLost: recipes.some(isOnlyCopy) };
  }

  const unedited = partsIfUnedited(fixed, holes, live);
  const found = holes.map(
    ({ own: from }, at) =>
      unedited?.[at] ??
      findPart(fixed, holes, at, live) ??
      (holes.length === 1 && !hasWords(pattern) ? live : known.find((swap) => swap.from === from)?.to),
  );
  const parts = holes.map((hole, at) => {
    const part = found[at];
    if (hole.isExact && part !== undefined && fits(part, hole.shape)) return part;
    if (past.isStale(hole)) return undefined;
    return past.isStrict && part !== undefined ? madeUpIn(part, hole) : part;
  });
  const value = fixed.map((text, at) => text + (parts[at] ?? holes[at]?.own ?? '')).join('');
  const swaps = holes.flatMap(({ own: from }, at) => (parts[at] === undefined ? [] : { from, to: parts[at] }));
  // Where lines are only added, a part that the live value lacks is a new one.
  const lines = new Set(value.split('\n'));
  const isLost =
    holes.some((hole, at) => parts[at] === undefined && isOnlyCopy(hole)) &&
    live.split('\n').some((line) => !lines.has(line));
  const isCut = parts.some(
    (part, at) => part !== undefined && part !== found[at]?.trim() && part !== found[at] && !isWhole(part),
  );
  return { value, swaps, isLost, isCut };
}

/** The part without the text beside it. Undefined where the two cannot be told apart. */
function madeUpIn(part: string, { shape, isExact }: Hole): string | undefined {
  if (fits(part, shape)) return part;
  const runs = (part.match(TOKEN) ?? []).filter((token) => fits(token, shape));
  const [run, ...more] = runs.length > 1 ? runs.filter((one) => !isOrdinaryWord(one)) : runs;
  // Where the shape is a guess, the recipe has decided.
  return run === undefined && !isExact ? part : more.length > 0 ? undefined : run;
}

/** Undefined if the render has other text than its stand-ins. */
function holesIn(own: string, { fixed: [first = '', ...rest], recipes }: Pattern): Hole[] | undefined {
  if (!own.startsWith(first)) return undefined;
  const holes: Hole[] = [];
  let from = first.length;
  for (const [at, recipe] of recipes.entries()) {
    const [text = '', even] = [rest[at], from + recipe.text.length];
    const next = own.startsWith(text, even) ? even : own.indexOf(text, from);
    const end = at === rest.length - 1 ? own.length - text.length : next;
    if (end < from || !own.startsWith(text, end)) return undefined;
    const part = own.slice(from, end);
    const [, head = '', bare = '', tail = ''] = JOINED.exec(recipe.text) ?? [];
    const isExact = end === even && (recipe.isBare || (bare !== '' && part.startsWith(head) && part.endsWith(tail)));
    const shape =
      isExact && !recipe.isBare && !isWhole(part)
        ? quoted(head) + shapeOf(part.slice(head.length, head.length + bare.length), bare, true) + quoted(tail)
        : shapeOf(part, recipe.text, isExact);
    holes.push({ ...recipe, own: part, shape, isExact });
    from = end + text.length;
  }
  return holes;
}

/** A part may have any shape here, since someone may have put a value of their own in its place. */
function partsIfUnedited([first = '', ...rest]: string[], holes: Hole[], live: string): string[] | undefined {
  if (!live.startsWith(first)) return undefined;
  const parts: string[] = [];
  let from = first.length;
  for (const [at, text] of rest.entries()) {
    const end = at === rest.length - 1 ? live.length - text.length : live.indexOf(text, from);
    if (end < from || !live.startsWith(text, end)) return undefined;
    const [part, shape] = [live.slice(from, end), holes[at]?.shape ?? ''];
    const hasMore = part.includes('\n') || new RegExp(`(?<![A-Za-z\\d])${shape}(?![A-Za-z\\d])`).test(part);
    if (hasMore && !fits(part, shape)) return undefined;
    parts.push(part);
    from = end + text.length;
  }
  return from === live.length ? parts : undefined;
}

function patternOf(first: string, second: string): Pattern {
  const fixed = [''];
  const holes: [string, string][] = [];
  const pieces = diffArrays(first.match(TOKEN) ?? [], second.match(TOKEN) ?? []);
  // Only where a chart fails with stand-ins: two true values of `randAscii` share any signs by chance.
  const hasAnySign = pieces.some(
    ({ added, removed, value }) => (added || removed) && value.some((token) => /^[^A-Za-z\d+/=.~^-]$/.test(token)),
  );
  for (const { added, removed, value } of pieces) {
    const [text, last] = [value.join(''), holes.at(-1)];
    const since = fixed.pop() ?? '';
    if (!added && !removed) fixed.push(since + text);
    else {
      // Two encoded values may share a sign or a short word by chance.
      const goesOn =
        last !== undefined && !/\n|[A-Za-z\d]{3}/.test(since) && (hasAnySign || /^[\w+/=.-]*$/.test(since));
      const hole: [string, string] = goesOn ? [last[0] + since, last[1] + since] : ['', ''];
      hole[added ? 1 : 0] += text;
      holes[holes.length - Number(goesOn)] = hole;
      fixed.push(...(goesOn ? [''] : [since, '']));
    }
  }
  for (const [at, hole] of holes.entries()) {
    const [before = '', after = ''] = [fixed[at], fixed[at + 1]];
    const chance = hasAnySign ? '[^\\n]{0,2}' : /[+/]/.test(hole.join('')) ? '[+/]?' : '';
    const head = new RegExp(`${chance}$`).exec(before.slice(-2))?.[0] ?? '';
    const tail = new RegExp(`^${chance}`).exec(after)?.[0] ?? '';
    holes[at] = [head + hole[0] + tail, head + hole[1] + tail];
    fixed.splice(at, 2, before.slice(0, before.length - head.length), after.slice(tail.length));
  }
  return { fixed, recipes: holes.map((hole) => recipeOf(...hole)) };
}

function recipeOf(first: string, second: string): Recipe {
  return {
    text: first,
    isBare: BARE.test(first),
    isTime: fits(first, `(?:${DATE}|\\d+)`) && FIRST_TIME.test(first),
    isRehash: first.replaceAll(STAND_INS[0].salt, STAND_INS[1].salt) === second,
  };
}

function shapeOf(own: string, standIn: string, isBare: boolean): string {
  const whole = WHOLES.find((shape) => fits(own, shape));
  if (whole) return `(?:${whole})`;
  if (/[^A-Za-z\d+/=.-]/.test(own + standIn)) return `.{${own.length}}`;
  const kinds = ['A-Z', 'a-z', '\\d'].filter((kind) => !isBare || new RegExp(`[${kind}]`).test(own + standIn));
  return `[${kinds.join('')}${isBare ? '' : '+/'}${/[+/=.-]/.test(own + standIn) ? '=.-' : ''}]{${own.length}}`;
}

/** By the words before it, or else those after it: as few as it takes to leave one place. */
function findPart(fixed: string[], holes: Hole[], at: number, live: string): string | undefined {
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
  // A part that may hold any sign is bounded only by the text on both sides of it.
  const [opens, closes] = [before ? quoted(before.slice(-1)) : '^', after ? quoted(after.slice(0, 1)) : '$'];
  const shape = hole.shape.startsWith('.') ? `(?<=${opens})${hole.shape}(?=${closes})` : hole.shape;
  const byHead = [
    (head: string) => placesOf(quoted(head), shape),
    // The edit may be of the quotes or the spaces before it.
    (head: string) =>
      /^\w*$/.test(hole.own + hole.text) ? placesOf(`${quoted(head.replace(/\W+$/, ''))}[^\\w\\n]+`, shape) : [],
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
  // A key, a hash or a time is told by its form, and needs no word beside it.
  const isLike = ({ shape: other }: Hole): boolean => other === hole.shape;
  const alike = isWhole(hole.own) ? (live.match(TOKEN) ?? []).filter((token) => fits(token, hole.shape)) : [];
  const turn = holes.slice(0, at).filter(isLike).length;
  return alike.length === holes.filter(isLike).length ? alike[turn] : undefined;
}
