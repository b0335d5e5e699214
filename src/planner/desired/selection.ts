// The part of a target that `--only` names.
import { groupBy } from '../../base/grouping.js';
import type { Problem } from '../../base/problem.js';
import { keyOf } from '../../kube/object.js';
import type { Catalog } from './catalog.js';
import type { Desired } from './desired.js';
import { isNamedBy, parseObjectName } from './object-name.js';
import { candidatesFor } from './references.js';

interface SelectedPart {
  desired: Map<string, Desired>;
  unselected: Map<string, Desired>;
  errors: Problem[];
}

/** An object and the Jobs that name it are never taken apart: either alone would skip what keeps its data safe. */
export function selectOnly(all: Map<string, Desired>, only: string[], catalog: Catalog): SelectedPart {
  const objects = [...all.values()];
  const matches = only.map((text) => {
    const name = parseObjectName(text);
    return { text, keys: objects.filter(({ ref }) => name && isNamedBy(ref, name)).map(({ key }) => key) };
  });
  const stops = objects.map(({ key, ref, annotations }) => [
    key,
    ...annotations.whileStopped.flatMap((name) => candidatesFor({ catalog }, name, ref).map(keyOf)),
    ...(annotations.template ? [keyOf(annotations.template.subject)] : []),
  ]);
  const together = groupBy(stops, (keys) => keys);
  const selected = new Set(matches.flatMap(({ keys }) => keys));
  for (const key of selected) for (const other of together.get(key)?.flat() ?? []) selected.add(other);

  const errors = matches
    .filter(({ keys }) => keys.length === 0)
    .map(({ text }) => ({
      code: 'invalid-only' as const,
      message: `--only names "${text}", and the sources have no such object.`,
      next: 'Write Kind/name or namespace/Kind/name, of an object that git has. Such a plan deletes nothing.',
    }));
  const part = (isIn: boolean): Map<string, Desired> => new Map([...all].filter(([key]) => selected.has(key) === isIn));
  return { desired: part(true), unselected: part(false), errors };
}
