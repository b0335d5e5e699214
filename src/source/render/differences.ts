// Which fields differ between two renders of one source.

import type { Manifest } from '../../base/manifest.js';
import { diffFields } from '../../kube/field-diff.js';
import { type KubeObject, keyOfObject } from '../../kube/object.js';
import { distinctPaths, type Path, valueAt } from '../../kube/path.js';

export function differingPaths(object: KubeObject, other: KubeObject | undefined): Path[] {
  const { apiVersion, kind, metadata } = object;
  const { name, namespace } = metadata;
  const named = { ...other, apiVersion, kind, metadata: { ...other?.metadata, name, namespace } };
  // An item whose very key differs cannot be named without showing it, so its whole list counts.
  const paths = diffFields(object, named).map(({ path }) =>
    typeof path.at(-1) === 'object' ? path.slice(0, -1) : path,
  );
  return distinctPaths(paths).filter((path) => valueAt(object, path) !== undefined);
}

/** Marks as secret all that is not the same in the decoy's render. An object that it lacks is secret as a whole. */
export function withSecretPaths(manifests: Manifest[], decoys: Manifest[]): Manifest[] {
  const byKey = new Map(decoys.map(({ object }) => [keyOfObject(object), object]));
  return manifests.map((manifest) => ({
    ...manifest,
    secretPaths: distinctPaths([
      ...(manifest.secretPaths ?? []),
      ...differingPaths(manifest.object, byKey.get(keyOfObject(manifest.object))),
    ]),
  }));
}
