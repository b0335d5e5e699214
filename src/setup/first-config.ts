// From what a repository seems to hold to its first targets.
import { posix } from 'node:path';
import type { Source, Target } from '../base/config.generated.js';
import { distinct, groupBy } from '../base/grouping.js';
import { listOf } from '../base/wording.js';
import type { Candidate } from '../source/survey/candidate.js';

export interface Wishes {
  name?: string;
  namespace?: string;
  context?: string;
  deployBranch?: string;
}

export interface FirstConfig {
  targets: Target[];
  /** A sentence for each. */
  guesses: string[];
  /** Shell commands that make the files of the targets which another tool renders. */
  renderCommands: string[];
}

const KINDS: Record<Candidate['type'], string> = {
  manifests: 'manifests',
  kustomization: 'a kustomization',
  chart: 'a chart',
  flux: 'what Flux applies',
  argocd: 'what Argo CD applies',
  helmfile: 'the output of helmfile',
  Tanka: 'the output of Tanka',
  cdk8s: 'the output of cdk8s',
};

const quoted = (text: string): string => (/^[\w./][\w./-]*$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`);

const RENDERERS: Partial<Record<Candidate['type'], (path: string) => string>> = {
  helmfile: (path) => `helmfile --file ${path} template --include-crds`,
  Tanka: (path) => `tk show --dangerous-allow-redirect ${path}`,
  cdk8s: (path) => `(cd ${path} && cdk8s synth --stdout)`,
};

/** Plain folders are one target, and so are a reconciler's files. Each overlay or chart is its own. */
export function firstConfig(candidates: Candidate[], wishes: Wishes, repository: string): FirstConfig {
  const isShared = ({ type }: Candidate): boolean => ['manifests', 'flux', 'argocd'].includes(type);
  const groups = [
    ...groupBy(candidates, (one) => `${one.type} ${one.environment} ${isShared(one) ? '' : one.path}`).values(),
  ] as [Candidate, ...Candidate[]][];
  const environments = distinct(candidates.flatMap(({ environment }) => environment ?? []));
  const contextOf = (environment: string | undefined): string | undefined => {
    if (environments.length < 2 || environment === undefined) return wishes.context;
    const named = environments.filter((one) => wishes.context?.split(/[^\w]+/).includes(one) || wishes.context === one);
    return named.length === 1 && named[0] === environment ? wishes.context : environment;
  };

  const taken = new Set<string>();
  const config: FirstConfig = { targets: [], guesses: [], renderCommands: [] };
  for (const [index, group] of groups.entries()) {
    const [{ type, path, environment, namespace, branch }] = group;
    const own =
      environment ?? (isShared(group[0]) || path === '.' ? repository : posix.basename(path).replace(/\..*/, ''));
    const wish = asLabel(groups.length === 1 && wishes.name ? wishes.name : own);
    const name = taken.has(wish) ? `${wish}-${index + 1}` : wish;
    taken.add(name);
    const command = RENDERERS[type]?.(quoted(path));
    if (command) config.renderCommands.push(`mkdir -p rendered && ${command} > rendered/${name}.yaml`);
    const deployBranch =
      type === 'flux' ? (wishes.deployBranch ?? (/^deployed\b/.test(branch ?? '') ? branch : undefined)) : undefined;
    config.targets.push({
      name,
      context: contextOf(environment),
      namespace: wishes.namespace ?? namespace ?? 'default',
      sources: group.map((one) => (command ? { path: `rendered/${name}.yaml` } : sourceOf(one, name))),
      // Two clusters cannot each be moved by one branch.
      deployBranch:
        deployBranch && wishes.deployBranch && environments.length > 1 ? `${deployBranch}-${name}` : deployBranch,
    });
    config.guesses.push(`${name}: ${KINDS[type]}, from ${listOf(group.map((one) => one.path))}.`);
  }
  if (environments.length > 1)
    config.guesses.push(
      `${listOf(environments)} are taken to be different clusters. Each has a context of its own in gateplan.yaml: put in the real names.`,
    );
  return config;
}

function sourceOf({ type, path }: Candidate, release: string): Source {
  if (type === 'chart') return { helm: { chart: path, release } };
  return type === 'flux' || type === 'argocd' ? { [type]: path } : { path };
}

function asLabel(text: string): string {
  return (
    text
      .toLowerCase()
      .replace(/[^a-z0-9]+/g, '-')
      .slice(0, 36)
      .replace(/^-|-$/g, '') || 'app'
  );
}
