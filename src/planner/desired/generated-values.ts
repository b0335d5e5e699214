// A chart that makes up a password does so at every render. Once such a value is in the cluster, that one counts.
import { distinct } from '../../base/grouping.js';
import { type Json, jsonEqual } from '../../kube/json.js';
import { isKind, Kinds } from '../../kube/kinds.js';
import type { KubeObject, ObjectRef } from '../../kube/object.js';
import { describePath, type Path, valueAt, withValueAt } from '../../kube/path.js';
import {
  type Merged,
  type Recipe,
  recipesOf,
  STAND_INS,
  type Swap,
  type Twins,
  withLiveParts,
} from '../../plan/generated-parts.js';
import { secretChecksumsOf } from '../../plan/secret-hashes.js';
import { isOrdinaryWord } from '../../plan/secret-parts.js';
import type { Desired } from './desired.js';
import { entriesOf, entryOf, type GeneratedOrigin, type Origins } from './generated-origins.js';

/** Anything shorter could be part of another value by chance. */
const SHORTEST_SHARED = 6;

const encode = (text: string): string => Buffer.from(text, 'latin1').toString('base64');
const decode = (text: string): string => Buffer.from(text, 'base64').toString('latin1');
const isEncoded = ({ ref }: Desired, path: Path): boolean => isKind(ref, Kinds.Secret) && path[0] === 'data';

/** For a Secret: the keys whose values its chart makes up. */
export function generatedKeysOf(desired: Desired): string[] | undefined {
  if (!isKind(desired.ref, Kinds.Secret)) return undefined;
  const keys = generatedPathsOf(desired).flatMap(([field, key]) =>
    field === 'data' && typeof key === 'string' ? key : [],
  );
  return distinct(keys).sort();
}

/** A chart with `lookup` makes a value up once, and from then on reads it back. */
export function generatedPathsOf({ unstablePaths, lookedUpPaths = [] }: Desired): Path[] {
  return [...unstablePaths, ...lookedUpPaths];
}

interface Field {
  one: Desired;
  path: Path;
  rendered: Json;
  twins: Twins;
  /** The twins, if they depend on git alone. */
  standIns?: Twins;
}

type LiveField = Field & { origin: GeneratedOrigin; live: Json | undefined };

function plain(one: Desired, path: Path, value: Json | undefined): Json | undefined {
  return isEncoded(one, path) && typeof value === 'string' ? decode(value) : value;
}

function fieldsOf(one: Desired): Field[] {
  return one.unstablePaths.map((path) => {
    const { value, standIn } = one.secondRender?.find((second) => jsonEqual(second.path, path)) ?? {};
    const rendered = plain(one, path, valueAt(one.manifest, path)) ?? null;
    const twins: Twins = [plain(one, path, standIn) ?? rendered, plain(one, path, value)];
    return { one, path, rendered, twins, standIns: standIn === undefined ? undefined : twins };
  });
}

export function madeFromOf(one: Desired): string[] | undefined {
  const entries = fieldsOf(one).flatMap(({ path, standIns }) => (standIns ? entriesOf(one, path, standIns) : []));
  return entries.length > 0 ? entries : undefined;
}

/**
 * Puts the live values in the place of those that this render made up. Objects that do not exist yet get them too, so
 * two Secrets that share a password still do if an apply was killed between them.
 */
export function adoptGeneratedValues(
  desired: Map<string, Desired>,
  liveOf: (ref: ObjectRef) => KubeObject | undefined,
  origins: Origins,
): void {
  const generated = [...desired.values()].filter(({ unstablePaths }) => unstablePaths.length > 0);
  for (const one of generated) {
    // A kept render has no stand-ins, and is recalled only while git is the same.
    const earlier = one.release?.recalled ? origins.recordOf?.(one) : undefined;
    one.madeFrom = one.application ? undefined : (madeFromOf(one) ?? earlier?.madeFrom);
    one.keptAsFound = earlier?.keptAsFound;
  }
  const fields = generated.flatMap(fieldsOf).map((field) => ({
    ...field,
    origin: origins.of(field.one, field.path, field.standIns),
    live: plain(field.one, field.path, valueAt(liveOf(field.one.ref), field.path)),
  }));
  const swaps = fields
    .flatMap(swapsIn)
    .filter(({ from }) => from.length >= SHORTEST_SHARED)
    .flatMap(({ from, to }) => [
      { from, to },
      { from: encode(from), to: encode(to) },
    ]);
  for (const field of fields) {
    const { one, path, rendered, live } = field;
    const value = live === undefined ? swapped(rendered, swaps) : adopt(field, live, swaps);
    const sent = isEncoded(one, path) && typeof value === 'string' ? encode(value) : value;
    one.manifest = withValueAt(one.manifest, path, sent);
    if (hashesDiscardedValue(field, fields)) one.mishashedPaths = [...(one.mishashedPaths ?? []), path];
  }
}

