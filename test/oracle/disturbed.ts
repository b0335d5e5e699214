// One apply, with one disturbance in the middle of it.
import type { KubeObject } from '../lab/api.js';
import { after, type ProxiedRequest, startFaultProxy } from '../lab/fault-proxy.js';
import type { Scenario } from '../lab/scenario.js';
import type { Names } from './application.js';
import { DISTURBANCES, type DisturbanceName, type Strike } from './disturbances.js';
import type { Chapter } from './story.js';
import type { Proposal } from './user.js';

export interface Disturbed extends Proposal {
  strike?: Strike & { name: DisturbanceName };
  /** The workloads that the apply has left with no replica, as it ended. */
  stopped: KubeObject[];
}

const isWork = ({ write, resource, name }: ProxiedRequest) =>
  write && resource !== 'leases' && !(resource === 'configmaps' && (name ?? 'gateplan-').startsWith('gateplan-'));

/** A disturbance that finds nothing to strike tries again at each later write. If no Job is to come, a pod goes instead. */
export async function disturbed(
  { s, names, namespaces }: { s: Scenario; names: Names; namespaces: string[] },
  { plan }: Proposal,
  { name: drawn, percent }: Chapter['disturbance'],
  apply: (kubeconfig: string) => Promise<Proposal>,
): Promise<Disturbed> {
  const list = async (kind: string) => (await Promise.all(namespaces.map((one) => s.api.list(kind, one)))).flat();
  const writes = plan.steps.filter(({ action }) => action);
  const needsJob = drawn === 'a Job is deleted' || drawn === 'the disks are full';
  const lastJob = writes.findLastIndex(({ object }) => object.kind === 'Job');
  const name = needsJob && lastJob < 0 ? 'a pod is deleted' : drawn;
  const proxy = await startFaultProxy(s);
  let due = Math.floor(((name === drawn && needsJob ? lastJob + 1 : writes.length) * percent) / 100);
  let striking: Promise<Strike | undefined> = Promise.resolve(undefined);
  const strikeAt = (request: ProxiedRequest) => {
    if (due-- > 0) return;
    striking = striking.then((strike) => strike ?? DISTURBANCES[name]({ s, names, proxy, request, list }));
    return striking;
  };
  proxy.on(isWork, after(strikeAt));
  const result = await apply(proxy.kubeconfig).finally(proxy.close);
  const strike = await striking;
  const workloads = [...(await list('StatefulSet')), ...(await list('Deployment'))];
  await strike?.lift?.();
  return { ...result, strike: strike && { ...strike, name }, stopped: workloads.filter(({ spec }) => !spec.replicas) };
}
