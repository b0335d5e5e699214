// What an apply that did not succeed has left behind.

import { count } from '../base/wording.js';
import { isKind, Kinds, type Workload } from '../kube/kinds.js';
import { type ObjectRef, refOf } from '../kube/object.js';
import type { LastApply } from '../plan/model.js';
import { unfinishedRunOf } from '../plan/target-state.js';
import type { Facts } from './facts/facts.js';
import { isApplication } from './facts/reconciled.js';

export function lastApplyOf({ state, reader }: Pick<Facts, 'state' | 'reader'>): LastApply | undefined {
  const last = unfinishedRunOf(state);
  if (!last || last.outcome === 'succeeded') return undefined;
  const held = [...state.holds.values()].map(({ object }) => refOf(object));
  const unproven = [...state.inventory].flatMap(([key, { object, owed }]) =>
    owed && !state.holds.has(key) ? object : [],
  );
  const down = [...held, ...unproven].flatMap((object) => {
    const message = troubleOf(object, reader.live(object), held.includes(object));
    return message ? { object, message } : [];
  });
  const { outcome, startedAt, by, commit, failures = [] } = last;
  return { outcome, startedAt, by, commit, failures, down };
}

function troubleOf(ref: ObjectRef, live: Workload | undefined, isHeld: boolean): string | undefined {
  if (!isKind(ref, Kinds.StatefulSet, Kinds.Deployment)) {
    if (!isHeld || isKind(ref, Kinds.Claim, Kinds.Volume)) return undefined;
    return isApplication(ref) ? 'is paused, and deploys nothing' : 'may be hibernated or paused';
  }
  if (!live) return isHeld ? 'was being recreated, and nothing replaces its pods' : undefined;
  const [wanted, ready] = [live.spec?.replicas ?? 1, live.status?.readyReplicas ?? 0];
  if (wanted === 0) return isHeld ? 'is stopped' : undefined;
  return ready < wanted ? `has ${ready} of ${count(wanted, 'pod')} ready` : undefined;
}