/** A new hash of a made-up password is of this render's password, and that is discarded if the cluster has one. */
function hashesDiscardedValue(field: LiveField, fields: LiveField[]): boolean {
  const hashesMadeUp = ({ standIns }: Field): boolean =>
    recipesOf(standIns ?? [undefined, undefined]).some(
      ({ text, isRehash }) => text.includes(STAND_INS[0].salt) && !isRehash,
    );
  if (field.live !== undefined || !hashesMadeUp(field)) return false;
  const passwords = fields.filter(
    (other) => other.one.release === field.one.release && !hashesMadeUp(other) && !isChecksum(other),
  );
  return passwords.length > 0 && passwords.every(({ live }) => live !== undefined);
}

/** What the render made up in this field, each with the live text that takes its place. */
function swapsIn(field: LiveField): Swap[] {
  const { origin, rendered, live } = field;
  if (live === undefined) return [];
  const { value, swaps, isLost } = mergeBy(origin, field, live, []);
  const isWhole = typeof rendered === 'string' && typeof value === 'string' && !isLost;
  return isWhole ? [{ from: rendered, to: value }, ...swaps] : swaps;
}

function swapped(value: Json, swaps: Swap[]): Json {
  return typeof value === 'string' ? swaps.reduce((text, { from, to }) => text.split(from).join(to), value) : value;
}

/** Returns the value to send, and notes on the field's object what becomes of the live one. */
function adopt(field: LiveField, live: Json, swaps: Swap[]): Json {
  const { one, path, standIns } = field;
  const { origin, anew, dropsPart } = field.origin;
  const { value, isLost, isCut } = mergeBy(field.origin, field, live, swaps);
  const differsFrom = (other: GeneratedOrigin): boolean => !jsonEqual(value, mergeBy(other, field, live, swaps).value);
  if ((isLost || isCut || dropsPart) && !isChecksum(field)) one.remadePaths = [...(one.remadePaths ?? []), path];
  // An apply takes a field that its plan does not list as found.
  if (origin === 'rendered' || differsFrom({ origin: 'found', anew: [] }))
    one.replacedValues = [...(one.replacedValues ?? []), { field: describePath(path), origin, anew }];
  if (standIns && origin === 'found' && differsFrom({ origin: 'rendered', anew }))
    one.keptAsFound = [...(one.keptAsFound ?? []), describePath(path)];
  return isLost ? swapped(value, swaps) : value;
}

function mergeBy(
  { origin, anew }: GeneratedOrigin,
  { one, path, rendered, twins }: Field,
  live: Json,
  known: Swap[],
): Merged {
  const isStale = (recipe: Recipe): boolean => anew.length > 0 && anew.includes(entryOf(one, path, recipe));
  const isStrict = origin === 'rendered' || origin === 'literal';
  const merged = withLiveParts(rendered, twins, live, { isStrict, isStale }, known);
  if (origin === 'unchanged') return { value: live, swaps: merged.swaps, isLost: false };
  // A literal that looks made up stays: it may be what a killed apply has just written.
  const isWord = origin === 'literal' && merged.swaps.some(({ to }) => isOrdinaryWord(to));
  return isWord ? { value: rendered, swaps: [], isLost: true } : merged;
}

/** A checksum only restarts pods, so a new one costs nobody a password. */
function isChecksum({ one, path, rendered }: Field): boolean {
  const isMark = /nnotations$/.test(String(path.at(-2))) && /^[\da-f]{32,}$/.test(String(rendered));
  return isMark || secretChecksumsOf(one.manifest).some((other) => jsonEqual(other, path));
}

/** Whether an edit of a Secret's value leaves in it all that looks made up. */
export function keepsGeneratedParts(desired: Desired | undefined, key: string, live: string): boolean {
  const isThis = (path: Path): boolean => jsonEqual(path, ['data', key]);
  if (!desired?.unstablePaths.some(isThis) || desired.remadePaths?.some(isThis)) return false;
  const edit = desired.replacedValues?.find(({ field }) => field === describePath(['data', key]));
  if (edit && (edit.origin === 'rendered' || edit.anew.length > 0)) return true;
  const edited = decode(String(valueAt(desired.manifest, ['data', key])));
  const words = decode(live).match(/[A-Za-z\d]{8,}/g) ?? [];
  return words.every((word) => isOrdinaryWord(word) || edited.includes(word));
}
