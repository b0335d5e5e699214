// A chart that makes up a password does so at every render. Once such a value is in the cluster, that one counts.
import { distinct } from '../../base/grouping.js';
import { type Json, jsonEqual } from '../../kube/json.js';
import { isKind, Kinds } from '../../kube/kinds.js';
import type { KubeObject, ObjectRef } from '../../kube/object.js';
import { type Path, valueAt, withValueAt } from '../../kube/path.js';
import { withLiveParts } from '../../plan/generated-parts.js';
import { isOrdinaryWord } from '../../plan/secret-parts.js';
import type { Desired } from './desired.js';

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
): void {
  const fields = [...desired.values()].flatMap((one) =>
    one.unstablePaths.map((path) => {
      const plain = (value: Json | undefined): Json | undefined =>
        isEncoded(one, path) && typeof value === 'string' ? Buffer.from(value, 'base64').toString('latin1') : value;
      return {
        one,
        path,
        rendered: plain(valueAt(one.manifest, path)) ?? null,
        other: plain(one.secondRender?.find((second) => jsonEqual(second.path, path))?.value),
        live: plain(valueAt(liveOf(one.ref), path)),
      };
    }),
  );
  const swaps = fields
    .flatMap(({ rendered, other, live }) => {
      if (live === undefined) return [];
      const { value, swaps: parts, isLost } = withLiveParts(rendered, other, live);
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

  for (const { one, path, rendered, other, live } of fields) {
    const merged = live === undefined ? undefined : withLiveParts(rendered, other, live, swaps);
    const value = merged ? merged.value : swapped(rendered);
    one.manifest = withValueAt(
      one.manifest,
      path,
      isEncoded(one, path) && typeof value === 'string' ? encode(value) : value,
    );
    if (merged?.isLost) one.remadePaths = [...(one.remadePaths ?? []), path];
  }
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
