// Renders a chart as a release. As in Helm, a release gets a new revision when its chart or its values change.

import { type Release, releaseKeyOf } from '../../base/manifest.js';
import { hookOf } from '../../kube/hooks.js';
import { isKind, Kinds } from '../../kube/kinds.js';
import { refOf } from '../../kube/object.js';
import { hashOfFolder } from '../downloads.js';
import type { ParsedManifests } from '../parse-manifests.js';
import type { Reading, ReadOnlyCluster, RenderContext } from '../reading.js';
import { recall } from './kept-renders.js';
import { inSandbox } from './sandbox.js';
import { slowHashOf } from './slow-hash.js';
import { storedReleasesOf } from './stored-release.js';
import { type ChartRequest, labelOf, Templater } from './templater.js';

export function renderChart(
  reading: Reading,
  request: ChartRequest,
  around: RenderContext,
  helmVersion: Promise<string>,
): Promise<ParsedManifests> {
  return inSandbox(reading, labelOf(request), async (sandbox) => {
    const templater = await Templater.open(sandbox, request, around);
    const release: Release = { name: request.release, namespace: request.namespace ?? around.namespace };
    const { cluster } = around;
    if (cluster && (templater.traits.looksUp || templater.traits.readsItsRelease)) {
      const key = releaseKeyOf(release);
      release.inputs = await slowHashOf(hashOfFolder(sandbox.dir), key);
      if (request.lookup) {
        release.revision = Number(reading.pins.get(key) ?? (await revisionOf(release, templater, cluster)));
        reading.pins.set(key, String(release.revision));
      } else if ((await cluster.recordOf(release))?.spec !== release.inputs) {
        release.unanswered = await templater.questions();
      }
    }
    release.given = cluster?.keptRenderOf && templater.given(await helmVersion, release.revision);
    const rendered = await renderOrRecall(templater, release, cluster);
    return { ...rendered, manifests: rendered.manifests.map((manifest) => ({ ...manifest, release })) };
  });
}

async function renderOrRecall(
  templater: Templater,
  release: Release,
  cluster: ReadOnlyCluster | undefined,
): Promise<ParsedManifests> {
  const recalled = cluster && release.given && (await recall(release, cluster));
  if (recalled) {
    release.recalled = recalled.fingerprint;
    return { manifests: recalled.manifests, errors: [], warnings: [] };
  }
  const rendered = await templater.render(release.revision);
  // Only objects are kept, and a warning must be given again.
  if (rendered.warnings.length > 0) release.given = undefined;
  return rendered;
}

/** To take a release over, from Helm or from anything else, is to upgrade it. */
async function revisionOf(release: Release, templater: Templater, cluster: ReadOnlyCluster): Promise<number> {
  const { revision, spec } = (await cluster.recordOf(release)) ?? {};
  if (revision) return spec === release.inputs ? revision : revision + 1;
  const [stored] = await storedReleasesOf(cluster, release);
  if (stored) return stored.version + 1;
  const own = (await templater.sketch()).filter(
    ({ object }) => !hookOf(object) && !isKind(object, Kinds.Namespace, Kinds.Crd),
  );
  const live = await Promise.all(
    own.map(({ object }) => cluster.get({ namespace: release.namespace, ...refOf(object) })),
  );
  return live.some(Boolean) ? 2 : 1;
}
