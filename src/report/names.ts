// Many objects in a few words.
import { distinct, groupBy } from '../base/grouping.js';
import { count, listOf } from '../base/wording.js';
import type { Ref } from '../plan/model.js';
import { describeObject } from './summary.js';

interface About {
  object: Ref;
  cluster?: string;
}

const MOST_NAMED = 3;
const MOST_KINDS = 4;

/** By name while they are few, and otherwise by kind. */
export function nameObjects(all: About[], full = false): string {
  const names = distinct(all.map(describeObject));
  return full || names.length <= MOST_NAMED
    ? listOf(names, names.length)
    : countByKind(all.map(({ object }) => object));
}

/** `3 Services, 2 Ingresses and 1 Job`. */
export function countByKind(refs: Ref[]): string {
  const kinds = [...groupBy(refs, ({ kind }) => kind)].sort(([, left], [, right]) => right.length - left.length);
  const named = kinds.length > MOST_KINDS ? kinds.slice(0, MOST_KINDS - 1) : kinds;
  const others = kinds.slice(named.length).flatMap(([, group]) => group);
  const counts = named.map(([kind, { length }]) => count(length, kind, pluralOf(kind)));
  return listOf(others.length > 0 ? [...counts, `${others.length} other objects`] : counts);
}

function pluralOf(kind: string): string {
  if (kind === 'Endpoints') return kind;
  return /(s|x|ch|sh)$/.test(kind) ? `${kind}es` : `${kind.replace(/([^aeiou])y$/, '$1ie')}s`;
}
