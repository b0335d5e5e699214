// What kustomize-controller applies for a Kustomization.
import { posix } from 'node:path';
import type { Manifest } from '../../base/manifest.js';
import { type Kustomization, ownerLabelsOf, sourceRefOf, withMetadata } from '../../kube/flux.js';
import { type Json, type JsonObject, stringifyJson } from '../../kube/json.js';
import { itemsOf } from '../../kube/kinds.js';
import { refOf } from '../../kube/object.js';
import { filesUnder, isKustomizationName, kustomizationIn, missing } from '../list-files.js';
import { kustomizationFileOf, readKustomization } from '../render/kustomization.js';
import { renderKustomization } from '../render/kustomize.js';
import type { FolderNode, FoundNode } from '../tree.js';
import { appended, existingComponents, withImages } from './edits.js';
import { type Artifact, artifactOf } from './flux-source.js';
import { type ReconcilerScope, type Rendered, variantsOf } from './scope.js';
import { substitutionFor } from './substitution.js';

export async function renderFluxKustomization(scope: ReconcilerScope, manifest: Manifest): Promise<Rendered> {
  const { plain, decoy } = variantsOf<Kustomization>(manifest);
  const artifact = await artifactOf(scope, sourceRefOf(plain.spec?.sourceRef, plain));
  const { tree, readsCommit, standsInFor, repository } = artifact;
  const path = pathOf(plain);
  const folder = await tree.find(path);
  if (folder?.type !== 'folder') throw missing(tree, path);

  const reading = { ...scope.reading, tree };
  const own = (await kustomizationIn(folder))
    ? await readKustomization(reading, await kustomizationFileOf(folder))
    : { resources: await resourcesIn(artifact, folder) };
  reading.paths.add(path);
  const components = await existingComponents(tree, path, plain.spec);
  const { warnings, ...substitution } = await substitutionFor(scope, { plain, decoy });
  const kustomization = { plain: edited(own, plain, components), decoy: edited(own, decoy, components) };
  const built = await renderKustomization(reading, folder, { kustomization, ...substitution });
  const marks = { labels: ownerLabelsOf(refOf(plain)) };
  return {
    manifests: built.manifests.map((one) => ({
      ...one,
      object: withMetadata(one.object, plain.spec?.commonMetadata, marks),
    })),
    errors: built.errors,
    warnings: [...built.warnings, ...warnings],
    readsCommit,
    standsInFor,
    repository,
  };
}

export function pathOf({ spec }: Kustomization): string {
  return posix.join('.', posix.join('/', String(spec?.path ?? '.')), '.');
}

/** With no kustomization, Flux takes every YAML file, and each folder that has a kustomization as a whole. */
async function resourcesIn({ tree, ignored }: Artifact, { realPath }: FoundNode & FolderNode): Promise<string[]> {
  const paths = (await filesUnder(tree, realPath)).map(({ path }) => path).filter((path) => !ignored.ignores(path));
  const wholes = paths.filter((path) => isKustomizationName(posix.basename(path))).map((path) => posix.dirname(path));
  const isInside = (path: string): boolean => wholes.some((whole) => path.startsWith(`${whole}/`));
  const files = paths.filter((path) => /\.ya?ml$/.test(path) && !/(^|\/)gateplan\.ya?ml$/.test(path));
  return [...files, ...wholes]
    .filter((path) => !isInside(path))
    .map((path) => `./${posix.relative(realPath, path)}`)
    .sort();
}

function edited(own: JsonObject, { spec = {} }: Kustomization, components: string[]): JsonObject {
  const patches = [
    ...itemsOf(spec.patches).map(({ patch, target }) => ({ patch, target })),
    ...itemsOf(spec.patchesStrategicMerge).map((patch) => ({ patch: stringifyJson(patch) })),
    ...itemsOf(spec.patchesJson6902).map(({ patch, target }) => ({ patch: stringifyJson(patch), target })),
  ];
  return {
    ...own,
    namespace: spec.targetNamespace || own.namespace,
    namePrefix: spec.namePrefix || own.namePrefix,
    nameSuffix: spec.nameSuffix || own.nameSuffix,
    patches: appended(own.patches, patches as Json[]),
    components: appended(own.components, components),
    images: withImages(own.images, itemsOf(spec.images)),
    buildMetadata: appended(own.buildMetadata, itemsOf(spec.buildMetadata)),
  };
}
