// Where the tree of applications starts: the files that a `flux` or `argocd` source names.

import { posix } from 'node:path';
import type { Source } from '../../base/config.generated.js';
import type { Manifest } from '../../base/manifest.js';
import { ArgoCd, type ArgoSource, deploysElsewhere, sourcesOf } from '../../kube/argocd.js';
import { FLUX_SYSTEM, Flux, type Kustomization, ownerLabelsOf, sourceRefOf, withMetadata } from '../../kube/flux.js';
import { isKind } from '../../kube/kinds.js';
import type { ObjectRef } from '../../kube/object.js';
import { withValueAt } from '../../kube/path.js';
import { isSameRepository, remotesOf } from '../git/remotes.js';
import { combine, type ParsedManifests } from '../parse-manifests.js';
import { readPath } from '../read-path.js';
import { renderArgoChart } from './argo-chart.js';
import { pathOf, renderFluxKustomization } from './flux-kustomization.js';
import { artifactOf } from './flux-source.js';
import type { ReconcilerScope } from './scope.js';

/** Either the application that applies those files, among which its own source may be, or else the files themselves. */
export type Root = { applier: Manifest; beside?: Manifest[] } | { ref: ObjectRef; contents: ParsedManifests };

export async function rootOf(scope: ReconcilerScope, { flux, argocd = '' }: Source): Promise<Root> {
  const path = flux ?? argocd;
  const ref: ObjectRef = flux
    ? { ...Flux.Kustomization, namespace: FLUX_SYSTEM, name: FLUX_SYSTEM }
    : { ...ArgoCd.Application, name: 'root' };
  const standIn = {
    object: { ...ref, metadata: { name: ref.name, namespace: ref.namespace } },
    origin: { file: path },
  };
  const { tree } = scope.reading;
  const syncing = flux ? undefined : await applicationSyncing(scope, path);
  if (syncing) return { applier: syncing };
  if (!flux && (await tree.find(posix.join(path, 'Chart.yaml'))))
    return { ref, contents: await renderArgoChart(scope, standIn, { path }, new Map()) };
  if (!flux || (await tree.find(path))?.type !== 'folder') return { ref, contents: await filesAt(scope, path) };

  const spec = { path, sourceRef: { kind: Flux.GitRepository.kind, name: FLUX_SYSTEM } };
  // There may be no such source, nor the right to look for one.
  const lenient: ReconcilerScope = { ...scope, find: (one) => scope.find(one).catch(() => undefined) };
  const built = await renderFluxKustomization(lenient, { ...standIn, object: { ...standIn.object, spec } });
  const applier = await applierOf(scope, path, built.manifests);
  if (applier) return { applier, beside: built.manifests };
  const labels = Object.keys(ownerLabelsOf(ref)).map((label) => ['metadata', 'labels', label]);
  const unmarked = built.manifests.map((one) => ({
    ...one,
    object: withMetadata(labels.reduce((object, label) => withValueAt(object, label, undefined), one.object)),
  }));
  return { ref, contents: { ...built, manifests: unmarked } };
}

async function filesAt({ reading }: ReconcilerScope, path: string): Promise<ParsedManifests> {
  const parts: ParsedManifests[] = [];
  for await (const part of readPath(reading, path)) parts.push(part);
  return combine(parts);
}

/** `flux bootstrap` puts it among the files that it applies. The Flux Operator has it only in the cluster. */
async function applierOf(scope: ReconcilerScope, path: string, own: Manifest[]): Promise<Manifest | undefined> {
  const inFiles: ReconcilerScope = {
    ...scope,
    find: async (ref) =>
      own.find(({ object }) => isKind(object, ref) && object.metadata.name === ref.name) ?? scope.find(ref),
  };
  const appliesIt = async (object: Kustomization): Promise<boolean> =>
    isKind(object, Flux.Kustomization) &&
    pathOf(object) === path &&
    (await artifactOf(inFiles, sourceRefOf(object.spec?.sourceRef, object)).catch(() => undefined))?.tree ===
      scope.reading.tree;
  for (const candidates of [async () => own, () => scope.findAll(Flux.Kustomization, undefined).catch(() => [])])
    for (const candidate of await candidates()) if (await appliesIt(candidate.object)) return candidate;
  return undefined;
}

/** An app of apps is often made by hand, and so is only in the cluster. */
async function applicationSyncing({ findAll, reading }: ReconcilerScope, path: string): Promise<Manifest | undefined> {
  const [applications, remotes] = await Promise.all([
    findAll(ArgoCd.Application, undefined).catch(() => []),
    remotesOf(reading.tree.root),
  ]);
  const isIt = ({ repoURL = '', path: own }: ArgoSource): boolean =>
    own !== undefined && posix.join(own, '.') === path && remotes.some(({ url }) => isSameRepository(url, repoURL));
  return applications.find(({ object }) => !deploysElsewhere(object) && sourcesOf(object).some(isIt));
}
