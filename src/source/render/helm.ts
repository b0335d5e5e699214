// Renders a chart as a release. As in Helm, a release gets a new revision when its chart or its values change.

import { type Release, releaseKeyOf } from '../../base/manifest.js';
import { GateplanError } from '../../base/problem.js';
import { slowHashOf } from '../../base/slow-hash.js';
import { hookOf } from '../../kube/hooks.js';
import { isKind, Kinds } from '../../kube/kinds.js';
import { refOf } from '../../kube/object.js';
import { ABSENT } from '../../plan/model.js';
import { passwordsIn } from '../../plan/secret-parts.js';
import { hashOfFiles } from '../files.js';
import type { ParsedManifests } from '../parse-manifests.js';
import type { Reading, ReadOnlyCluster, RenderContext } from '../reading.js';
import { type Chart, gatherChart, labelOf } from './chart.js';
import { helmVersion } from './helm-program.js';
import { recall } from './kept-renders.js';
import { inSandbox } from './sandbox.js';
import { storedReleasesOf } from './stored-release.js';
import { type ChartRequest, Templater } from './templater.js';

/** What the releases of one chart have in common. */
interface Shared {
  chart: Promise<Chart>;
  /** Of Helm and the chart. Absent where no render is recalled or kept. */
  fingerprint?: Promise<string>;
}

type RenderRelease = (request: ChartRequest, around: RenderContext) => Promise<ParsedManifests>;

/** It gathers each chart once, however many releases it has. */
export function releaseRenderer(reading: Reading): RenderRelease {
  const charts = new Map<string, Shared>();
  let version: Promise<string> | undefined;
  const share = (request: ChartRequest, { cluster }: RenderContext): Shared => {
    const chart = gatherChart(reading, request);
    if (!cluster?.keptRenderOf) return { chart };
    version ??= helmVersion(reading.env);
    // A chart that cannot be gathered fails each release through `chart`. Nothing then awaits this, so it must not reject.
    const parts = [version, labelOf(request), chart.then((one) => fingerprintOf(one, labelOf(request)), String)];
    return { chart, fingerprint: Promise.all(parts).then((all) => all.join(' ')) };
  };
  return (request, around) => {
    const key = JSON.stringify([request.chart, request.repo, request.version, request.plainHttp]);
    const shared = charts.get(key) ?? share(request, around);
    charts.set(key, shared);
    return renderRelease(reading, { lookup: true, described: around.described, ...request }, around, shared);
  };
}

function fingerprintOf({ files }: Chart, salt: string): Promise<string> | string {
  const hasPasswords = [...files].some(([path, text]) => path.endsWith('/values.yaml') && passwordsIn(String(text))[0]);
  return hasPasswords ? slowHashOf(hashOfFiles(files), salt) : hashOfFiles(files);
}

function renderRelease(
  reading: Reading,
  request: ChartRequest,
  around: RenderContext,
  { chart, fingerprint }: Shared,
): Promise<ParsedManifests> {
  return inSandbox(reading, labelOf(request), async (sandbox) => {
    const templater = await Templater.open(sandbox, request, around, chart);
    const release: Release = { name: request.release, namespace: request.namespace ?? around.namespace };
    const { cluster } = around;
    if (templater.traits.looksUp || templater.traits.readsItsRelease)
      await situate(release, templater, request, around);
    release.given = fingerprint && templater.given(await fingerprint, release.revision);
    const lacksCluster = !cluster && request.lookup && templater.traits.looksUp;
    const rendered = await renderOrRecall(templater, release, cluster).catch(async (error) => {
      const mayNeedAnswers =
        lacksCluster && error instanceof GateplanError && (await templater.questions()).includes('lookup');
      const next =
        'Its lookup finds only what git has without a cluster, which may be the cause. Plan against the cluster.';
      throw mayNeedAnswers
        ? new GateplanError(
            error.problems.map((one) => ({ ...one, code: 'unrendered', next, origin: { file: request.chart } })),
          )
        : error;
    });
    release.refused = templater.refusedLookups;
    release.looksUp = lacksCluster;
    if (cluster) for (const path of templater.absentLookups) reading.pins.set(path, ABSENT);
    else release.unfound = templater.absentLookups;
    return { ...rendered, manifests: rendered.manifests.map((manifest) => ({ ...manifest, release })) };
  });
}

/** Gives the release its inputs and its revision, as Helm would have them. */
async function situate(
  release: Release,
  templater: Templater,
  { lookup }: ChartRequest,
  around: RenderContext,
): Promise<void> {
  const { cluster } = around;
  const { files, reading } = templater.sandbox;
  const key = releaseKeyOf(release);
  // A plan with no cluster stores nothing, so a fast hash will do.
  release.inputs = cluster ? await slowHashOf(hashOfFiles(files), key) : hashOfFiles(files);
  if (!lookup) {
    const known = await cluster?.recordOf(release);
    if (known?.inputs !== release.inputs || known.revision) release.unanswered = await templater.questions();
  } else if (cluster) {
    release.revision = Number(reading.pins.get(key) ?? (await revisionOf(release, templater, cluster)));
    reading.pins.set(key, String(release.revision));
  } else if (!templater.traits.looksUp || around.described) {
    // Many a chart refuses an upgrade in which its lookup finds nothing.
    release.revision = await around.revisionOf?.(release);
  }
  release.readsItsRevision = templater.traits.readsItsRelease;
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
  // Only objects are kept. A warning must be given again, and the cluster asked again.
  if (rendered.warnings.length > 0 || templater.hasLookedUp) release.given = undefined;
  return rendered;
}

/** To take a release over, from Helm or from anything else, is to upgrade it. */
async function revisionOf(release: Release, templater: Templater, cluster: ReadOnlyCluster): Promise<number> {
  const record = await cluster.recordOf(release);
  // A record with no revision is of a release that was rendered as a first install.
  const { revision = 1, inputs } = record ?? {};
  if (inputs === release.inputs) return revision;
  if (record && revision > 1) return revision + 1;
  const [stored] = await storedReleasesOf(cluster, release);
  if (stored && !record) return stored.version + 1;
  const own = (await templater.sketch()).filter(
    ({ object }) => !hookOf(object) && !isKind(object, Kinds.Namespace, Kinds.Crd),
  );
  const live = await Promise.all(
    own.map(({ object }) => cluster.get({ namespace: release.namespace, ...refOf(object) })),
  );
  return live.some(Boolean) ? 2 : 1;
}
