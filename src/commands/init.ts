import { existsSync, mkdirSync, writeFileSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { GateplanError } from '../base/problem.js';
import { firstConfig } from '../setup/first-config.js';
import { UNCHOSEN_ACTION, workflowText } from '../setup/workflow.js';
import { yamlDocuments } from '../setup/yaml-text.js';
import { readConfig } from '../source/config.js';
import { ownBranchesOf } from '../source/git/remotes.js';
import { environmentOf } from '../source/survey/candidate.js';
import { survey } from '../source/survey/survey.js';
import type { SourceOptions } from '../workspace/options.js';
import { inWorkspace } from '../workspace/workspace.js';

export interface InitOptions extends Pick<SourceOptions, 'repo' | 'cwd' | 'files' | 'name' | 'namespace' | 'context'> {
  /** What the workflow `uses`. */
  action?: string;
  /** For Flux: the branch that it is to follow. */
  deployBranch?: string;
}

export interface Initialised {
  written: string[];
  /** These existed, and were left as they are. */
  kept: string[];
  targets: string[];
  /** A sentence for each thing that it took for granted, and for each that it passed over. */
  guesses: string[];
  leftOut: string[];
  /** Shell commands that make the files of the targets which another tool renders. */
  renderCommands: string[];
}

const CONFIG = 'gateplan.yaml';
const WORKFLOW = '.github/workflows/gateplan.yml';

/** Writes a config and a workflow for the repository. It overwrites nothing, and reaches no cluster. */
export function init(options: InitOptions = {}): Promise<Initialised> {
  return inWorkspace(options, async (workspace) => {
    const tree = await workspace.openTree({ worktree: true });
    const has = (path: string): boolean => existsSync(join(tree.root, path));
    const given = options.files?.map((file) => {
      const path = workspace.pathIn(tree, file);
      return { type: 'manifests' as const, path, environment: environmentOf(path) };
    });
    const { candidates, leftOut } =
      has(CONFIG) || given ? { candidates: has(CONFIG) ? [] : (given ?? []), leftOut: [] } : await survey(tree);
    const missing = given?.find(({ path }) => !has(path));
    if (missing || (candidates.length === 0 && !has(CONFIG))) {
      const message = missing
        ? `${missing.path} does not exist.`
        : ['No Kubernetes manifests were found in this repository.', ...leftOut.map((one) => `Left out: ${one}`)].join(
            '\n',
          );
      throw new GateplanError({ code: 'source-missing', message, next: 'Name their folder: gateplan init -f PATH' });
    }

    const { targets, guesses, renderCommands } = firstConfig(candidates, options, basename(tree.root));
    const existing = has(CONFIG) ? await readConfig(tree, CONFIG).catch(() => undefined) : undefined;
    const all = existing?.targets ?? targets;
    if (options.deployBranch && !all.some(({ deployBranch }) => deployBranch)) {
      const message = '--deploy-branch is for a repository that Flux applies, and that has no gateplan.yaml yet.';
      throw new GateplanError({ code: 'usage', message, next: 'Leave it out, and set deployBranch in gateplan.yaml.' });
    }
    const files = {
      [CONFIG]: `# A target is some sources, one cluster and one inventory. Its state is kept by its name and namespace.\n${yamlDocuments([{ version: 1, targets }])}`,
      [WORKFLOW]: workflowText({
        action: options.action ?? UNCHOSEN_ACTION,
        branch: ownBranchesOf(tree.root)[0] ?? 'main',
        usesFlux: all.some(({ sources }) => sources[0]?.flux),
        pushes: all.some(({ deployBranch }) => deployBranch),
        renderCommands,
      }),
    };
    const kept = Object.keys(files).filter(has);
    const written = Object.entries(files).filter(([path]) => !kept.includes(path));
    for (const [path, text] of written) {
      mkdirSync(dirname(join(tree.root, path)), { recursive: true });
      writeFileSync(join(tree.root, path), text, { flag: 'wx' });
    }
    return {
      written: written.map(([path]) => path),
      kept,
      targets: targets.map(({ name }) => name),
      guesses,
      leftOut,
      renderCommands,
    };
  });
}
