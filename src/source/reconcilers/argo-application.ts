// What Argo CD applies for an Application.
import { posix } from 'node:path';
import picomatch from 'picomatch';
import type { Manifest } from '../../base/manifest.js';
import {
  type ArgoApplication,
  type ArgoKustomize,
  type ArgoSource,
  hasSyncOption,
  sourcesOf,
} from '../../kube/argocd.js';
import { mergePatched } from '../../kube/field-diff.js';
import type { Json, JsonObject } from '../../kube/json.js';
import { itemsOf } from '../../kube/kinds.js';
import { keyOf, refOf } from '../../kube/object.js';
import { filesUnder, kustomizationIn, missing } from '../list-files.js';
import { combine, type ParsedManifests, withPlaces } from '../parse-manifests.js';
import { faultsOf, readListed } from '../read-path.js';
import type { Reading } from '../reading.js';
import { kustomizationFileOf, readKustomization } from '../render/kustomization.js';
import { renderKustomization } from '../render/kustomize.js';
import type { SourceTree } from '../tree.js';
import { decodeText } from '../yaml/decode.js';
import { valuesIn } from '../yaml/documents.js';
import { renderArgoChart } from './argo-chart.js';
import { isOwnBranch, treeAt } from './checkout.js';
import { appended, existingComponents, withImages } from './edits.js';
import { cannotRender, namespaceFor, type ReconcilerScope, type Rendered } from './scope.js';

export async function renderArgoApplication(scope: ReconcilerScope, manifest: Manifest): Promise<Rendered> {
  const application: ArgoApplication = manifest.object;
  const namespace = application.spec?.destination?.namespace || undefined;
  const sources = sourcesOf(application);
  const revisions = sources.map(({ targetRevision }) => String(targetRevision || 'HEAD'));
  const trees = await Promise.all(
    sources.map(({ chart, repoURL = '' }, at) =>
      chart ? undefined : treeAt(scope.reading, repoURL, revisions[at] as string),
    ),
  );
  const named = new Map(sources.map(({ ref }, index) => [`$${ref}`, trees[index]]));
  const parts = await Promise.all(
    sources.map((source, index) => renderSource(scope, manifest, source, trees[index], named)),
  );

  // If two sources make one object, the later counts. An Application's hooks are shared by all its objects.
  const whole = combine(parts);
  const release = { name: application.metadata.name, namespace: namespace ?? scope.around.namespace };
  const byKey = new Map(
    whole.manifests.map((one) => [keyOf({ namespace, ...refOf(one.object) }), { ...one, release }]),
  );
  const created =
    namespace && hasSyncOption('CreateNamespace=true', application) ? [namespaceFor(namespace, manifest)] : [];
  return {
    ...whole,
    manifests: [...byKey.values(), ...created],
    namespace,
    readsCommit: trees.includes(scope.reading.tree),
    standsInFor: revisions.filter((one, at) => trees[at] === scope.reading.tree && !isOwnBranch(scope.reading, one)),
  };
}

async function renderSource(
  scope: ReconcilerScope,
  manifest: Manifest,
  given: ArgoSource,
  tree: SourceTree | undefined,
  named: Map<string, SourceTree | undefined>,
): Promise<ParsedManifests> {
  if (!tree) return renderArgoChart(scope, manifest, given, named);
  if (given.ref && !given.path) return combine([]);
  const path = posix.join(given.path ?? '.', '.');
  const folder = await tree.find(path);
  if (folder?.type !== 'folder') throw missing(tree, path);

  const reading = { ...scope.reading, tree };
  const source = await withOverrides(tree, { ...given, path }, manifest.object.metadata.name);
  if (source.plugin)
    throw cannotRender(
      `The application is made by the plugin ${source.plugin.name ?? 'that Argo CD finds for it'}, which gateplan does not run.`,
    );
  const isSaid = Boolean(source.helm ?? source.kustomize ?? source.directory);
  if (isSaid ? source.helm : (await folder.children()).has('Chart.yaml'))
    return renderArgoChart({ ...scope, reading }, manifest, source, named);
  if (isSaid ? !source.kustomize : !(await kustomizationIn(folder))) return readDirectory(reading, path, source);

  const own = await readKustomization(reading, await kustomizationFileOf(folder));
  const plain = edited(own, source.kustomize ?? {}, await existingComponents(tree, path, source.kustomize));
  return renderKustomization(reading, folder, { kustomization: { plain, decoy: plain } });
}

async function withOverrides(
  tree: SourceTree,
  source: ArgoSource & { path: string },
  name: string,
): Promise<ArgoSource> {
  let result = source;
  for (const file of ['.argocd-source.yaml', `.argocd-source-${name}.yaml`].map((one) =>
    posix.join(source.path, one),
  )) {
    const found = await tree.find(file);
    if (found?.type === 'file') result = mergePatched(result, valuesIn(decodeText(await found.read(), file), file)[0]);
  }
  return { ...result, path: source.path };
}

async function readDirectory(reading: Reading, path: string, { directory }: ArgoSource): Promise<ParsedManifests> {
  const { recurse, include, exclude } = directory ?? {};
  // In Argo CD's patterns, a star also matches a slash.
  const matches = (pattern: string, file: string): boolean =>
    picomatch.isMatch(posix.relative(path, file), pattern, { bash: true, dot: true });
  reading.paths.add(path);
  const files = (await filesUnder(reading.tree, path, recurse ? undefined : 1)).filter(
    ({ path: file }) =>
      /\.(ya?ml|json|jsonnet)$/.test(file) &&
      (!include || matches(include, file)) &&
      !(exclude && matches(exclude, file)),
  );
  const program = files.find((one) => one.path.endsWith('.jsonnet'));
  if (program)
    throw cannotRender(`The application is made by Jsonnet, from ${program.path}, which gateplan does not run.`);
  const parts = files.map(async (one) =>
    (await one.file.read()).includes('+argocd:skip-file-rendering')
      ? combine([])
      : readListed(reading, one).catch(faultsOf),
  );
  return withPlaces(combine(await Promise.all(parts)), reading.tree);
}

function edited(own: JsonObject, given: ArgoKustomize, components: string[]): JsonObject {
  const { commonLabels: pairs, commonAnnotations, labelWithoutSelector, labelIncludeTemplates } = given;
  const labels = { pairs, includeSelectors: !labelWithoutSelector, includeTemplates: labelIncludeTemplates };
  const replicas = itemsOf(given.replicas).map(({ name, count }) => ({ name, count: Number(count) }));
  return {
    ...own,
    namespace: given.namespace || own.namespace,
    namePrefix: given.namePrefix || own.namePrefix,
    nameSuffix: given.nameSuffix || own.nameSuffix,
    images: withImages(own.images, itemsOf(given.images).map(imageOf)),
    replicas: appended(own.replicas, replicas),
    patches: appended(own.patches, itemsOf(given.patches)),
    components: appended(own.components, components),
    labels: appended(own.labels, pairs ? [labels] : []),
    commonAnnotations: commonAnnotations
      ? mergePatched<Json>(own.commonAnnotations ?? {}, commonAnnotations)
      : own.commonAnnotations,
  };
}

/** `[NAME=]IMAGE[:TAG][@DIGEST]`, as `kustomize edit set image` takes it. */
function imageOf(text: string): JsonObject {
  const [, name, image, newTag, digest] = /^(?:([^=]+)=)?(.*?)(?::([^:/@]+))?(?:@(.+))?$/.exec(text) ?? [];
  return { name: name ?? image, newName: name && image, newTag, digest };
}
