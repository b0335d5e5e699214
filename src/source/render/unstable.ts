// What a chart makes up anew at every render: passwords, certificates, times, and the names of hooks.

import type { Manifest } from '../../base/manifest.js';
import type { Problem } from '../../base/problem.js';
import { hookOf, isSkippedHook } from '../../kube/hooks.js';
import { jsonEqual } from '../../kube/json.js';
import { keyOfObject, refOf } from '../../kube/object.js';
import { valueAt, withValueAt } from '../../kube/path.js';
import { differingPaths } from './differences.js';

export function withUnstablePaths(first: Manifest[], second: Manifest[]): { manifests: Manifest[]; errors: Problem[] } {
  const others = new Map(withStableNames(second, first).map(({ object }) => [keyOfObject(object), object]));
  const errors: Problem[] = [];
  const manifests = withStableNames(first, second).map((manifest) => {
    const { object, origin } = manifest;
    const other = others.get(keyOfObject(object));
    if (other) {
      const unstablePaths = differingPaths(object, other);
      const secondRender = unstablePaths.flatMap((path) => {
        const value = valueAt(other, path);
        return value === undefined ? [] : { path, value };
      });
      return { ...manifest, unstablePaths, ...(secondRender.length > 0 && { secondRender }) };
    }
    if (!isSkippedHook(object)) {
      const message = "The object's name differs from one render to the next, so a later plan could not find it again.";
      errors.push({ code: 'unstable-name', message, next: 'Give it a fixed name.', object: refOf(object), origin });
    }
    return manifest;
  });
  return { manifests, errors };
}

/** `renders`: with the first stand-ins, the second, and the first again. A field that still varies keeps its second render. */
export function withStandInRenders(manifests: Manifest[], renders: Manifest[][]): Manifest[] {
  const byKey = renders.map((all) => new Map(all.map(({ object }) => [keyOfObject(object), object])));
  return manifests.map((manifest) => {
    const secondRender = manifest.secondRender?.map((sample) => {
      const [standIn, value, again] = byKey.map((all) => valueAt(all.get(keyOfObject(manifest.object)), sample.path));
      const isSound = standIn !== undefined && value !== undefined && jsonEqual(standIn, again);
      const standsIn =
        isSound && ![value, valueAt(manifest.object, sample.path)].some((one) => jsonEqual(one, standIn));
      return standsIn ? { path: sample.path, value, standIn } : sample;
    });
    return secondRender ? { ...manifest, secondRender } : manifest;
  });
}

/** A hook's name often has a random part, to make it run again. We run hooks again without one, so it is dropped. */
export function withStableNames(manifests: Manifest[], others: Manifest[]): Manifest[] {
  const hooksLike = (all: Manifest[], { object, origin }: Manifest): Manifest[] =>
    all.filter((one) => one.origin.file === origin.file && one.object.kind === object.kind && hookOf(one.object));
  return manifests.map((manifest) => {
    if (!hookOf(manifest.object)) return manifest;
    const twin = hooksLike(others, manifest)[hooksLike(manifests, manifest).indexOf(manifest)];
    const [own, other = own] = [manifest.object.metadata.name, twin?.object.metadata.name];
    const name = sharedPartsOf(own, other);
    return name && name !== own
      ? { ...manifest, object: withValueAt(manifest.object, ['metadata', 'name'], name) }
      : manifest;
  });
}

/** Numbers in a row count as one part: of a time, the year and month would agree today, and differ another day. */
function sharedPartsOf(name: string, other: string): string {
  const [own, others] = [name.split('-'), other.split('-')];
  const isNumber = (at: number): boolean => /^\d+$/.test(own[at] ?? '') && /^\d+$/.test(others[at] ?? '');
  const differs = (at: number, step: number): boolean =>
    own[at] !== others[at] || (isNumber(at) && isNumber(at + step) && differs(at + step, step));
  return own.filter((_, at) => !differs(at, -1) && !differs(at, 1)).join('-');
}
