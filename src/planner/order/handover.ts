// A claim changes hands only after its former users' pods are gone, with no annotation needed.

import { distinct } from '../../base/grouping.js';
import { hasStorage, usesClaim } from '../../kube/claims.js';
import { isKind, Kinds, WORKLOAD_KINDS, type Workload } from '../../kube/kinds.js';
import { describeRef, type KubeObject, refOf } from '../../kube/object.js';
import { gracePeriodOf, mountedClaims } from '../../kube/pods.js';
import { claimPrefixesOf } from '../../kube/statefulsets.js';
import type { Check, Gate } from '../../plan/model.js';
import type { Desired } from '../desired/desired.js';
import type { Facts } from '../facts/facts.js';
import { rolloutGate } from '../objects/readiness.js';
import { selectedBy } from '../procedure/gate-parts.js';
import { podsGoneGate } from '../procedure/pods-gone.js';
import { step } from '../procedure/procedure.js';
import { compileWait } from '../steps/compile.js';
import { edgesBetween, type Graph, type UnorderedStep } from '../steps/graph.js';
import { merged, type Ordering } from './ordering.js';

/** What a workload gives up in this plan. */
interface Departure {
  claimFor(taker: KubeObject): string | undefined;
  /** The wait that shows that its pods have let go. A workload that is deleted has its own gate for that. */
  vacate?: { wait: UnorderedStep; reason: string };
}

export function orderHandovers(facts: Facts, graph: Graph): Ordering {
  const { desired, changes, state } = facts;
  const takers = [...desired.values()].filter(
    ({ key, ref, manifest, annotations }) =>
      graph.anchors.has(key) &&
      (changes.has(key) || isKind(ref, Kinds.Job)) &&
      hasStorage(manifest) &&
      annotations.whileStopped.length === 0 &&
      !isIdle(manifest),
  );
  if (takers.length === 0) return {};
  const keys = distinct([...desired.keys(), ...state.inventory.keys()]);
  return merged(keys.map((key) => handOver(facts, graph, key, takers)));
}

function handOver(facts: Facts, { anchors }: Graph, key: string, takers: Desired[]): Ordering {
  const ref = facts.desired.get(key)?.ref ?? facts.state.inventory.get(key)?.object;
  const live = ref && isKind(ref, Kinds.Pod, Kinds.Job, ...WORKLOAD_KINDS) ? facts.reader.live(ref) : undefined;
  const departure = live && departureOf(facts, key, live);
  if (!departure) return {};
  const { claimFor, vacate } = departure;
  const vacated = vacate ? [vacate.wait.id] : (anchors.get(key)?.last ?? []);
  const edges = takers.flatMap((taker) => {
    const claim = taker.ref.namespace === live.metadata.namespace && claimFor(taker.manifest);
    const need = { until: 'open' as const, reason: `it takes over the PVC ${claim}` };
    return claim ? edgesBetween(anchors.get(taker.key)?.first ?? [], vacated, need) : [];
  });
  if (!vacate || edges.length === 0) return { edges };
  const afterWrite = edgesBetween(vacated, anchors.get(key)?.written ?? [], { until: 'open', reason: vacate.reason });
  return { steps: [vacate.wait], edges: [...afterWrite, ...edges] };
}

function departureOf({ desired, changes }: Facts, key: string, live: KubeObject): Departure | undefined {
  const wanted = desired.get(key)?.manifest;
  const anyClaim = (taker: KubeObject): string | undefined => sharedClaim(live, taker);
  if (!wanted) return changes.get(key)?.action === 'delete' ? { claimFor: anyClaim } : undefined;
  const ref = refOf(live);
  const waitFor = (pods: string, gate: Gate, reason: string): Departure['vacate'] => ({
    wait: compileWait(step('vacate', ref, { title: `Wait until the ${pods} of ${describeRef(ref)} are gone`, gate })),
    reason,
  });
  if (isIdle(wanted))
    return { claimFor: anyClaim, vacate: waitFor('pods', podsGoneGate(live, { claims: false }), 'it is scaled to 0') };
  const dropped = mountedClaims(live).filter((name) => !usesClaim(wanted, name));
  if (dropped.length === 0 || !isKind(live, ...WORKLOAD_KINDS)) return undefined;
  return {
    claimFor: (taker) => dropped.find((name) => usesClaim(taker, name)),
    vacate: waitFor('old pods', unmountedGate(live, wanted, dropped), 'it gives up a PVC'),
  };
}

/** A finished rollout is not enough: OnDelete, a partition or a pause leaves old pods on the claims. */
function unmountedGate(live: Workload, wanted: Workload, claims: string[]): Gate {
  const rollout = rolloutGate(refOf(live), wanted);
  const unmounted: Check = { type: 'pods-gone', query: 'former', selector: {}, claims, claimPrefixes: [] };
  return {
    wants: `its rollout finished, and none of its pods on ${claims.join(' or ')}`,
    queries: { ...rollout.queries, 'former.pods': selectedBy(live) },
    check: { type: 'all', checks: [rollout.check, unmounted] },
    essential: true,
    graceSeconds: gracePeriodOf(live),
  };
}

function isIdle(manifest: KubeObject): boolean {
  return isKind(manifest, ...WORKLOAD_KINDS) && (manifest as Workload).spec?.replicas === 0;
}

function sharedClaim(former: KubeObject, taker: KubeObject): string | undefined {
  return (
    mountedClaims(taker).find((name) => usesClaim(former, name)) ??
    mountedClaims(former).find((name) => usesClaim(taker, name)) ??
    claimPrefixesOf(taker)
      .find((prefix) => claimPrefixesOf(former).includes(prefix))
      ?.concat('N')
  );
}
