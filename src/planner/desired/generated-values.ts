// A chart that makes up a password does so at every render. Once such a value is in the cluster, that one counts.
import { distinct } from '../../base/grouping.js';
import { isKind, Kinds } from '../../kube/kinds.js';
import type { KubeObject, ObjectRef } from '../../kube/object.js';
import { type Path, valueAt, withValueAt } from '../../kube/path.js';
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
    one.unstablePaths.map((path) => ({
      one,
      path,
      rendered: valueAt(one.manifest, path),
      live: valueAt(liveOf(one.ref), path),
    })),
  );
  const plain = (one: Desired, path: Path, value: string): string =>
    isEncoded(one, path) ? Buffer.from(value, 'base64').toString('latin1') : value;
  const swaps = fields.flatMap(({ one, path, rendered, live }) => {
    if (typeof rendered !== 'string' || typeof live !== 'string') return [];
    const [from, to] = [plain(one, path, rendered), plain(one, path, live)];
    return from.length < SHORTEST_SHARED
      ? []
      : [
          { from, to },
          { from: encode(from), to: encode(to) },
        ];
  });

  for (const { one, path, rendered, live } of fields) {
    if (live !== undefined) one.manifest = withValueAt(one.manifest, path, live);
    if (live !== undefined || typeof rendered !== 'string') continue;
    const text = swaps.reduce((value, { from, to }) => value.split(from).join(to), plain(one, path, rendered));
    one.manifest = withValueAt(one.manifest, path, isEncoded(one, path) ? encode(text) : text);
  }
}
