// Follows Kustomizations, HelmReleases and Applications down to the objects that they make.

import type { Application, Unrendered } from '../../base/application.js';
import type { Source } from '../../base/config.generated.js';
import type { Manifest } from '../../base/manifest.js';
import { GateplanError, type Problem } from '../../base/problem.js';
import { count, listOf } from '../../base/wording.js';
import { ArgoCd, deploysElsewhere } from '../../kube/argocd.js';
import { Flux, RESOURCE_SET } from '../../kube/flux.js';
import { jsonEqual } from '../../kube/json.js';
import { isKind, Kinds } from '../../kube/kinds.js';
import { controllerOf, describeRef, keyOf, keyOfObject, type ObjectRef, refOf } from '../../kube/object.js';
import { withValueAt } from '../../kube/path.js';
import { withCopiedSecrets } from '../copied-secrets.js';
import { problemsOf } from '../list-files.js';
import type { ParsedManifests } from '../parse-manifests.js';
import type { Reading, RenderContext } from '../reading.js';
import { renderArgoApplication } from './argo-application.js';
import { Finder, refusal } from './finder.js';
import { renderFluxKustomization } from './flux-kustomization.js';
import { renderHelmRelease } from './helm-release.js';
import { type Root, rootOf } from './roots.js';
import { cannotRender, type ReconcilerScope, type Rendered } from './scope.js';
import { describeUnrendered } from './unrendered.js';

const RENDERERS = [
  { kind: Flux.Kustomization, render: renderFluxKustomization },
  { kind: Flux.HelmRelease, render: renderHelmRelease },
  { kind: ArgoCd.Application, render: renderArgoApplication },
];
/** One application's input may be another's output, which may in turn have needed a third. */
const MOST_PASSES = 6;
const MOST_DEPTH = 20;

interface Render extends Rendered {
  manifest: Manifest;
  inputs: ObjectRef[];
  /** Each says whether something that it was rendered from is still the same. */
  checks: (() => Promise<boolean>)[];
}

interface Tree extends Omit<ParsedManifests, 'errors'> {
  applications: Application[];
  unrendered: Unrendered[];
}

export async function readApplications(
  given: Reading,
  sources: Source[],
): Promise<ParsedManifests & Tree & { emptySources: string[] }> {
  const reading = { ...given, mayFloat: true, mayLackKeys: true };
  const walker = new Walker(reading, await reading.renderContext());
  try {
    const { manifests, warnings, ...found } = await walker.walkUntilSettled(sources);
    const sealed = manifests.filter(({ isSealed }) => isSealed).map(({ object }) => describeRef(refOf(object)));
    const message = `SOPS has no key for ${count(sealed.length, 'object')}, so a change of value there is not seen: ${listOf(sealed)}.`;
    if (sealed.length > 0 && walker.around.cluster) warnings.push({ code: 'not-decrypted', message });
    return { manifests: withCopiedSecrets(manifests), errors: [], warnings, ...found, emptySources: [] };
  } catch (error) {
    return {
      manifests: [],
      errors: problemsOf(error),
      warnings: [],
      applications: [],
      unrendered: [],
      emptySources: [],
    };
  }
}

class Walker {
  private readonly finder: Finder;
  private readonly renders = new Map<string, Render>();
  private hasRendered = false;

  constructor(
    private readonly reading: Reading,
    readonly around: RenderContext,
  ) {
    this.finder = new Finder(around);
  }

  async walkUntilSettled(sources: Source[]): Promise<Tree> {
    const roots = await Promise.all(sources.map((source) => rootOf(this.scopeFor({ inputs: [], checks: [] }), source)));
    const errors = roots.flatMap((root) => ('contents' in root ? root.contents.errors : []));
    if (errors.length > 0) throw new GateplanError(errors);
    for (const one of roots.flatMap((root) => ('applier' in root && root.beside) || []))
      this.finder.inGit.set(keyOfObject(one.object), one);
    for (let pass = 1; ; pass++) {
      this.hasRendered = false;
      const tree = await this.walk(roots);
      this.finder.inGit = new Map(tree.manifests.map((one) => [keyOfObject(one.object), one]));
      if (!this.hasRendered || pass === MOST_PASSES) return tree;
    }
  }

  /** Level by level, so that an application finds what its parent and its parent's siblings make. */
  private async walk(roots: Root[]): Promise<Tree> {
    const tree: Tree = { manifests: [], warnings: [], applications: [], unrendered: [] };
    let level: Manifest[] = [];
    for (const root of roots)
      level.push(
        ...('applier' in root ? [root.applier] : await this.add(tree, { ref: root.ref, inputs: [] }, root.contents)),
      );

    const seen = new Set<string>();
    for (let depth = 0; level.length > 0 && depth < MOST_DEPTH; depth++) {
      const generated = await Promise.all(level.map((one) => this.generatedBy(one, tree)));
      const due = [...level, ...generated.flat()].filter(
        ({ object }) =>
          RENDERERS.some(({ kind }) => isKind(object, kind)) &&
          !seen.has(keyOfObject(object)) &&
          seen.add(keyOfObject(object)),
      );
      level = [];
      for (const render of await Promise.all(due.map((one) => this.render(one))))
        level.push(...(await this.addRender(tree, render)));
    }
    return tree;
  }

