// One chart with its values, in a sandbox, ready to be rendered as often as it takes.
import { hash } from 'node:crypto';
import { posix } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import type { HelmSource } from '../../base/config.generated.js';
import type { Manifest, Release } from '../../base/manifest.js';
import { type Json, leavesOf } from '../../kube/json.js';
import { keyOfObject } from '../../kube/object.js';
import { passwordsIn } from '../../plan/secret-parts.js';
import { type Files, hashOfFiles } from '../files.js';
import { missing } from '../list-files.js';
import { combine, type ParsedManifests, parseRendered } from '../parse-manifests.js';
import type { RenderContext } from '../reading.js';
import type { SourceTree } from '../tree.js';
import { decodeText } from '../yaml/decode.js';
import { documentsIn, valuesIn } from '../yaml/documents.js';
import { CHART_FOLDER, type Chart, gatherChart, labelOf, readChartFile } from './chart.js';
import { withSecretChecksums } from './checksums.js';
import { asYaml, type WithDecoy } from './decoys.js';
import { differingPaths, withSecretPaths } from './differences.js';
import { renderFailure } from './failure.js';
import { type Helm, helmIn } from './helm-program.js';
import { callsLookup, Lookups, renderWithLookups } from './lookups.js';
import type { ProgramResult } from './programs.js';
import { inSandbox, type Sandbox } from './sandbox.js';
import { decrypt, refuseSealed } from './sops.js';
import { withStandIns } from './stand-ins.js';
import { setRevision, type Traits, traitsOf } from './templates.js';
import { withStableNames, withStandInRenders, withUnstablePaths } from './unstable.js';

/** A file of the repository, of another tree or of the chart itself, or the values themselves. */
export type Values =
  string | { file: string; tree: SourceTree } | { inChart: string; optional?: boolean } | WithDecoy<Json>;

export interface ChartRequest extends Omit<HelmSource, 'values'> {
  values?: Values[];
  /** More for `helm template`. */
  flags?: string[];
  /** What answers its `lookup` where there is no cluster. */
  described?: RenderContext['described'];
}

export class Templater {
  readonly traits: Traits;
  private readonly helm: Helm;
  private readonly lookups?: Lookups;

  private constructor(
    readonly sandbox: Sandbox,
    private readonly request: ChartRequest,
    private readonly around: RenderContext,
    readonly chart: Chart,
    private readonly valueFiles: string[],
  ) {
    this.helm = helmIn(sandbox, labelOf(request));
    this.traits = traitsOf(this.values, chart.traits);
    const asked = around.cluster ?? request.described;
    if (request.lookup && asked && this.traits.looksUp) this.lookups = new Lookups(asked, sandbox.reading.secrets);
  }

  static async open(
    sandbox: Sandbox,
    request: ChartRequest,
    around: RenderContext,
    gathering = gatherChart(sandbox.reading, request),
  ): Promise<Templater> {
    const chart = await gathering;
    sandbox.writeAll(chart.files);
    const valueFiles: string[] = [];
    for (const [index, values] of (request.values ?? []).entries())
      valueFiles.push(...(await placeValues(sandbox, values, `values/${index}`)));
    return new Templater(sandbox, request, around, chart, valueFiles);
  }

  get hasLookedUp(): boolean {
    return this.lookups?.hasAsked ?? false;
  }

  /** Why the cluster refused each lookup that it did not answer. The chart has then found nothing. */
  get refusedLookups(): string[] | undefined {
    return this.lookups?.refusals.size ? [...this.lookups.refusals] : undefined;
  }

  get absentLookups(): string[] {
    return [...(this.lookups?.absent ?? [])].sort();
  }

  private get values(): Files {
    return new Map([...this.sandbox.files].filter(([path]) => this.valueFiles.includes(path)));
  }

