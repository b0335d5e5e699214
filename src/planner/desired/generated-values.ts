// A chart that makes up a password does so at every render. Once such a value is in the cluster, that one counts.
import { distinct } from '../../base/grouping.js';
import { type Json, jsonEqual } from '../../kube/json.js';
import { isKind, Kinds } from '../../kube/kinds.js';
import type { KubeObject, ObjectRef } from '../../kube/object.js';
import { describePath, type Path, valueAt, withValueAt } from '../../kube/path.js';
import { fitsChart, type Merged, type Swap, withLiveParts } from '../../plan/generated-parts.js';
import { isOrdinaryWord } from '../../plan/secret-parts.js';
import type { Desired } from './desired.js';
import type { OriginOf, ValueOrigin } from './generated-origins.js';

/** Anything shorter could be part of another value by chance. */
const SHORTEST_SHARED = 6;

const encode = (text: string): string => Buffer.from(text, 'latin1').toString('base64');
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

/**
 * Puts the live values in the place of those that this render made up. Objects that do not exist yet get them too, so
 * two Secrets that share a password still do if an apply was killed between them.
 */
export function adoptGeneratedValues(
  desired: Map<string, Desired>,
  liveOf: (ref: ObjectRef) => KubeObject | undefined,
  originOf: OriginOf,
): void {
  const fields = [...desired.values()].flatMap((one) =>
    one.unstablePaths.map((path) => {
      const plain = (value: Json | undefined): Json | undefined =>
        isEncoded(one, path) && typeof value === 'string' ? Buffer.from(value, 'base64').toString('latin1') : value;
      return {
        one,
        path,
        origin: originOf(one, path),
        rendered: plain(valueAt(one.manifest, path)) ?? null,
        other: plain(one.secondRender?.find((second) => jsonEqual(second.path, path))?.value),
        live: plain(valueAt(liveOf(one.ref), path)),
      };
    }),
  );
  const swaps = fields
    .flatMap(({ rendered, other, live, origin }) => {
      if (live === undefined) return [];
      const { value, swaps: parts, isLost } = mergeBy(origin, rendered, other, live, []);
      return typeof rendered === 'string' && typeof value === 'string' && !isLost
        ? [{ from: rendered, to: value }, ...parts]
        : parts;
    })
    .filter(({ from }) => from.length >= SHORTEST_SHARED)
    .flatMap(({ from, to }) => [
      { from, to },
      { from: encode(from), to: encode(to) },
    ]);
  const swapped = (value: Json): Json =>
    typeof value === 'string' ? swaps.reduce((text, { from, to }) => text.split(from).join(to), value) : value;

  for (const { one, path, origin, rendered, other, live } of fields) {
    const write = (value: Json): void => {
      const sent = isEncoded(one, path) && typeof value === 'string' ? encode(value) : value;
      one.manifest = withValueAt(one.manifest, path, sent);
    };
    if (live === undefined) {
      write(swapped(rendered));
      continue;
    }
    const kept = mergeBy('found', rendered, other, live, swaps);
    const edited = mergeBy(origin === 'found' ? 'rendered' : origin, rendered, other, live, swaps);
    const isDoubtful = !jsonEqual(kept.value, edited.value);
    const field = describePath(path);
    if (isDoubtful && origin !== 'found') {
      write(edited.isLost ? swapped(edited.value) : edited.value);
      one.replacedValues = [...(one.replacedValues ?? []), { field, origin }];
      continue;
    }
    write(kept.value);
    if (isDoubtful) one.keptAsFound = [...(one.keptAsFound ?? []), field];
    if (kept.isLost) one.remadePaths = [...(one.remadePaths ?? []), path];
  }
}

function mergeBy(origin: ValueOrigin, own: Json, other: Json | undefined, live: Json, known: Swap[]): Merged {
  const merged = withLiveParts(own, other, live, known, origin !== 'found');
  if (origin !== 'literal' || typeof own !== 'string' || typeof other !== 'string' || typeof live !== 'string')
    return merged;
  // A literal that the chart could have made stays: it may be what a killed apply has just written.
  const parts = merged.swaps.map(({ to }) => to.trim());
  const isMadeUp = fitsChart(own, other, String(merged.value)) && !parts.some(isOrdinaryWord);
  return isMadeUp ? merged : { value: own, swaps: [], isLost: true };
}

/** Whether an edit of a Secret's value leaves in it all that looks made up. */
export function keepsGeneratedParts(desired: Desired | undefined, key: string, live: string): boolean {
  const isThis = (path: Path): boolean => jsonEqual(path, ['data', key]);
  if (!desired?.unstablePaths.some(isThis) || desired.remadePaths?.some(isThis)) return false;
  const decoded = (value: unknown): string => Buffer.from(String(value), 'base64').toString('latin1');
  const edited = decoded(valueAt(desired.manifest, ['data', key]));
  const words = decoded(live).match(/[A-Za-z\d]{8,}/g) ?? [];
  return words.every((word) => isOrdinaryWord(word) || edited.includes(word));
}
