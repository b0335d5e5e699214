// A container that dies soon after it starts is ready in between, so a gate that has seen it restart must see it last.
import { itemsOf, type Pod } from '../kube/kinds.js';
import { isActive } from '../kube/pods.js';
import type { Check, Gate } from '../plan/model.js';
import type { Observed } from './verdict.js';

export const STEADY_AFTER_RESTART_SECONDS = 30;

export interface ContainerRestart {
  /** Another for each restart of each container. */
  id: string;
  description: string;
}

/** The latest restart of each container that the gate waits to see ready. */
export function restartsIn({ check }: Gate, observed: Observed): ContainerRestart[] {
  const pods = podsAwaitedBy(check, observed);
  return pods.filter(isActive).flatMap(({ metadata, status }) =>
    itemsOf(status?.containerStatuses).flatMap(({ name, restartCount, lastState }) => {
      const cause = lastState?.terminated ? ` after exit code ${lastState.terminated.exitCode}` : '';
      const description = `${metadata.name} has restarted${cause}`;
      return restartCount ? { id: `${metadata.uid} ${name} ${restartCount}`, description } : [];
    }),
  );
}

function podsAwaitedBy(check: Check, observed: Observed): Pod[] {
  const { self = [], pods = [] } = observed;
  if (check.type === 'all') return check.checks.flatMap((part) => podsAwaitedBy(part, observed));
  if (check.type === 'pod') return self;
  if (check.type === 'member') return pods.filter(({ metadata }) => metadata.name === check.pod);
  return check.type === 'rollout' || check.type === 'profile' ? pods : [];
}
