// A chart as Argo CD renders it: always as an install, and with no lookup.

import { posix } from 'node:path';
import picomatch from 'picomatch';
import type { Manifest } from '../../base/manifest.js';
import type { ArgoApplication, ArgoHelm, ArgoSource } from '../../kube/argocd.js';
import type { Json } from '../../kube/json.js';
import { itemsOf } from '../../kube/kinds.js';
import { filesUnder, missing } from '../list-files.js';
import { type ParsedManifests, withPlaces } from '../parse-manifests.js';
import { labelOf } from '../render/chart.js';
import { decoyOf } from '../render/decoys.js';
import { inSandbox } from '../render/sandbox.js';
import { type ChartRequest, Templater, type Values } from '../render/templater.js';
import type { SourceTree } from '../tree.js';
import { valuesIn } from '../yaml/documents.js';
import { withSetting } from './release-values.js';
import { cannotRender, type ReconcilerScope } from './scope.js';

/** `named`: the trees of the Application's other sources, by `$` and their `ref`. */
export async function renderArgoChart(
  { reading, around }: ReconcilerScope,
  { object, secretPaths = [] }: Manifest,
  source: ArgoSource,
  named: Map<string, SourceTree | undefined>,
): Promise<ParsedManifests> {
  const application: ArgoApplication = object;
  const { chart, path = '.', repoURL = '', targetRevision, helm = {} } = source;
  const destination = application.spec?.destination?.namespace ?? around.namespace;
  const expanded = (text: string): string =>
    text.replace(/\$\{?ARGOCD_APP_(NAME|NAMESPACE)\b}?/g, (_, what) =>
      what === 'NAME' ? object.metadata.name : destination,
    );
  const locate = (file: string): { tree?: SourceTree; path: string } => {
    const [first = '', ...rest] = expanded(file).split('/');
    if (/^\w+:$/.test(first))
      throw cannotRender(`The application's values come from ${first}//, which gateplan does not read.`);
    if (named.has(first)) return { tree: named.get(first), path: rest.join('/') };
    return chart
      ? { path: expanded(file) }
      : { tree: reading.tree, path: posix.join(first ? path : '.', expanded(file)) };
  };

  const inline = await inlineValuesOf(helm, locate);
  const hasSecrets = secretPaths.some(([field]) => field === 'spec');
  const request: ChartRequest = {
    ...(chart
      ? { chart, repo: repoURL.includes('://') ? repoURL : `oci://${repoURL}`, version: String(targetRevision ?? '*') }
      : { chart: path }),
    release: helm.releaseName ?? object.metadata.name,
    namespace: helm.namespace ?? destination,
    values: [...(await valueFilesOf(helm, locate)), { plain: inline, decoy: hasSecrets ? decoyOf(inline) : inline }],
    skipCrds: helm.skipCrds,
    flags: flagsOf(helm, expanded),
  };
  return inSandbox(reading, labelOf(request), async (sandbox) =>
    withPlaces(await (await Templater.open(sandbox, request, around)).render(), reading.tree),
  );
}

type Locate = (file: string) => { tree?: SourceTree; path: string };

async function valueFilesOf(
  { valueFiles, ignoreMissingValueFiles: optional }: ArgoHelm,
  locate: Locate,
): Promise<Values[]> {
  const lists = itemsOf(valueFiles).map(async (given): Promise<Values[]> => {
    const { tree, path } = locate(String(given));
    if (!tree) return [{ inChart: path, optional }];
    const { base, isGlob } = picomatch.scan(path);
    const files = (await filesUnder(tree, base || '.')).filter((one) => !isGlob || picomatch.isMatch(one.path, path));
    if (files.length === 0 && !optional) throw missing(tree, path);
    return files.map(({ path: file }) => ({ file, tree }));
  });
  return (await Promise.all(lists)).flat();
}

async function inlineValuesOf({ values = '', valuesObject, fileParameters }: ArgoHelm, locate: Locate): Promise<Json> {
  let result: Json = valuesObject ?? valuesIn(String(values), 'values')[0] ?? {};
  for (const { name = '', path = '' } of itemsOf(fileParameters)) {
    const place = locate(path);
    const found = await place.tree?.find(place.path);
    if (found?.type !== 'file')
      throw cannotRender(`The application's parameter ${name} is the file ${path}, which is not in git.`);
    result = withSetting(result, name, String(await found.read()));
  }
  return result;
}

function flagsOf(helm: ArgoHelm, expanded: (text: string) => string): string[] {
  // Argo CD escapes commas, except in a list.
  const escaped = (value: string): string => (/^\{.*}$/s.test(value) ? value : value.replace(/(?<!\\),/g, '\\,'));
  return [
    ...itemsOf(helm.parameters).map(
      ({ name, value = '', forceString }) =>
        `--set${forceString ? '-string' : ''}=${name}=${escaped(expanded(String(value)))}`,
    ),
    ...(helm.skipTests ? ['--skip-tests'] : []),
    ...(helm.skipSchemaValidation ? ['--skip-schema-validation'] : []),
    ...(helm.kubeVersion ? [`--kube-version=${helm.kubeVersion}`] : []),
    ...itemsOf(helm.apiVersions).map((apiVersion) => `--api-versions=${apiVersion}`),
  ];
}
