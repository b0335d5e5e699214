// A live object may hold a password that git never had, such as one that an earlier pipeline put in at deploy time.
import { managersOf } from '../kube/field-ownership.js';
import { isJsonObject, type Json, jsonEqual, leavesOf } from '../kube/json.js';
import { isKind, Kinds } from '../kube/kinds.js';
import { MANAGER, SEQUENCE_MANAGER } from '../kube/marks.js';
import type { KubeObject } from '../kube/object.js';
import { viewOf } from '../kube/object-view.js';
import { childAt, type Path, valueAt } from '../kube/path.js';
import { namedPasswordsIn, passwordSpansIn } from './password-spans.js';
import { isOrdinaryWord, STRUCTURE } from './secret-parts.js';
import { MASK } from './secrets.js';

type Rewrite = (text: string, name: string, path: Path, inGit: string[]) => string;

/** Whether anyone but gateplan has written to more than the object's status. */
export function hasOtherWriters({ metadata }: KubeObject): boolean {
  return (metadata.managedFields ?? []).some(
    ({ manager, subresource }) => !subresource && manager !== MANAGER && manager !== SEQUENCE_MANAGER,
  );
}

/** The passwords that others have put in an object under a name that says so. Ordinary words are left out. */
export function livePasswordsOf(live: KubeObject | undefined, manifest?: KubeObject): string[] {
  if (!live || !hasOtherWriters(live) || isKind(live, Kinds.Secret, Kinds.Crd)) return [];
  const found: string[] = [];
  rewritten(viewOf(live) as Json, manifest as Json, [], (text, name, path, inGit) => {
    const passwords = namedPasswordsIn(text, name, inGit).map(({ from, to }) => text.slice(from, to));
    if (passwords.length > 0 && !isGateplans(live, path)) found.push(...passwords);
    return text;
  });
  return found.filter((password) => !isOrdinaryWord(password));
}

/**
 * A value of `live` at `path`, with a mask on each password that git's manifest does not have there.
 * `redact` knows those that no name gives away.
 */
export function withoutLiveSecrets<T>(
  value: T,
  path: Path,
  live: KubeObject,
  manifest: KubeObject | undefined,
  redact: (text: string) => string,
): T {
  const mayBeOthers = hasOtherWriters(live);
  return rewritten(value as Json, valueAt(manifest, path), path, (text, name, place, inGit) => {
    const spans = mayBeOthers ? passwordSpansIn(text, name, inGit) : [];
    const hidden = spans.length > 0 && !isGateplans(live, place) ? spans : [];
    return redact(hidden.reduceRight((shown, { from, to }) => shown.slice(0, from) + MASK + shown.slice(to), text));
  }) as T;
}

function isGateplans(live: KubeObject, path: Path): boolean {
  return managersOf(live, path).includes(MANAGER);
}

/** Rewrites each string that differs from git's. A variable's value goes by its name, and an argument by the flag before it. */
function rewritten(
  value: Json | undefined,
  wanted: Json | undefined,
  path: Path,
  rewrite: Rewrite,
  name = nameAt(path),
): Json | undefined {
  if (typeof value === 'string') {
    const inGit = leavesOf(wanted);
    return value === MASK || inGit.includes(value) ? value : rewrite(value, name, path, inGit);
  }
  if (typeof value !== 'object' || value === null || jsonEqual(value, wanted)) return value;
  if (Array.isArray(value))
    return value.map((item, at) => {
      if (isJsonObject(item) && typeof item.name === 'string')
        return rewritten(item, childAt(wanted, { name: item.name }), [...path, { name: item.name }], rewrite) ?? null;
      const flag = value[at - 1];
      const inGit = typeof item === 'string' || !Array.isArray(wanted) ? wanted : wanted[at];
      return (
        rewritten(item, inGit, path, rewrite, typeof flag === 'string' && /^--[\w.-]+$/.test(flag) ? flag : '') ?? null
      );
    });
  const isData = path.length === 1 && path[0] === 'data';
  return Object.fromEntries(
    Object.entries(value).map(([key, field]) => [
      key,
      !isData && STRUCTURE.test(key) ? field : rewritten(field, childAt(wanted, key), [...path, key], rewrite),
    ]),
  );
}

function nameAt(path: Path): string {
  const [parent, last] = [path.at(-2), path.at(-1)];
  return last === 'value' && typeof parent === 'object' ? String(parent.name) : typeof last === 'string' ? last : '';
}
