// A HelmRelease's `postRenderers`: kustomize, on the chart's output.
import type { Manifest } from '../../base/manifest.js';
import { type HelmRelease, withMetadata } from '../../kube/flux.js';
import { hookOf } from '../../kube/hooks.js';
import { jsonEqual, stringifyJson } from '../../kube/json.js';
import { itemsOf } from '../../kube/kinds.js';
import type { KubeObject } from '../../kube/object.js';
import { withValueAt } from '../../kube/path.js';
import { secretValuesOf } from '../../plan/secrets.js';
import { parseRendered } from '../parse-manifests.js';
import type { Reading } from '../reading.js';
import { asYaml, type WithDecoy, withDecoys } from '../render/decoys.js';
import { withSecretPaths } from '../render/differences.js';
import { kustomizeFor } from '../render/kustomize.js';
import { inSandbox } from '../render/sandbox.js';
import { isInCrdsFolder } from '../render/templater.js';

/** Tells which manifest an object was, whatever a patch makes of it. */
const INDEX = 'origins.gateplan/index';

export async function postRendered(
  reading: Reading,
  manifests: Manifest[],
  { plain, decoy }: WithDecoy<HelmRelease>,
): Promise<Manifest[]> {
  if (itemsOf(plain.spec?.postRenderers).length === 0) return manifests;
  const takesHooks = ['combined', 'separate'].includes(plain.spec?.postRenderStrategy ?? '');
  const passes = (one: Manifest): boolean => !isInCrdsFolder(one) && (takesHooks || !hookOf(one.object));
  const own = manifests.filter(passes);
  const result = await kustomized(reading, own, plain);
  const hasSecrets =
    own.some(({ secretPaths }) => secretPaths?.length) ||
    !jsonEqual(plain.spec?.postRenderers, decoy.spec?.postRenderers);
  const decoys = own.map((one) => ({ ...one, object: withDecoys(one.object, one.secretPaths) }));
  const marked = hasSecrets
    ? withSecretPaths(result, await kustomized(reading, decoys, decoy).catch(() => []))
    : result;
  return [...marked, ...manifests.filter((one) => !passes(one))];
}

function kustomized(
  reading: Reading,
  manifests: Manifest[],
  { kind, metadata, spec }: HelmRelease,
): Promise<Manifest[]> {
  const file = `${kind}/${metadata.name}`;
  const kustomize = kustomizeFor(reading, file);
  const sensitive = (): string[] => [
    ...reading.secrets,
    ...manifests.flatMap(({ object, secretPaths }) => secretValuesOf(object, secretPaths)),
  ];
  return inSandbox(reading, file, async (sandbox) => {
    let text = String(
      asYaml(manifests.map(({ object }, index) => withMetadata(object, { annotations: { [INDEX]: `${index}` } }))),
    );
    for (const { kustomize: { patches, images } = {} } of itemsOf(spec?.postRenderers)) {
      const inline = itemsOf(patches).map(({ patch, target }) => ({ patch, target }));
      sandbox.write('all.yaml', text);
      sandbox.write('kustomization.yaml', stringifyJson({ resources: ['all.yaml'], patches: inline, images }));
      text = await kustomize(sandbox, '.', false, sensitive);
    }
    return parseRendered(text, file).manifests.map(({ object, origin }) => ({
      origin,
      ...manifests[Number(object.metadata.annotations?.[INDEX])],
      object: withMetadata(withValueAt<KubeObject>(object, ['metadata', 'annotations', INDEX], undefined)),
    }));
  });
}