  /**
   * Renders twice, to learn which fields are generated, and with stand-ins, to learn from what.
   * Then again with decoys, for each kind of secret that it was given.
   */
  async render(revision = 1): Promise<ParsedManifests> {
    const { lookups, sandbox } = this;
    if (revision > 1) setRevision(sandbox, revision);
    const args = this.args(revision > 1);
    const template = (TZ: string, answer = lookups?.truly, place = sandbox): Promise<ProgramResult> => {
      const helm: Helm = (all, env) => helmIn(place, labelOf(this.request))(all, { ...env, TZ });
      return answer ? renderWithLookups(helm, args, place.onDisk(), answer) : helm(args);
    };
    // A time must differ between the two, down to its date and up to its second.
    const later = this.traits.readsTheClock ? sleep(2000) : Promise.resolve();
    const outcomes = await Promise.all([template('Etc/GMT+12'), later.then(() => template('Etc/GMT-14'))]);
    const [first, second] = [this.read(outcomes[0]), this.read(outcomes[1])];
    const { errors, ...stable } = withUnstablePaths(first.manifests, second.manifests);
    const decoysOf = (outcome: ProgramResult): Manifest[] =>
      'output' in outcome ? withStableNames(this.read(outcome).manifests, second.manifests) : [];

    const standingIn = (which: 0 | 1): Promise<Manifest[]> =>
      inSandbox(sandbox.reading, labelOf(this.request), async (copy) => {
        for (const [path, content] of sandbox.files) copy.write(path, withStandIns(path, content, which));
        return decoysOf(await template('UTC', undefined, copy));
      });

    let { manifests } = stable;
    if (manifests.some(({ secondRender }) => secondRender))
      manifests = withStandInRenders(manifests, await Promise.all(([0, 1, 0] as const).map(standingIn)));
    if (lookups?.hasFound) {
      const marked = withSecretPaths(manifests, decoysOf(await template('Etc/GMT+12', lookups.withDecoys)));
      manifests = marked.map((one) => ({ ...one, lookedUpPaths: one.secretPaths }));
    }
    if (sandbox.swapFor('decoy')) manifests = withSecretPaths(manifests, decoysOf(await template('Etc/GMT+12')));
    return { ...first, manifests: withSecretChecksums(manifests), errors: [...first.errors, ...errors] };
  }

  /** All that decides its output, given a name for Helm and the chart. Undefined if the clock has a say too. */
  given(helmAndChart: string, revision = 1): Release['given'] {
    if (this.traits.readsTheClock) return undefined;
    const { values } = this;
    // A render in which lookup was not answered must not stand in for one in which it is.
    const inputs = [
      helmAndChart,
      hashOfFiles(values),
      revision,
      this.args(revision > 1).toSorted(),
      ...(this.lookups ? ['lookup'] : []),
    ];
    const hasSecrets =
      this.sandbox.hasDecoys || [...values.values()].some((one) => passwordsIn(String(one)).length > 0);
    return { hash: hash('sha256', JSON.stringify(inputs)), hasSecrets };
  }

  /** Gives the chart's version that build after its `+`, if there is one. Returns the chart's name and version. */
  versioned(build: string | undefined): { name: string; version: string } {
    const file = `${CHART_FOLDER}/Chart.yaml`;
    const about = readChartFile(this.chart.files.get(file), file);
    const version = build ? `${this.chart.version.replace(/^v|\+.*/g, '')}+${build}` : this.chart.version;
    if (build) this.sandbox.write(file, asYaml([{ ...about, version, appVersion: about.appVersion?.toString() }]));
    return { name: String(about.name), version };
  }

  /** An install, with only its objects' names to be relied on. */
  async sketch(): Promise<Manifest[]> {
    const outcome = await this.helm(this.args(false));
    return 'output' in outcome ? this.read(outcome).manifests : [];
  }

  /** What Helm would tell it, that would change its output. */
  async questions(): Promise<string[]> {
    const [looksUp, readsItsRelease] = await Promise.all([
      this.traits.looksUp && callsLookup(this.helm, this.args(false), this.sandbox.onDisk()),
      this.traits.readsItsRelease && this.differsAsUpgrade(),
    ]);
    return [...(readsItsRelease ? ['.Release.IsInstall', '.Release.IsUpgrade'] : []), ...(looksUp ? ['lookup'] : [])];
  }

