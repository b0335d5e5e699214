// A kustomization's `helmCharts`. gateplan runs Helm itself, as for any other chart, and gives kustomize the output.

import { posix } from 'node:path';
import type { Manifest } from '../../base/manifest.js';
import { GateplanError } from '../../base/problem.js';
import type { Json, JsonObject } from '../../kube/json.js';
import { itemsOf } from '../../kube/kinds.js';
import type { KubeObject } from '../../kube/object.js';
import { valueAt, withValueAt } from '../../kube/path.js';
import { EXACT_VERSION, labelOf } from './chart.js';
import { asYaml, withDecoys } from './decoys.js';
import { inSandbox, type Sandbox } from './sandbox.js';
import { type ChartRequest, Templater, type Values } from './templater.js';

interface HelmChart {
  name?: string;
  version?: string;
  repo?: string;
  releaseName?: string;
  namespace?: string;
  valuesFile?: string;
  additionalValuesFiles?: string[];
  valuesInline?: JsonObject;
  valuesMerge?: 'merge' | 'override' | 'replace';
  includeCRDs?: boolean;
  skipHooks?: boolean;
  skipTests?: boolean;
  apiVersions?: string[];
  kubeVersion?: string;
}

/** Writes each chart's objects beside the kustomization, and returns the names of those files. */
export async function inflateCharts(sandbox: Sandbox, file: string, kustomization: JsonObject): Promise<string[]> {
  const { reading } = sandbox;
  const names: string[] = [];
  for (const chart of itemsOf(kustomization.helmCharts as HelmChart[])) {
    const request = await requestFor(sandbox, file, kustomization, chart ?? {});
    const around = await reading.renderContext();
    const { manifests, errors } = await inSandbox(reading, labelOf(request), async (own) =>
      (await Templater.open(own, request, around)).render(),
    );
    if (errors.length > 0) throw new GateplanError(errors);
    const name = `.helm-chart-${names.length}.yaml`;
    sandbox.writeVariants(posix.join(posix.dirname(file), name), {
      plain: asYaml(manifests.map(({ object }) => object)),
      again: asYaml(manifests.map(renderedAgain)),
      standIn: asYaml(manifests.map(renderedWithStandIns)),
      decoy: asYaml(manifests.map(({ object, secretPaths }) => withDecoys(object, secretPaths))),
    });
    names.push(name);
  }
  return names;
}

function renderedAgain({ object, unstablePaths, secondRender = [] }: Manifest): KubeObject {
  return secondRender.reduce(
    (again, { path, value }) => withValueAt(again, path, value),
    withDecoys(object, unstablePaths),
  );
}

function renderedWithStandIns({ object, secondRender = [] }: Manifest): KubeObject {
  return secondRender.reduce(
    (result, { path, standIn }) => (standIn === undefined ? result : withValueAt(result, path, standIn)),
    object,
  );
}

async function requestFor(
  { reading }: Sandbox,
  file: string,
  kustomization: JsonObject,
  chart: HelmChart,
): Promise<ChartRequest> {
  const { name = '', version, repo, valuesFile, valuesInline, valuesMerge, kubeVersion } = chart;
  const near = (...parts: Json[]): string => posix.join(posix.dirname(file), ...parts.map(String));
  const home = valueAt(kustomization, ['helmGlobals', 'chartHome']) ?? 'charts';
  const folder = repo && version ? near(home, `${name}-${version}`, name) : near(home, name);
  const isInGit = (await reading.tree.find(folder)) !== undefined;
  if (!isInGit && !(repo && (reading.mayFloat || EXACT_VERSION.test(String(version))))) {
    throw new GateplanError({
      code: 'invalid-kustomization',
      message: `The chart ${name} is not at ${folder}, and has no repository and exact version to be fetched by.`,
      next: 'Give it "repo" and "version", or commit the chart.',
      origin: { file },
    });
  }
  const inline: Values[] = valuesInline ? [{ plain: valuesInline, decoy: valuesInline }] : [];
  const own: Values = valuesFile ? near(valuesFile) : { inChart: 'values.yaml', optional: true };
  const merged = { override: [own, ...inline], merge: [...inline, own], replace: inline.length > 0 ? inline : [own] };
  return {
    ...(isInGit ? { chart: folder } : { chart: name, repo, version: String(version ?? '*') }),
    release: String(chart.releaseName ?? 'release-name'),
    namespace: String(chart.namespace ?? kustomization.namespace ?? '') || undefined,
    values: [
      ...(merged[valuesMerge ?? 'override'] ?? merged.override),
      ...itemsOf(chart.additionalValuesFiles).map((one) => near(one)),
    ],
    skipCrds: !chart.includeCRDs,
    flags: [
      ...(chart.skipHooks ? ['--no-hooks'] : []),
      ...(chart.skipTests ? ['--skip-tests'] : []),
      ...(kubeVersion ? [`--kube-version=${kubeVersion}`] : []),
      ...itemsOf(chart.apiVersions).map((apiVersion) => `--api-versions=${apiVersion}`),
    ],
  };
}
