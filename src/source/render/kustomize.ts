import { posix } from 'node:path';
import { distinct } from '../../base/grouping.js';
import type { Manifest } from '../../base/manifest.js';
import { GateplanError, type Origin } from '../../base/problem.js';
import { isJsonObject, type JsonObject, jsonEqual, leavesOf } from '../../kube/json.js';
import { isKind, Kinds } from '../../kube/kinds.js';
import { valueAt, withValueAt } from '../../kube/path.js';
import { type ParsedManifests, parseRendered, withPlaces } from '../parse-manifests.js';
import type { Reading } from '../reading.js';
import type { FolderNode, FoundNode } from '../tree.js';
import { parseDocuments } from '../yaml/documents.js';
import { runConfined } from './confined.js';
import { asYaml, type WithDecoy } from './decoys.js';
import { withSecretPaths } from './differences.js';
import { KustomizationCopier, kustomizationFileOf, readKustomization } from './kustomization.js';
import { findProgram, requireProgram } from './programs.js';
import { inSandbox, type Sandbox } from './sandbox.js';
import { withStandInRenders, withUnstablePaths } from './unstable.js';

export const ORIGIN = 'config.kubernetes.io/origin';
const NAME_HASH = /-[a-z\d]{10}$/;

/** The kustomizations that this one builds on, at any depth. */
export function basesOf(reading: Reading, folder: FoundNode & FolderNode): Promise<string[]> {
  return inSandbox(reading, folder.realPath, async (sandbox) => {
    const copier = new KustomizationCopier(sandbox);
    await copier.copy(folder);
    return [...copier.folders].slice(1);
  });
}

/** The changes that Flux or Argo CD makes to a kustomize build. */
export interface Amendments {
  /** Replaces the folder's own kustomization. The decoy may differ in patches and images. */
  kustomization: WithDecoy<JsonObject>;
  /** Works on kustomize's output, as text. */
  postBuild?: (sandbox: Sandbox, text: string, variant: keyof WithDecoy<unknown>) => Promise<string>;
  postBuildHasSecrets?: boolean;
}

export function renderKustomization(
  reading: Reading,
  folder: FoundNode & FolderNode,
  amendments?: Amendments,
): Promise<ParsedManifests> {
  const { realPath } = folder;
  const kustomize = kustomizeFor(reading, realPath);
  return inSandbox(reading, realPath, async (sandbox) => {
    const file = await kustomizationFileOf(folder);
    const top = amendments?.kustomization.plain ?? (await readKustomization(reading, file));
    const copier = new KustomizationCopier(sandbox);
    const buildMetadata = distinct([...leavesOf(top.buildMetadata), 'originAnnotations']);
    const written = await copier.copy(folder, structuredClone({ ...top, buildMetadata }));
    const { patches, images } = amendments?.kustomization.decoy ?? top;
    if (!jsonEqual([patches, images], [top.patches, top.images]))
      sandbox.writeVariants(file, { plain: asYaml([written]), decoy: asYaml([{ ...written, patches, images }]) });

    const build = async (variant: keyof WithDecoy<unknown>): Promise<string> => {
      const text = await kustomize(sandbox, realPath, copier.reachesOut && !copier.hasPlugins, () =>
        copier.sensitiveValues(),
      );
      return amendments?.postBuild?.(sandbox, text, variant) ?? text;
    };
    const read = (text: string): ParsedManifests => {
      const parsed = parseRendered(text, realPath);
      return { ...parsed, manifests: traced(parsed.manifests, realPath, top, copier) };
    };
    const rendered = read(await build('plain'));
    const readBeside = (text: string): Manifest[] =>
      read(withNamesOf(rendered.manifests, read(text).manifests, text)).manifests;

    let { manifests } = rendered;
    if (sandbox.swapFor('again')) {
      const second = readBeside(await build('plain'));
      sandbox.swapFor('standIn');
      const first = readBeside(await build('plain'));
      manifests = withStandInRenders(withUnstablePaths(manifests, second).manifests, [first, second, first]);
    }
    if (sandbox.swapFor('decoy') || amendments?.postBuildHasSecrets) {
      const decoy = await build('decoy').catch((error) =>
        error instanceof GateplanError ? '' : Promise.reject(error),
      );
      manifests = withSecretPaths(manifests, readBeside(decoy));
    }
    return withPlaces({ ...rendered, manifests }, sandbox.reading.tree);
  });
}