  private async addRender(
    tree: Tree,
    { manifest, manifests, errors, warnings, checks: _checks, ...learned }: Render,
  ): Promise<Manifest[]> {
    const { object, origin } = manifest;
    const [fault] = errors;
    const application = {
      ...learned,
      ref: refOf(object),
      object,
      origin,
      parent: this.parentOf(manifest),
      isUnrendered: fault && true,
    };
    if (!fault) return this.add(tree, application, { manifests, warnings });
    await this.addUnrendered(tree, manifest, fault, { inputs: learned.inputs });
    return this.add(tree, application, { manifests: [], warnings: [] });
  }

  private async addUnrendered(
    tree: Tree,
    manifest: Manifest,
    cause: Problem,
    { inputs = [], generated }: Partial<Unrendered>,
  ): Promise<void> {
    const one = await describeUnrendered(this.scopeFor({ inputs: [], checks: [] }), manifest, cause, generated);
    tree.unrendered.push({ ...one, inputs: [...one.inputs, ...inputs], parent: this.parentOf(manifest) });
  }

  private parentOf({ application, object }: Manifest): Application | undefined {
    return application && keyOf(application.ref) !== keyOfObject(object) ? application : undefined;
  }

  private async add(
    tree: Tree,
    application: Application,
    { manifests, warnings }: Omit<ParsedManifests, 'errors'>,
  ): Promise<Manifest[]> {
    const namespace = application.namespace ?? this.around.namespace;
    const own = await Promise.all(
      manifests.map((one) => this.finder.unsealed({ ...withNamespace(one, namespace), application })),
    );
    for (const one of own) this.finder.inGit.set(keyOfObject(one.object), one);
    tree.applications.push(application);
    tree.manifests.push(...own);
    tree.warnings.push(...warnings);
    return own;
  }

  /** An ApplicationSet's generators are not run again here: the cluster has what they made. */
  private async generatedBy(set: Manifest, tree: Tree): Promise<Manifest[]> {
    const { kind, metadata } = set.object;
    if (!isKind(set.object, ArgoCd.ApplicationSet, RESOURCE_SET)) return [];
    const isOfArgoCd = isKind(set.object, ArgoCd.ApplicationSet);
    const all = isOfArgoCd ? await this.finder.findAll(ArgoCd.Application, metadata.namespace).catch(() => []) : [];
    const own = all.filter(
      ({ object }) => controllerOf(object)?.kind === kind && controllerOf(object)?.name === metadata.name,
    );
    const message = `gateplan does not run the generators of ${isOfArgoCd ? 'an' : 'a'} ${kind}.`;
    const next = `To see what it makes, run "${isOfArgoCd ? 'argocd appset generate' : 'flux-operator build resourceset'}".`;
    const generated = own.length > 0 ? own.map(({ object }) => refOf(object)) : undefined;
    await this.addUnrendered(tree, set, { code: 'unrendered', message, next }, { generated });
    return own.map((one) => ({ ...one, origin: set.origin, application: set.application }));
  }

  private async render(manifest: Manifest): Promise<Render> {
    const { object } = manifest;
    const earlier = this.renders.get(keyOfObject(object));
    if (
      earlier &&
      jsonEqual(earlier.manifest.object, object) &&
      (await Promise.all(earlier.checks.map((check) => check()))).every(Boolean)
    )
      return { ...earlier, manifest };

    this.hasRendered = true;
    const asked: Pick<Render, 'inputs' | 'checks'> = { inputs: [], checks: [] };
    const renderer = RENDERERS.find(({ kind }) => isKind(object, kind)) as (typeof RENDERERS)[number];
    const attempt = async (): Promise<Rendered> => {
      if (deploysElsewhere(object)) throw cannotRender('The application deploys to another cluster.');
      return renderer.render(this.scopeFor(asked), manifest).catch(refusal);
    };
    const rendered = await attempt().catch((error) => ({ manifests: [], warnings: [], errors: problemsOf(error) }));
    const render = { ...rendered, ...asked, manifest };
    this.renders.set(keyOfObject(object), render);
    return render;
  }

  private scopeFor({ inputs, checks }: Pick<Render, 'inputs' | 'checks'>): ReconcilerScope {
    const { reading, around, finder } = this;
    const watched = <T extends Manifest | Manifest[] | undefined>(ask: () => Promise<T>): Promise<T> => {
      const contents = (): Promise<unknown> =>
        ask().then(
          (found) => [found ?? []].flat().map(({ object }) => object),
          () => undefined,
        );
      const first = contents();
      checks.push(async () => jsonEqual(await first, await contents()));
      return ask();
    };
    return {
      reading,
      around,
      find(ref) {
        inputs.push(ref);
        return watched(() => finder.find(ref));
      },
      findAll: (kind, namespace) => watched(() => finder.findAll(kind, namespace)),
    };
  }
}

/** Objects that are looked up by name need their namespace now. Others get it once their kind's scope is known. */
function withNamespace(manifest: Manifest, namespace: string): Manifest {
  const { object } = manifest;
  const isFound =
    isKind(object, Kinds.ConfigMap, Kinds.Secret, ...Object.values(ArgoCd)) || /\.fluxcd\.io\//.test(object.apiVersion);
  return isFound && !object.metadata.namespace
    ? { ...manifest, object: withValueAt(object, ['metadata', 'namespace'], namespace) }
    : manifest;
}
