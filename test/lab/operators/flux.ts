// A stand-in for Flux's source-, kustomize- and helm-controller, with CRDs of our own. Its source is the scenario's
// repository, which it fetches when asked to. Drift is corrected at once, as if an interval had just passed.
// It knows folders of plain manifests, `spec.images`, charts in git and inline values, and runs no hooks or health checks.
import { mkdirSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import type { KubeObject } from '../api.js';
import type { Scenario } from '../create-scenario.js';
import { crd, merge } from '../manifests.js';
import { outputOf } from '../process.js';
import { conditions, documentsIn, entryOf, labelled, prune, REQUESTED_AT, refusalOf } from './applier.js';
import { hasCondition, installCrds, named, reconcileOn } from './reconcile.js';

export const GIT_REPOSITORY = 'GitRepository.source.toolkit.fluxcd.io';
export const HELM_CHART = 'HelmChart.source.toolkit.fluxcd.io';
export const KUSTOMIZATION = 'Kustomization.kustomize.toolkit.fluxcd.io';
export const HELM_RELEASE = 'HelmRelease.helm.toolkit.fluxcd.io';

const KINDS = [GIT_REPOSITORY, HELM_CHART, KUSTOMIZATION, HELM_RELEASE];
const FINALIZER = 'finalizers.fluxcd.io';

const CRDS = KINDS.map((type) => {
  const [kind, ...group] = type.split('.');
  const definition = crd(group.join('.'), kind);
  const plural = `${kind.toLowerCase().replace(/y$/, 'ie')}s`;
  const versions = [{ ...definition.spec.versions[0], name: type === HELM_RELEASE ? 'v2' : 'v1' }];
  return merge(definition, { metadata: { name: [plural, ...group].join('.') }, spec: { names: { plural }, versions } });
});

const requestOf = ({ metadata }: KubeObject): string | undefined => metadata.annotations?.[REQUESTED_AT];
/** Otherwise the run only corrects drift. Flux does that once an interval, so to show each would be to flicker as it never does. */
const isAsked = (object: KubeObject): boolean =>
  requestOf(object) !== object.status?.lastHandledReconcileAt ||
  object.status?.conditions?.at(-1).observedGeneration !== object.metadata.generation;
const typeOf = ({ kind, apiVersion }: KubeObject): string => `${kind}.${apiVersion}`;

/** `s.env` must have helm on its PATH. */
export async function startFlux(s: Scenario): Promise<void> {
  await installCrds(s.lab.api, CRDS);
  const flux = new StandIn(s);
  await reconcileOn(
    s,
    [...KINDS, 'StatefulSet'].map((kind) => [s.api, kind]),
    () => flux.pass(),
  );
}

class StandIn {
  /** By uid, what each object was last reconciled for. */
  private readonly handled = new Map<string, string>();

  constructor(private readonly s: Scenario) {}

  async pass(): Promise<void> {
    const { api } = this.s;
    for (const repository of await api.list(GIT_REPOSITORY)) await this.when(repository, [], (one) => this.fetch(one));
    const [repositories, sets] = await Promise.all([api.list(GIT_REPOSITORY), api.list('StatefulSet')]);
    const revisionFor = ({ name }: KubeObject): string => named(repositories, name)?.status?.artifact?.revision;
    const drift = sets.map(({ metadata }) => [metadata.uid, metadata.generation, metadata.deletionTimestamp]);

    // Children first: they win the race against their parent.
    for (const kustomization of await api.list(KUSTOMIZATION)) {
      const revision = revisionFor(kustomization.spec.sourceRef);
      if (revision) await this.when(kustomization, [revision, drift], (one) => this.kustomize(one, revision));
    }
    for (const release of await api.list(HELM_RELEASE)) {
      const revision = revisionFor(release.spec.chart.spec.sourceRef);
      if (!revision) continue;
      const { version } = await this.buildChart(release, revision);
      await this.when(release, [version, release.spec.driftDetection && drift], (one) =>
        this.release(one, revision, version),
      );
    }
  }

  /** Runs it if the object or what it reads has changed. A suspended one only answers the request. */
  private async when(object: KubeObject, reads: unknown[], run: (object: KubeObject) => Promise<object | undefined>) {
    const { api } = this.s;
    const { name, uid, generation, deletionTimestamp, finalizers } = object.metadata;
    const type = typeOf(object);
    if (deletionTimestamp) {
      const prunes = !object.spec.suspend && (object.spec.prune || object.spec.chart);
      if (prunes) await prune(api, object, [], (live) => isKeptFrom(object, live));
      return void (await api.patch(type, name, { metadata: { finalizers: null } }));
    }
    if (!finalizers) await api.patch(type, name, { metadata: { finalizers: [FINALIZER] } });
    const cause = JSON.stringify([generation, requestOf(object), reads]);
    if (this.handled.get(uid) === cause) return;
    const status = object.spec.suspend ? {} : await run(object);
    // helm-controller answers the request before it reports the outcome, and the others after.
    const writes = [status ?? {}, { lastHandledReconcileAt: requestOf(object) }];
    for (const write of object.spec.chart ? writes.reverse() : writes) await api.patchStatus(type, name, write);
    this.handled.set(uid, cause);
  }

  private report(object: KubeObject, ready: string, reason: string, message?: string): Promise<unknown> {
    const status = { conditions: conditions(object, ['Ready', ready, reason, message]) };
    return this.s.api.patchStatus(typeOf(object), object.metadata.name, status);
  }

  private async fetch(repository: KubeObject): Promise<object> {
    const { branch } = repository.spec.ref;
    const commit = await this.s.git(['rev-parse', '--verify', `refs/heads/${branch}`]).catch(() => undefined);
    const observedGeneration = repository.metadata.generation;
    if (!commit) return { conditions: conditions(repository, ['Ready', 'False', 'GitOperationFailed']) };
    const artifact = { revision: `${branch}@sha1:${commit}` };
    mkdirSync(this.folderOf(artifact.revision), { recursive: true });
    await outputOf('sh', ['-c', 'git archive "$0" | tar -x -C "$1"', commit, this.folderOf(artifact.revision)], {
      cwd: this.s.dir,
    });
    return { observedGeneration, artifact, conditions: conditions(repository, ['Ready', 'True', 'Succeeded']) };
  }

  private folderOf(revision: string, path = '.'): string {
    return join(this.s.home, 'artifacts', revision.replace(/.*:/, ''), path);
  }

  private async kustomize(kustomization: KubeObject, revision: string): Promise<object> {
    const { api } = this.s;
    const { path, targetNamespace, images = [], force } = kustomization.spec;
    const isNews = kustomization.status?.lastAttemptedRevision !== revision || isAsked(kustomization);
    if (isNews) await this.report(kustomization, 'Unknown', 'Progressing');
    const folder = this.folderOf(revision, path);
    const withImages = (text: string): string =>
      images.reduce(
        (all, { name, newTag }) => all.replace(new RegExp(`(image: ${name}):.*`, 'g'), `$1:${newTag}`),
        text,
      );
    const objects = readdirSync(folder, { recursive: true, encoding: 'utf8' })
      .filter((file) => file.endsWith('.yaml'))
      .flatMap((file) => documentsIn(withImages(readFileSync(join(folder, file), 'utf8'))))
      .map((object) => labelled(merge({ metadata: { namespace: targetNamespace } }, object), kustomization));
    const applied = objects.filter(
      ({ metadata }) => metadata.annotations?.['kustomize.toolkit.fluxcd.io/ssa'] !== 'Ignore',
    );

    for (const object of applied) {
      const refusal = await refusalOf(api, object, 'kustomize-controller', true);
      if (refusal && force) await api.delete(typeOf(object), object.metadata.name);
      else if (refusal) {
        const failure = conditions(kustomization, ['Ready', 'False', 'ReconciliationFailed', refusal]);
        return { lastAttemptedRevision: revision, conditions: failure };
      }
    }
    for (const object of applied) await api.apply(object, { manager: 'kustomize-controller' });
    if (kustomization.spec.prune) await prune(api, kustomization, objects, (live) => isKeptFrom(kustomization, live));
    return {
      observedGeneration: kustomization.metadata.generation,
      lastAttemptedRevision: revision,
      lastAppliedRevision: revision,
      inventory: { entries: objects.map(entryOf) },
      conditions: conditions(kustomization, ['Ready', 'True', 'ReconciliationSucceeded']),
    };
  }

  private async buildChart({ metadata, spec }: KubeObject, revision: string): Promise<{ version: string }> {
    const { api } = this.s;
    const name = `${metadata.namespace}-${metadata.name}`;
    const [{ version }] = documentsIn(
      readFileSync(join(this.folderOf(revision, spec.chart.spec.chart), 'Chart.yaml'), 'utf8'),
    );
    if ((await api.get(HELM_CHART, name))?.status?.observedSourceArtifactRevision === revision) return { version };
    const chart = await api.apply({
      apiVersion: 'source.toolkit.fluxcd.io/v1',
      kind: 'HelmChart',
      metadata: { name },
      spec: spec.chart.spec,
    });
    await api.patchStatus(HELM_CHART, name, {
      observedGeneration: chart.metadata.generation,
      observedSourceArtifactRevision: revision,
      artifact: { revision: version },
      conditions: conditions(chart, ['Ready', 'True', 'ChartPackageSucceeded']),
    });
    return { version };
  }

  /** Helm upgrades only for another chart version or other values, and after a failure only for a new generation. */
  private async release(release: KubeObject, revision: string, version: string): Promise<object | undefined> {
    const { api, env, namespace } = this.s;
    const { metadata, spec, status = {} } = release;
    const name = spec.releaseName ?? metadata.name;
    const [last] = status.history ?? [];
    const config = JSON.stringify(spec.values ?? {});
    const isSame = last?.chartVersion === version && last.configDigest === config;
    const observedGeneration = metadata.generation;
    const ready = conditions(release, ['Ready', 'True', 'UpgradeSucceeded']);
    const inSync = isSame && last.status === 'deployed' && { observedGeneration, conditions: ready };
    if (inSync && !spec.driftDetection) return inSync;
    if (isSame && hasCondition(release, 'Stalled') && status.observedGeneration === observedGeneration) return;

    if (!inSync || isAsked(release)) await this.report(release, 'Unknown', 'Progressing');
    const args = ['template', name, this.folderOf(revision, spec.chart.spec.chart), '-n', namespace, '-f', '-'];
    const manifest = await outputOf('helm', args, { env, input: config });
    const annotations = { 'meta.helm.sh/release-name': name, 'meta.helm.sh/release-namespace': namespace };
    const marks = { metadata: { namespace, annotations, labels: { 'app.kubernetes.io/managed-by': 'Helm' } } };
    const objects = documentsIn(manifest).map((object) => labelled(merge(object, marks), release));
    const refusals = await Promise.all(objects.map((object) => refusalOf(api, object, 'helm-controller')));
    if (inSync) return inSync;
    const refusal = refusals.find(Boolean);
    if (refusal) await this.report(release, 'False', 'UpgradeFailed', refusal);
    else await prune(api, release, objects, (live) => isKeptFrom(release, live));

    const chartName = spec.chart.spec.chart.replace(/.*\//, '');
    const entry = {
      name,
      namespace,
      chartName,
      chartVersion: version,
      configDigest: config,
      version: (last?.version ?? 0) + 1,
      status: refusal ? 'failed' : 'deployed',
    };
    await this.store(entry, manifest);
    const common = { observedGeneration, storageNamespace: namespace, history: [entry] };
    if (refusal)
      return {
        ...common,
        conditions: conditions(
          release,
          ['Stalled', 'True', 'RetriesExceeded'],
          ['Ready', 'False', 'UpgradeFailed', refusal],
        ),
      };
    return {
      ...common,
      inventory: { entries: objects.map(entryOf) },
      conditions: ready,
    };
  }

  private store({ name, version, status, chartName, chartVersion, configDigest }: KubeObject, manifest: string) {
    const chart = { metadata: { name: chartName, version: chartVersion } };
    const record = { name, version, info: { status }, chart, config: JSON.parse(configDigest), manifest };
    return this.s.api.apply({
      apiVersion: 'v1',
      kind: 'Secret',
      type: 'helm.sh/release.v1',
      metadata: { name: `sh.helm.release.v1.${name}.v${version}`, labels: { owner: 'helm', name, status } },
      stringData: { release: gzipSync(JSON.stringify(record)).toString('base64') },
    });
  }
}

function isKeptFrom({ kind }: KubeObject, { metadata: { annotations = {} } }: KubeObject): boolean {
  return kind === 'HelmRelease'
    ? annotations['helm.sh/resource-policy'] === 'keep'
    : annotations['kustomize.toolkit.fluxcd.io/prune'] === 'disabled' ||
        annotations['kustomize.toolkit.fluxcd.io/ssa'] === 'Ignore';
}