/** `mayReachOut`: of its folder. `sensitive`: what a failure must not repeat. */
type Kustomize = (sandbox: Sandbox, folder: string, mayReachOut: boolean, sensitive: () => string[]) => Promise<string>;

export function kustomizeFor({ env }: Reading, file: string): Kustomize {
  const kubectl = findProgram('kustomize', env) ? undefined : findProgram('kubectl', env);
  const program = kubectl ?? requireProgram('kustomize', env, file);
  return (sandbox, folder, mayReachOut, sensitive) => {
    const restrictor = `--load-restrictor=LoadRestrictions${mayReachOut ? 'None' : 'RootOnly'}`;
    const next = 'For its whole message, run "kustomize build" on this folder.';
    const args = [kubectl ? 'kustomize' : 'build', restrictor, `./${folder}`];
    return runConfined(sandbox.onDisk(), program, args, { program: 'kustomize', file, values: sensitive, next });
  };
}

/** A generated Secret's name ends in a hash of its content, and a name is never secret. */
function withNamesOf(real: Manifest[], decoys: Manifest[], text: string): string {
  const generated = (manifests: Manifest[]): Manifest['object']['metadata'][] =>
    manifests.flatMap(({ object }) =>
      isKind(object, Kinds.Secret) && NAME_HASH.test(object.metadata.name) ? object.metadata : [],
    );
  const stemOf = ({ namespace, name }: { namespace?: string; name: string }): string =>
    `${namespace}/${name.replace(NAME_HASH, '')}`;
  const names = new Map(generated(real).map((metadata) => [stemOf(metadata), metadata.name]));
  return generated(decoys).reduce(
    (renamed, one) => renamed.replaceAll(one.name, names.get(stemOf(one)) ?? one.name),
    text,
  );
}

/** Gives each object the place where it was written, from the annotation that we asked kustomize for. */
function traced(
  manifests: Manifest[],
  folder: string,
  top: JsonObject,
  { texts, madeBy, sealed }: KustomizationCopier,
): Manifest[] {
  const isWanted = leavesOf(top.buildMetadata).includes('originAnnotations');
  const places = new Map<string, ObjectPlace[]>();
  return manifests.map(({ object, origin }) => {
    const { [ORIGIN]: note = '', ...others } = object.metadata.annotations ?? {};
    const path = /^(?:path|configuredIn): ['"]?(.*?)['"]?$/m.exec(note)?.[1];
    if (!path) return { object, origin };
    const file = posix.join(folder, path);
    if (!places.has(file)) places.set(file, placesIn(texts.get(file) ?? '', file));
    const place = places
      .get(file)
      ?.find(({ kind, name }) => kind === object.kind && object.metadata.name.includes(name));
    const annotations = Object.keys(others).length > 0 ? others : undefined;
    return {
      object: isWanted ? object : withValueAt(object, ['metadata', 'annotations'], annotations),
      origin: place?.origin ?? { file: madeBy.get(file) ?? file },
      isSealed: sealed.has(file) || undefined,
    };
  });
}

interface ObjectPlace {
  kind: unknown;
  name: string;
  origin: Origin;
}

/** Longest name first, since a prefix or suffix may have been added to it. */
function placesIn(text: string, file: string): ObjectPlace[] {
  const places = [...parseDocuments(text, file)].flatMap((document) =>
    document.type === 'document' && isJsonObject(document.value)
      ? {
          kind: document.value.kind,
          name: String(valueAt(document.value, ['metadata', 'name'])),
          origin: document.originOf([]),
        }
      : [],
  );
  return places.sort((left, right) => right.name.length - left.name.length);
}
