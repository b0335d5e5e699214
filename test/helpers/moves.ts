// What the tests of moves share. On the simulated node, a copy is a pod that exits with 0: test/node has real ones.
import { expect } from 'vitest';
import type { KubeObject } from '../lab/api.js';
import { merge, statefulSet } from '../lab/manifests.js';
import type { Scenario } from '../lab/scenario.js';
import { retention } from './databases.js';

export const COPY = { 'gateplan/move-data': 'copy' };
export const movedFrom = (source: string) => ({ 'gateplan/moved-from': source });

/** Under the policies by which one wrong step destroys its claims. */
export function store(
  name = 'db',
  { size = '10Gi', storageClass = 'immediate', template = 'data', ...options }: KubeObject = {},
  overrides = {},
) {
  const storage = { [template]: { size, storageClass } };
  const spec = { podManagementPolicy: 'Parallel', ...retention('Delete', 'Delete') };
  const container = { volumeMounts: [{ name: template, mountPath: '/data' }] };
  return merge(
    statefulSet(name, { image: 'postgres:16', replicas: 2, storage, container, ...options }, { spec }),
    overrides,
  );
}

/** By the name of each claim, its volume's. */
export async function volumesOf(s: Scenario, namespace = s.namespace): Promise<Record<string, string>> {
  const claims = await s.api.list('PersistentVolumeClaim', namespace);
  return Object.fromEntries(claims.map(({ metadata, spec }) => [metadata.name, spec.volumeName]));
}

/** Every volume that was made for the scenario, such as `Bound Delete data-db-0` or `Released Retain data-db-0 kept`. */
export async function volumeStates(s: Scenario): Promise<string[]> {
  const volumes = await s.api.list('PersistentVolume');
  return volumes
    .filter(({ spec }) => spec.claimRef?.namespace.endsWith(s.unique('')))
    .map(({ metadata, spec, status }) =>
      [
        status.phase,
        spec.persistentVolumeReclaimPolicy,
        spec.claimRef.name,
        metadata.labels?.['moves.gateplan/kept-by'] && 'kept',
      ]
        .filter(Boolean)
        .join(' '),
    )
    .sort();
}

/** A volume takes a moment to be reclaimed. */
export async function expectVolumes(s: Scenario, ...states: string[]): Promise<void> {
  const matches = async () => expect(await volumeStates(s)).toEqual(states.toSorted()) ?? true;
  await s.eventually(matches).catch(matches);
}

/** From here on, the scenario's commands read a gateplan.yaml with these settings. */
export function configure(s: Scenario, settings: object): void {
  s.write({
    'gateplan.yaml': { targets: [{ name: 'app', namespace: s.namespace, sources: [{ path: 'deploy' }], ...settings }] },
  });
  s.target.splice(0);
}

/** The volumes whose folder the driver has emptied for another volume's sake. */
export async function wipedVolumes(s: Scenario): Promise<string[]> {
  const volumes = await s.api.list('PersistentVolume');
  return volumes
    .filter(({ metadata, spec }) => spec.claimRef?.namespace === s.namespace && metadata.annotations?.['lab/wiped'])
    .filter(({ spec, status }) => status.phase !== 'Released' || spec.persistentVolumeReclaimPolicy === 'Retain')
    .map(({ spec }) => spec.claimRef.name);
}

/** Runs each command that this output advises, as it stands. */
export async function followAdvice(s: Scenario, output: string): Promise<string[]> {
  const commands = output.match(/^\s*(kubectl|echo) .*/gm)?.map((line) => line.trim().replace(/ &&$/, '')) ?? [];
  for (const command of commands) {
    const [, input, line] = /^(?:echo '(.*)' \| )?kubectl (.*)/.exec(command);
    const args = line.match(/'[^']*'|\S+/g).map((word) => word.replaceAll("'", ''));
    expect(await s.lab.kubectl(args, { input }), command).toMatchObject({ code: 0 });
  }
  // A plan that is made while the members are still starting rightly calls the workload degraded.
  for (const [, kind, name, namespace, count] of output.matchAll(
    /kubectl scale (\w+)\/(\S+) -n (\S+) --replicas=([1-9]\d*)/g,
  ))
    await s.eventually(async () => {
      const { metadata, status } = await s.api.get(kind, name, namespace);
      const pods = await s.api.list('Pod', namespace, { labelSelector: `app=${name}` });
      const isSettled =
        status.observedGeneration === metadata.generation && pods.every((one) => !one.metadata.deletionTimestamp);
      return isSettled && status.readyReplicas === Number(count);
    });
  return commands;
}
