// What helm-controller installs for a HelmRelease.

import { type Manifest, releaseKeyOf } from '../../base/manifest.js';
import { type HelmRelease, ownerLabelsOf, releaseOf, withMetadata } from '../../kube/flux.js';
import { hookOf } from '../../kube/hooks.js';
import { jsonEqual } from '../../kube/json.js';
import { refOf } from '../../kube/object.js';
import { withPlaces } from '../parse-manifests.js';
import { labelOf } from '../render/chart.js';
import { inSandbox } from '../render/sandbox.js';
import { storedReleasesOf } from '../render/stored-release.js';
import { isInCrdsFolder, Templater } from '../render/templater.js';
import { postRendered } from './post-render.js';
import { chartOf } from './release-chart.js';
import { valuesOf } from './release-values.js';
import { cannotRender, namespaceFor, type ReconcilerScope, type Rendered, variantsOf } from './scope.js';

export async function renderHelmRelease(scope: ReconcilerScope, manifest: Manifest): Promise<Rendered> {
  const variants = variantsOf<HelmRelease>(manifest);
  const { plain: object } = variants;
  const { install } = object.spec ?? {};
  const { name, namespace, storageNamespace } = releaseOf(object);
  const { cluster } = scope.around;
  const [chart, values, live] = await Promise.all([
    chartOf(scope, object),
    valuesOf(scope, variants),
    cluster?.get(refOf(object)),
  ]);
  const [latest] = cluster ? await storedReleasesOf(cluster, { name, namespace: storageNamespace }) : [];

  const reading = { ...scope.reading, tree: chart.tree ?? scope.reading.tree };
  const request = {
    ...chart.request,
    release: name,
    namespace,
    values: [...(chart.request.values ?? []), values],
    lookup: true,
    skipCrds: install?.skipCRDs || install?.crds === 'Skip',
  };
  return inSandbox(reading, labelOf(request), async (sandbox) => {
    const templater = await Templater.open(sandbox, request, scope.around);
    const { name: chartName, version } = templater.versioned(chart.buildOf(templater.chart));
    const postRendering = ({ spec }: HelmRelease = object): unknown => [spec?.postRenderers, spec?.commonMetadata];
    const isCurrent =
      latest?.info?.status === 'deployed' &&
      latest.chart?.metadata?.version === version &&
      jsonEqual(latest.config ?? {}, values.plain) &&
      jsonEqual(postRendering(live), postRendering());
    const key = releaseKeyOf({ name, namespace: storageNamespace });
    const revision = Number(reading.pins.get(key) ?? (latest?.version ?? 0) + (isCurrent ? 0 : 1));
    if (templater.traits.readsItsRelease && cluster) reading.pins.set(key, String(revision));

    const rendered = withPlaces(await templater.render(revision), reading.tree);
    const [refusal] = templater.refusedLookups ?? [];
    if (refusal) throw cannotRender(`The chart's lookup is refused: ${refusal}`, 'Grant the planner that permission.');
    const release = { name, namespace };
    const manifests = (await postRendered(reading, rendered.manifests, variants)).map((one) => ({
      ...marked(one, object),
      release,
    }));
    return {
      ...rendered,
      manifests: install?.createNamespace ? [...manifests, namespaceFor(namespace, manifest)] : manifests,
      namespace,
      readsCommit: chart.readsCommit,
      standsInFor: chart.standsInFor,
      repository: chart.repository,
      release: { chart: chartName, isCurrent },
    };
  });
}

function marked(manifest: Manifest, release: HelmRelease): Manifest {
  const { object } = manifest;
  const { name, namespace } = releaseOf(release);
  const ofFlux = { labels: ownerLabelsOf(refOf(release)) };
  if (isInCrdsFolder(manifest))
    return {
      ...manifest,
      object: withMetadata(object, ofFlux),
      isOnlyCreated: release.spec?.upgrade?.crds !== 'CreateReplace',
    };
  const ofHelm = {
    labels: { 'app.kubernetes.io/managed-by': 'Helm' },
    annotations: { 'meta.helm.sh/release-name': name, 'meta.helm.sh/release-namespace': namespace },
  };
  return hookOf(object)
    ? manifest
    : { ...manifest, object: withMetadata(object, release.spec?.commonMetadata, ofFlux, ofHelm) };
}
