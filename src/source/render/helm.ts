// Renders a chart as a release. As in Helm, a release gets a new revision when its chart or its values change.
import { scrypt } from 'node:crypto';
import { type Release, releaseKeyOf } from '../../base/manifest.js';
import { hookOf } from '../../kube/hooks.js';
import { isKind, Kinds } from '../../kube/kinds.js';
import { refOf } from '../../kube/object.js';
import { hashOfFolder } from '../downloads.js';
import type { ParsedManifests } from '../parse-manifests.js';
import type { Reading, ReadOnlyCluster, RenderContext } from '../reading.js';
import { inSandbox } from './sandbox.js';
import { storedReleasesOf } from './stored-release.js';
import { type ChartRequest, labelOf, Templater } from './templater.js';

export function renderChart(reading: Reading, request: ChartRequest, around: RenderContext): Promise<ParsedManifests> {
  return inSandbox(reading, labelOf(request), async (sandbox) => {
    const templater = await Templater.open(sandbox, request, around);
    const release: Release = { name: request.release, namespace: request.namespace ?? around.namespace };
    const { cluster } = around;
    if (cluster && (templater.traits.looksUp || templater.traits.readsItsRelease)) {
      const key = releaseKeyOf(release);
      release.inputs = await fingerprintOf(hashOfFolder(sandbox.dir), key);
      if (request.lookup) {
        release.revision = Number(reading.pins.get(key) ?? (await revisionOf(release, templater, cluster)));
        reading.pins.set(key, String(release.revision));
      } else if ((await cluster.recordOf(release))?.spec !== release.inputs) {
        release.unanswered = await templater.questions();
      }
    }
    const rendered = await templater.render(release.revision);
    return { ...rendered, manifests: rendered.manifests.map((manifest) => ({ ...manifest, release })) };
  });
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

/** Values may hold a password, so it is slow to make. */
function fingerprintOf(hash: string, salt: string): Promise<string> {
  return new Promise((resolve, reject) =>
    scrypt(hash, salt, 16, (error, key) => (error ? reject(error) : resolve(`scrypt:${key.toString('hex')}`))),
  );
}
