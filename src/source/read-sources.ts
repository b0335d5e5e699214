import { posix } from 'node:path';
import { type Application, reconcilerOf, type Unrendered } from '../base/application.js';
import type { HelmSource, Source } from '../base/config.generated.js';
import type { Manifest } from '../base/manifest.js';
import type { Problem } from '../base/problem.js';
import { apiVersionsOf, resourcesDefinedBy } from '../kube/api-resources.js';
import { isKind, Kinds } from '../kube/kinds.js';
import { withCopiedSecrets } from './copied-secrets.js';
import { LIMITS } from './limits.js';
import { combine, type ParsedManifests } from './parse-manifests.js';
import { faultsOf, readPath } from './read-path.js';
import type { Reading } from './reading.js';

export interface SourceContents extends ParsedManifests {
  /** The paths of sources that were read without a fault, and hold no object. */
  emptySources: string[];
  /** For sources that Flux or Argo CD applies. */
  applications?: Application[];
  unrendered?: Unrendered[];
}

/** Reports every fault of every file. With any error, `manifests` is incomplete and nothing may be pruned by it. */
export async function readSources(reading: Reading, sources: Source[]): Promise<SourceContents> {
  if (reconcilerOf(sources)) return (await import('./reconcilers/applications.js')).readApplications(reading, sources);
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

/** A chart sees the kinds that this plan brings too. Otherwise the next plan would render it differently. */
async function readCharts(reading: Reading, charts: HelmSource[], plain: Manifest[]): Promise<ParsedManifests[]> {
  const [{ releaseRenderer }, { isInCrdsFolder }] = await Promise.all([
    import('./render/helm.js'),
    import('./render/templater.js'),
  ]);
  const render = releaseRenderer(reading);
  const around = await reading.renderContext();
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
        .map(async (chart) => render(chart, { ...around, apiVersions: [...known] }))
        .map((rendering) => rendering.catch(faultsOf)),
    );

  learn(plain);
  const rendered = await renderAll();
  // A CRD from a template does not count: charts make those only where the cluster lacks them.
  return learn(combine(rendered).manifests.filter(isInCrdsFolder)) ? renderAll() : rendered;
}

function tooManyObjects(file: string): ParsedManifests {
  const message = `The sources hold more than ${LIMITS.objects.toLocaleString('en')} objects.`;
  const problem: Problem = {
    code: 'source-limit',
    message,
    next: 'Split them into several targets.',
    origin: { file },
  };
  return { manifests: [], errors: [problem], warnings: [] };
}
