// A claim changes hands only after its former users' pods are gone. This needs no annotation.
import { isKind, Kinds, WORKLOAD_KINDS, type Workload } from '../../kube/kinds.js';
import type { KubeObject } from '../../kube/object.js';
import { describeRef, refOf } from '../../kube/object.js';
import { mountedClaims } from '../../kube/pods.js';
import type { Context } from '../draft.js';
import { podsGoneGate } from '../operations/pods-gone.js';
import { claimPrefixesOf, hasStorage, usesClaim } from '../storage.js';

export function orderHandovers(context: Context): void {
  const { desired, draft, ledger, world } = context;
  const takers = [...desired.values()].filter(
    ({ key, manifest, directives }) =>
      draft.units.has(key) && hasStorage(manifest) && directives.whileStopped.length === 0 && !isIdle(manifest),
  );
  if (takers.length === 0) return;

  for (const key of new Set([...desired.keys(), ...ledger.inventory.keys()])) {
    const wanted = desired.get(key);
    const ref = wanted?.ref ?? ledger.inventory.get(key)?.object;
    const live = ref && isKind(ref, Kinds.Pod, Kinds.Job, ...WORKLOAD_KINDS) ? world.live(ref) : undefined;
    const isLeaving = wanted ? isIdle(wanted.manifest) : draft.changes.get(key)?.action === 'delete';
    if (!live || !isLeaving) continue;

    const heirs = takers.flatMap((taker) => {
      const claim = taker.ref.namespace === live.metadata.namespace && sharedClaim(live, taker.manifest);
      return claim && (draft.changes.has(taker.key) || isKind(taker.ref, Kinds.Job)) ? [{ taker, claim }] : [];
    });
    if (heirs.length === 0) continue;
    // A delete's own gate already means that the pods are gone.
    const unit = draft.units.get(key);
    const gone = wanted
      ? draft.step(
          'vacate',
          refOf(live),
          {
            title: `Wait until the pods of ${describeRef(refOf(live))} are gone`,
            gate: podsGoneGate(live, { claims: false }),
          },
          [unit?.written, 'it is scaled to 0'],
        )
      : unit?.last;
    for (const { taker, claim } of heirs) {
      for (const first of draft.units.get(taker.key)?.first ?? []) {
        if (gone) draft.need(first, gone, `it takes over the claim ${claim}`);
      }
    }
  }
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
