import { join } from 'node:path';
import { cacheDir, condaArguments, condaPrefix, isExecutable, onPath } from './conda.js';
import { outputOf } from './process.js';
import { downloadReleases, MAKERS, type ReleaseSites } from './releases.js';

export const PROGRAMS = ['etcd', 'kube-apiserver', 'kube-controller-manager', 'kube-scheduler', 'kubectl'] as const;
type Program = (typeof PROGRAMS)[number];
export type Programs = Record<Program, string>;

/** Finds the control plane's programs: on PATH, in the cache, through conda, or from their makers, in that order. */
export async function findPrograms(
  env: NodeJS.ProcessEnv = process.env,
  sites: ReleaseSites = MAKERS,
): Promise<Programs> {
  const minor = env.GATEPLAN_LAB_KUBERNETES || '1.34';
  if (!/^1\.\d+$/.test(minor)) throw new Error(`GATEPLAN_LAB_KUBERNETES is "${minor}". Give a minor version, as 1.34.`);
  const name = `kubernetes-${minor}`;
  const prefix = join(cacheDir(env), name);
  const bin = join(prefix, 'bin');
  const specs = ['etcd', `kubernetes-server=${minor}`, `kubernetes-client=${minor}`];

  const programs = {} as Programs;
  await Promise.all(
    PROGRAMS.map(async (program) => {
      programs[program] = (await matchingOnPath(program, minor, env)) ?? join(bin, program);
    }),
  );
  const missing = (): Program[] => PROGRAMS.filter((program) => !isExecutable(programs[program]));

  const failures: string[] = [];
  for (const obtain of [() => condaPrefix(name, specs, env), () => downloadReleases(missing(), minor, bin, sites)]) {
    if (missing().length > 0) await obtain().catch((error: Error) => failures.push(error.message));
  }
  if (missing().length === 0) return programs;
  throw new Error(
    [
      `The lab needs ${missing().join(', ')} (Kubernetes ${minor}, etcd 3.4 or later), and could not get them:`,
      ...failures.map((failure) => `  - ${failure}`),
      `Put them on PATH or in ${bin}, or install micromamba and run:`,
      `  micromamba ${condaArguments(prefix, specs).join(' ')}`,
    ].join('\n'),
  );
}

async function matchingOnPath(program: Program, minor: string, env: NodeJS.ProcessEnv): Promise<string | undefined> {
  const args = program === 'kubectl' ? ['version', '--client'] : ['--version'];
  for (const path of onPath(program, env)) {
    const version = await outputOf(path, args, { env: { ...env, KUBECONFIG: '/dev/null' } }).catch(() => '');
    if (program === 'etcd' ? /Version: 3\.([4-9]|\d\d)\./.test(version) : version.includes(` v${minor}.`)) return path;
  }
  return undefined;
}
