// What an operator has filled in stays where git is silent. Inside an atomic list the server cannot see to that, and
// taking a field out would let the operator choose again: a newer version, perhaps.
import { isPattern } from '../../base/pattern.js';
import { atomicListsOf, fieldsOnlyIn } from '../../kube/atomic-lists.js';
import { managersOf } from '../../kube/field-ownership.js';
import { parseFieldPattern, pathsMatching } from '../../kube/field-pattern.js';
import type { Json } from '../../kube/json.js';
import { MANAGER } from '../../kube/marks.js';
import type { KubeObject } from '../../kube/object.js';
import { describePath, type Path, valueAt } from '../../kube/path.js';
import type { Desired } from '../desired/desired.js';
import type { Facts } from '../facts/facts.js';
import { managersToInherit } from '../facts/other-owners.js';
import { fromProfiles } from '../facts/profiles.js';

export function filledInPaths(facts: Facts, desired: Desired, live: KubeObject): Path[] {
  const { key, manifest } = desired;
  const wereInGit = facts.state.inventory.get(key)?.listFields;
  const inLists = atomicListsOf(live, manifest).flatMap((list) => {
    const ours = [MANAGER, ...managersToInherit(live)];
    // With no record, a list that only we have written holds nothing of an operator's.
    if (!wereInGit && managersOf(live, list).every((manager) => ours.includes(manager))) return [];
    return fieldsOnlyIn(valueAt(live, list), valueAt(manifest, list), list).filter(
      (path) => !hasLeftGit(path, manifest, wereInGit ?? []),
    );
  });
  return [...inLists, ...resolvedPaths(facts, desired, live)];
}

/** A field also goes with an item or a map that git has dropped. */
function hasLeftGit(path: Path, manifest: KubeObject, wereInGit: string[]): boolean {
  const absentFrom = path.findIndex((_segment, at) => valueAt(manifest, path.slice(0, at + 1)) === undefined);
  const item = path.findLastIndex((segment) => typeof segment !== 'string');
  const field = describePath(path.slice(0, item >= absentFrom ? item + 1 : undefined));
  return wereInGit.some((one) => one === field || one.startsWith(`${field}.`) || one.startsWith(`${field}[`));
}

function resolvedPaths(facts: Facts, { manifest }: Desired, live: KubeObject): Path[] {
  const patterns = fromProfiles(facts, live, 'resolves') ?? [];
  return patterns
    .flatMap((pattern) => pathsMatching(parseFieldPattern(pattern) ?? [''], manifest as Json))
    .filter((path) => {
      const [wish, name] = [valueAt(manifest, path), valueAt(live, path)];
      if (typeof wish !== 'string' || typeof name !== 'string' || wish === name) return false;
      return name.startsWith(wish) || (/[.^$*+?()[\]|]/.test(wish) && isPattern(wish) && new RegExp(wish).test(name));
    });
}
