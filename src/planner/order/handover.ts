// A claim changes hands only after its former users' pods are gone. This needs no annotation.
import { isKind, Kinds, WORKLOAD_KINDS, type Workload } from '../../kube/kinds.js';
import { describeRef, type KubeObject, refOf } from '../../kube/object.js';
import { gracePeriodOf, mountedClaims } from '../../kube/pods.js';
import type { Check, Gate, Step } from '../../plan/model.js';
import type { Context } from '../draft.js';
import { rolloutGate, selectedBy } from '../gate-for.js';
import { podsGoneGate } from '../operations/pods-gone.js';
import { claimPrefixesOf, hasStorage, usesClaim } from '../storage.js';

/** What a workload gives up in this plan, and the step that shows that its pods have let go. */
interface Departure {
  claimFor(taker: KubeObject): string | undefined;
  vacate(): Step | undefined;
}

export function orderHandovers(context: Context): void {
  const { desired, draft, ledger, world } = context;
  const takers = [...desired.values()].filter(
    ({ key, ref, manifest, directives }) =>
      draft.units.has(key) &&
      (draft.changes.has(key) || isKind(ref, Kinds.Job)) &&
      hasStorage(manifest) &&
      directives.whileStopped.length === 0 &&
      !isIdle(manifest),
  );
  if (takers.length === 0) return;

  for (const key of new Set([...desired.keys(), ...ledger.inventory.keys()])) {
    const ref = desired.get(key)?.ref ?? ledger.inventory.get(key)?.object;
    const live = ref && isKind(ref, Kinds.Pod, Kinds.Job, ...WORKLOAD_KINDS) ? world.live(ref) : undefined;
    const departure = live && departureOf(context, key, live);
    if (!departure) continue;

    const heirs = takers.flatMap((taker) => {
      const claim = taker.ref.namespace === live.metadata.namespace && departure.claimFor(taker.manifest);
      return claim ? [{ taker, claim }] : [];
    });
    const vacated = heirs.length > 0 && departure.vacate();
    if (!vacated) continue;
    for (const { taker, claim } of heirs) {
      for (const first of draft.units.get(taker.key)?.first ?? []) {
        draft.need(first, vacated, `it takes over the claim ${claim}`);
      }
    }
  }
}

function departureOf({ desired, draft }: Context, key: string, live: KubeObject): Departure | undefined {
  const [wanted, unit] = [desired.get(key)?.manifest, draft.units.get(key)];
  const anyClaim = (taker: KubeObject): string | undefined => sharedClaim(live, taker);
  if (!wanted) {
    // A delete's own gate already means that the pods are gone.
    return draft.changes.get(key)?.action === 'delete' ? { claimFor: anyClaim, vacate: () => unit?.last } : undefined;
  }
  const ref = refOf(live);
  const waitFor = (pods: string, gate: Gate, reason: string): Step =>
    draft.step('vacate', ref, { title: `Wait until the ${pods} of ${describeRef(ref)} are gone`, gate }, [
      unit?.written,
      reason,
    ]);
  if (isIdle(wanted)) {
    const vacate = (): Step => waitFor('pods', podsGoneGate(live, { claims: false }), 'it is scaled to 0');
    return { claimFor: anyClaim, vacate };
  }
  const dropped = mountedClaims(live).filter((name) => !usesClaim(wanted, name));
  if (dropped.length === 0 || !isKind(live, ...WORKLOAD_KINDS)) return undefined;
  return {
    claimFor: (taker) => dropped.find((name) => usesClaim(taker, name)),
    vacate: () => waitFor('old pods', unmountedGate(live, wanted, dropped), 'it gives up a claim'),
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