  private async differsAsUpgrade(): Promise<boolean> {
    const [first, second, outcome] = await Promise.all([this.sketch(), this.sketch(), this.helm(this.args(true))]);
    if ('failure' in outcome) return true;
    const upgrades = new Map(
      withStableNames(this.read(outcome).manifests, second).map(({ object }) => [keyOfObject(object), object]),
    );
    const { manifests } = withUnstablePaths(first, second);
    return (
      upgrades.size !== manifests.length ||
      manifests.some(({ object, unstablePaths = [] }) => {
        const other = upgrades.get(keyOfObject(object));
        return (
          !other ||
          Math.max(differingPaths(object, other).length, differingPaths(other, object).length) > unstablePaths.length
        );
      })
    );
  }

  private args(isUpgrade: boolean): string[] {
    const { release, namespace, skipCrds, flags = [] } = this.request;
    const { version, apiVersions } = this.around;
    return [
      ...['template', `--namespace=${namespace ?? this.around.namespace}`],
      ...(skipCrds ? [] : ['--include-crds']),
      ...(isUpgrade ? ['--is-upgrade'] : []),
      ...(version ? [`--kube-version=${version}`] : []),
      ...apiVersions.map((apiVersion) => `--api-versions=${apiVersion}`),
      ...this.valueFiles.map((file) => `--values=${file}`),
      ...[...flags, '--', release, `./${CHART_FOLDER}`],
    ];
  }

  private read(outcome: ProgramResult): ParsedManifests {
    const { files, reading } = this.sandbox;
    const file = labelOf(this.request);
    if ('output' in outcome) return byTemplate(outcome.output.toString(), file);
    const settings = [...this.valueFiles, `${CHART_FOLDER}/values.yaml`].flatMap((one) =>
      leavesOf(valuesIn(String(files.get(one) ?? ''), one)),
    );
    const next = 'For its whole message, run "helm template" on this chart.';
    const values = [...settings, ...reading.secrets];
    const scratch = this.sandbox.onDisk();
    throw renderFailure({ program: 'helm', file, stderr: outcome.failure, scratch, values, next });
  }
}

async function placeValues(sandbox: Sandbox, values: Values, folder: string): Promise<string[]> {
  const { reading } = sandbox;
  if (typeof values === 'object' && 'plain' in values) {
    sandbox.writeVariants(`${folder}/inline.yaml`, { plain: asYaml([values.plain]), decoy: asYaml([values.decoy]) });
    return [`${folder}/inline.yaml`];
  }
  if (typeof values === 'object' && 'inChart' in values) {
    const file = posix.join(CHART_FOLDER, posix.join('/', values.inChart));
    return values.optional && !sandbox.files.has(file) ? [] : [file];
  }
  const { file: path, tree } = typeof values === 'string' ? { file: values, tree: reading.tree } : values;
  const found = await tree.find(path);
  if (found?.type !== 'file') throw missing(tree, path);
  reading.paths.add(path);
  const text = decodeText(await found.read(), path);
  // Helm would refuse the same, but less clearly.
  documentsIn(text, path);
  const decrypted = await decrypt(reading, path, text);
  if (decrypted?.isSealed) await refuseSealed(reading, path);
  // Helm would split a name at its commas.
  const file = posix.join(folder, path.replace(/[^\w./-]/g, '_'));
  if (decrypted) sandbox.writeVariants(file, decrypted);
  else sandbox.write(file, text);
  return [file];
}

/** Helm heads the output of each template with its path, from the chart's own name on. */
function byTemplate(output: string, chart: string): ParsedManifests {
  const [, ...parts] = output.split(/^# Source: [^/\n]+\/(.+)\n/m);
  const pairs = parts.flatMap((path, index) => (index % 2 === 0 ? [[path, parts[index + 1] ?? ''] as const] : []));
  return combine(pairs.map(([path, text]) => parseRendered(text, `${chart}/${path}`)));
}

/** Helm installs what is there before it renders the templates, and never deletes it. */
export function isInCrdsFolder({ origin: { file } }: Manifest): boolean {
  return /\/crds\//.test(file) && !/\/templates\//.test(file);
}
