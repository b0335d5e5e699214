import { resolve } from 'node:path';
import type { Manifest } from '../base/manifest.js';
import { GateplanError } from '../base/problem.js';
import { ApiError } from '../cluster/api-error.js';
import type { Cluster } from '../cluster/cluster.js';
import { connect } from '../cluster/connect.js';
import { mapStrings } from '../kube/json.js';
import { isKind, Kinds } from '../kube/kinds.js';
import type { Plan, TargetPlan } from '../plan/model.js';
import { NAME_SUFFIX, suffixOf } from '../plan/secret-hashes.js';
import { MASK, mayHaveSecrets, secretValuesOf } from '../plan/secrets.js';
import type { Desired } from '../planner/desired/desired.js';
import { Redactor } from '../report/redaction.js';
import type { Source } from '../source/config.js';
import { Downloads } from '../source/downloads.js';
import { isRepositoryUrl } from '../source/git/url.js';
import { openTree, repositoryPath } from '../source/open.js';
import type { SourceContents } from '../source/read-sources.js';
import type { Reading } from '../source/reading.js';
import { makeScratch, type Scratch } from '../source/scratch.js';
import type { SourceTree } from '../source/tree.js';
import type { CommonOptions } from './options.js';

/** What a workspace knows of secrets. None of it is in a plan. */
interface KnownSecrets {
  redactor: Redactor;
  /** By a plan's digest: the manifests whose secret values its steps write. */
  planned: Map<string, Map<string, Desired>>;
  /** By a plan's digest: what it has in the place of each generated Secret's suffix. */
  standIns: Map<string, Map<string, string>>;
  /** The suffixes of generated Secrets' names, which are hashes of their values. */
  suffixes: Set<string>;
}

/** The library's `plan` and `apply` are two calls. This carries the first one's secrets over to the second. */
const secretsOfPlans = new WeakMap<TargetPlan['steps'], KnownSecrets>();

/** What one command has open, from its plan to its apply: its connections, and the secrets that it must not repeat. */
export class Workspace {
  secrets: KnownSecrets = { redactor: new Redactor(), planned: new Map(), standIns: new Map(), suffixes: new Set() };
  /** The files and folders that sources were read from. */
  readonly paths = new Set<string>();
  private readonly downloads = new Downloads((notice) => this.options.host?.warn?.(notice));
  private readonly cwd: string;
  private clone?: { scratch: Scratch; ready: Promise<void> };
  private readonly connections = new Map<string | undefined, Promise<Cluster>>();

  constructor(readonly options: CommonOptions) {
    this.cwd = resolve(options.cwd ?? options.repo ?? '.');
  }

  get redactor(): Redactor {
    return this.secrets.redactor;
  }

  hideNames(suffixes: Iterable<string>): void {
    for (const suffix of suffixes) this.secrets.suffixes.add(suffix);
  }

  /** For a result or an event, where a generated Secret's name may be in any field. */
  withoutHashes<T>(value: T): T {
    const { suffixes } = this.secrets;
    if (suffixes.size === 0) return value;
    return mapStrings(value, (text) => text.replace(NAME_SUFFIX, (suffix) => (suffixes.has(suffix) ? MASK : suffix)));
  }

  /** Takes up the secrets of the workspace that made this plan, if that was in this process. */
  continueFrom({ targets }: Plan): void {
    this.secrets = targets.map(({ steps }) => secretsOfPlans.get(steps)).find(Boolean) ?? this.secrets;
  }

  /** With no context, the kubeconfig's current one. */
  connect(context: string | undefined): Promise<Cluster> {
    const { kubeconfig, concurrency, env } = this.options;
    const onCredential = (secret: string): void => this.redactor.learn(() => [secret]);
    const connection =
      this.connections.get(context) ?? connect({ kubeconfig, context, concurrency, env, onCredential });
    this.connections.set(context, connection);
    return connection;
  }

