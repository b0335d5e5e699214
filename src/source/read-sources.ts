import { posix } from 'node:path';
import type { Manifest } from '../base/manifest.js';
import { apiVersionsOf, resourcesDefinedBy } from '../kube/api-resources.js';
import { isKind, Kinds } from '../kube/kinds.js';
import type { HelmSource, Source } from './config.generated.js';
import { withCopiedSecrets } from './copied-secrets.js';
import { LIMITS } from './limits.js';
import { type Listed, listFiles, problemsOf } from './list-files.js';
import { combine, type ParsedManifests, parseManifests } from './parse-manifests.js';
import type { Reading } from './reading.js';
import { decodeText } from './yaml/decode.js';

export interface SourceContents extends ParsedManifests {
  /** The paths of sources that were read without a fault, and hold no object. */
  emptySources: string[];
}

const FILES_AT_ONCE = 256;

const faultsOf = (error: unknown): ParsedManifests => ({ manifests: [], errors: problemsOf(error), warnings: [] });

/** Reports every fault of every file. With any error, `manifests` is incomplete and nothing may be pruned by it. */
export async function readSources(reading: Reading, sources: Source[]): Promise<SourceContents> {
  const contents = new Map<string, ParsedManifests[]>();
  let objects = 0;
  for (const { path } of sources) {
    if (path === undefined) continue;
    const parts: ParsedManifests[] = contents.get(path) ?? [];
    contents.set(path, parts);
    for await (const part of readPath(reading, posix.normalize(path))) {
      parts.push(part);
      objects += part.manifests.length;
      if (objects > LIMITS.objects) return { ...tooManyObjects(path), emptySources: [] };
    }
  }

  const plain = [...contents].map(([name, parts]) => ({ name, ...combine(parts) }));
  const charts = sources.flatMap(({ helm }) => helm ?? []);
  const rendered = charts.length > 0 ? await readCharts(reading, charts, combine(plain).manifests) : [];
  const all = [...plain, ...rendered.map((part, index) => ({ name: charts[index]?.chart ?? '', ...part }))];
  const emptySources = all
    .filter(({ manifests, errors }) => manifests.length + errors.length === 0)
    .map(({ name }) => name);
  const whole = combine(all);
  return {
    ...(whole.manifests.length > LIMITS.objects
      ? tooManyObjects(all.at(-1)?.name ?? '')
      : { ...whole, manifests: withCopiedSecrets(whole.manifests) }),
    emptySources,
  };
}

async function* readPath(reading: Reading, path: string): AsyncGenerator<ParsedManifests> {
  reading.paths.add(path);
  const listed = await withoutBases(reading, await listFiles(reading.tree, path));
  for (let start = 0; start < listed.length; start += FILES_AT_ONCE) {
    const batch = listed.slice(start, start + FILES_AT_ONCE);
    yield* await Promise.all(batch.map((one) => readListed(reading, one).catch(faultsOf)));
  }
}

/** A base is deployed through its overlay, and not beside it. */
async function withoutBases(reading: Reading, listed: Listed[]): Promise<Listed[]> {
  const folders = listed.flatMap((one) => ('kustomization' in one ? one.kustomization : []));
  if (folders.length < 2) return listed;
  const { basesOf } = await import('./render/kustomize.js');
  const bases = (await Promise.all(folders.map((folder) => basesOf(reading, folder).catch(() => [])))).flat();
  return listed.filter((one) => !('kustomization' in one) || !bases.includes(one.kustomization.realPath));
}

async function readListed(reading: Reading, listed: Listed): Promise<ParsedManifests> {
  if ('problems' in listed) return { manifests: [], errors: listed.problems, warnings: [] };
  if ('kustomization' in listed) {
    return (await import('./render/kustomize.js')).renderKustomization(reading, listed.kustomization);
  }
  const text = decodeText(await listed.file.read(), listed.path);
  const encrypted = text.includes('ENC[') && (await import('./render/encrypted-manifests.js'));
  return (
    (encrypted && (await encrypted.readEncrypted(reading, listed.path, text))) || parseManifests(text, listed.path)
  );
}

/** A chart sees the kinds that this plan brings too. Otherwise the next plan would render it differently. */
async function readCharts(reading: Reading, charts: HelmSource[], plain: Manifest[]): Promise<ParsedManifests[]> {
  const [{ renderChart }, { isInCrdsFolder }, around] = await Promise.all([
    import('./render/helm.js'),
    import('./render/templater.js'),
    reading.renderContext(),
  ]);
  const known = new Set(around.apiVersions);
  const learn = (manifests: Manifest[]): boolean => {
    const { size } = known;
    const crds = manifests.map(({ object }) => object).filter((object) => isKind(object, Kinds.Crd));
    for (const apiVersion of apiVersionsOf(crds.flatMap(resourcesDefinedBy))) known.add(apiVersion);
    return known.size > size;
  };
  const renderAll = (): Promise<ParsedManifests[]> =>
    Promise.all(
      charts
        .map(async (chart) => renderChart(reading, chart, { ...around, apiVersions: [...known] }))
        .map((rendering) => rendering.catch(faultsOf)),
    );

  learn(plain);
  const rendered = await renderAll();
  // A CRD from a template does not count: charts make those only where the cluster lacks them.
  return learn(combine(rendered).manifests.filter(isInCrdsFolder)) ? renderAll() : rendered;
}

function tooManyObjects(file: string): ParsedManifests {
  const message = `The sources hold more than ${LIMITS.objects.toLocaleString('en')} objects.`;
  const problem = { code: 'source-limit', message, next: 'Split them into several targets.', origin: { file } };
  return { manifests: [], errors: [problem], warnings: [] };
}
