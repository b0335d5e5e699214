// The Action's inputs and their defaults. A runner passes an input that was left out as an empty string.

import { parseDuration } from '../base/duration.js';
import { GateplanError, type Problem } from '../base/problem.js';
import type { PlanOptions } from '../workspace/options.js';

const MODES = ['plan', 'apply', 'drift'] as const;
export type Mode = (typeof MODES)[number];

export interface Inputs {
  source: Pick<PlanOptions, 'files' | 'name' | 'namespace' | 'config' | 'targets' | 'context' | 'allow' | 'worktree'>;
  /** A path, or the content of a file. */
  kubeconfig?: string;
  token?: string;
  digests: string[];
  /** Absent when it follows from the event. */
  mode?: Mode;
  applyUnreviewed: boolean;
  trustForks: boolean;
  artifact: boolean;
  timeoutSeconds: number;
  lockTimeoutSeconds: number;
  commentKey?: string;
}

export function readInputs(env: NodeJS.ProcessEnv): Inputs {
  const problems: Problem[] = [];
  const refuse = (message: string, next: string): undefined => void problems.push({ code: 'bad-input', message, next });
  const text = (name: string): string | undefined => {
    const key = `INPUT_${name.toUpperCase()}`;
    return (env[key.replaceAll('-', '_')] || env[key])?.trim() || undefined;
  };
  const list = (name: string, separator = /[\s,]+/): string[] | undefined =>
    text(name)?.split(separator).filter(Boolean);
  const seconds = (name: string, fallback: string): number =>
    parseDuration(text(name) ?? fallback) ??
    refuse(`The input ${name} is not a duration.`, 'Write one such as 90s, 10m or 1h30m.') ??
    1;
  const choice = <T extends string>(name: string, choices: readonly T[]): T | undefined => {
    const value = text(name)?.toLowerCase();
    if (value === undefined) return undefined;
    const next = `Write one of ${choices.join(', ')}, or leave it out.`;
    return choices.find((one) => one === value) ?? refuse(`The input ${name} cannot be "${value}".`, next);
  };

  const mode = choice('mode', [...MODES, 'auto']);
  const inputs: Inputs = {
    source: {
      files: list('path', /\s*\n\s*/),
      name: text('name'),
      namespace: text('namespace'),
      config: text('config'),
      targets: list('target'),
      context: text('context'),
      allow: list('allow'),
      worktree: choice('worktree', ['true', 'false']) === 'true' || undefined,
    },
    kubeconfig: text('kubeconfig'),
    token: text('token') ?? (env.GITHUB_TOKEN || undefined),
    digests: (list('digest') ?? []).map((digest) => digest.toLowerCase().replace(/^(sha256:)?/, 'sha256:')),
    mode: mode === 'auto' ? undefined : mode,
    applyUnreviewed: choice('apply-unreviewed', ['true', 'false']) === 'true',
    trustForks: choice('trust-forks', ['true', 'false']) === 'true',
    artifact: choice('artifact', ['true', 'false']) !== 'false',
    timeoutSeconds: seconds('timeout', '10m'),
    lockTimeoutSeconds: seconds('lock-timeout', '30m'),
    commentKey: text('comment-key'),
  };

  const { files, name, namespace, config, targets } = inputs.source;
  if (files && (config || targets))
    refuse(
      `The input path cannot be used with ${config ? 'config' : 'target'}.`,
      'Give path and name, or use a config.',
    );
  if (files && !name)
    refuse('The input path needs name.', 'Add a name, and keep it: it is how gateplan knows what it applied before.');
  if (!files && (name || namespace))
    refuse(`The input ${name ? 'name' : 'namespace'} goes with path.`, 'Add path. With a config, choose with target.');
  if (inputs.digests.some((digest) => !/^sha256:[\da-f]{64}$/.test(digest)))
    refuse('The input digest is not a list of digests.', 'Copy each one whole: sha256: and 64 hexadecimal digits.');
  if (inputs.timeoutSeconds === 0) refuse('The input timeout must be more than 0.', 'Leave it out for 10m.');
  if (problems.length > 0) throw new GateplanError(problems);
  return inputs;
}