  async openTree({ ref, worktree }: { ref?: string; worktree?: boolean }): Promise<SourceTree> {
    const { repo = this.cwd, env = process.env } = this.options;
    if (!isRepositoryUrl(repo)) return openTree({ repo, ref, worktree });
    if (worktree) {
      const message = 'A repository that is given by its URL has no working tree.';
      throw new GateplanError({ code: 'usage', message, next: 'Clone it, or leave out --worktree.' });
    }
    if (!this.clone) {
      const scratch = makeScratch();
      const ready = import('../source/git/remote.js').then(({ cloneInto }) => cloneInto(scratch.dir, repo, env));
      this.clone = { scratch, ready };
    }
    await this.clone.ready;
    return openTree({ repo: this.clone.scratch.dir, ref });
  }

  /** A path as typed on the command line, within the tree. */
  pathIn(tree: SourceTree, typed: string): string {
    return repositoryPath(tree, this.clone ? tree.root : this.cwd, typed);
  }

  /** Reads sources, and learns their secrets before anything can quote one. */
  async read(
    tree: SourceTree,
    sources: Source[],
    more: Pick<Reading, 'renderContext' | 'mayLackKeys' | 'pins' | 'deployBranch'>,
  ): Promise<SourceContents> {
    const { readSources } = await import('../source/read-sources.js');
    const reading = {
      ...more,
      tree,
      env: this.options.env ?? process.env,
      downloads: this.downloads,
      secrets: new Set<string>(),
      paths: this.paths,
    };
    const contents = await readSources(reading, sources);
    this.learnSecrets(
      reading.secrets,
      contents.manifests.filter(({ object, unstablePaths }) => mayHaveSecrets(object, unstablePaths)),
    );
    const generated = contents.manifests.filter(({ object }) => isKind(object, Kinds.Secret));
    this.hideNames(generated.flatMap(({ object }) => suffixOf(object.metadata.name) ?? []));
    return contents;
  }

  /** Apart from `read`, so that what it leaves for later holds on to no other manifest. */
  private learnSecrets(values: Set<string>, manifests: Manifest[]): void {
    const secretsOf = ({ object, unstablePaths }: Manifest): string[] => secretValuesOf(object, unstablePaths);
    this.redactor.learn(() => [...values, ...manifests.flatMap(secretsOf)]);
  }

  async close(): Promise<void> {
    this.clone?.scratch.remove();
    this.downloads.close();
    for (const result of await Promise.allSettled(this.connections.values()))
      if (result.status === 'fulfilled') result.value.close();
  }
}

/** Runs a command. Whatever goes wrong in it comes out redacted, and its connections are closed. */
export async function inWorkspace<T>(
  options: CommonOptions,
  command: (workspace: Workspace) => Promise<T>,
): Promise<T> {
  const workspace = new Workspace(options);
  try {
    return await command(workspace);
  } catch (error) {
    if (error instanceof ApiError)
      throw new GateplanError(workspace.withoutHashes(workspace.redactor.problem(refusalOf(error))));
    if (error instanceof GateplanError && workspace.secrets.suffixes.size > 0)
      throw new GateplanError(workspace.withoutHashes(error.problems), error.exitCode);
    if (error instanceof Error && !(error instanceof GateplanError) && error.name !== 'AbortError')
      error.message = workspace.redactor.text(error.message);
    throw error;
  } finally {
    await workspace.close();
  }
}

/** Makes a plan in a workspace of its own, for a later `apply` to continue from. */
export function planForLater<Options extends CommonOptions>(
  options: Options,
  planIn: (workspace: Workspace, options: Options) => Promise<Plan>,
): Promise<Plan> {
  return inWorkspace(options, async (workspace) => {
    const plan = await planIn(workspace, options);
    for (const { steps } of plan.targets) secretsOfPlans.set(steps, workspace.secrets);
    return plan;
  });
}

function refusalOf({ status, message }: ApiError): GateplanError['problems'][number] {
  if (status === 403)
    return {
      code: 'forbidden',
      message: `The cluster refused a request: ${message}`,
      next: 'Use credentials that have this permission.',
    };
  const next =
    status >= 500 || status === 429
      ? 'Try again once it answers. Nothing is assumed about what could not be read.'
      : undefined;
  return { code: 'api-error', message: `The cluster answered ${status}: ${message}`, next };
}
