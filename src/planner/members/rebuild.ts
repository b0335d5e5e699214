// `move-data: rebuild`: each member in turn gives up its claims, starts on empty ones, and catches up from its peers.

import { distinct } from '../../base/grouping.js';
import { Kinds } from '../../kube/kinds.js';
import { Annotation } from '../../kube/marks.js';
import { refOf } from '../../kube/object.js';
import { ordinalsOf, type TemplateClaim } from '../../kube/statefulsets.js';
import { CHOSEN, type Gate } from '../../plan/model.js';
import { requestOf } from '../data/claims.js';
import type { Facts } from '../facts.js';
import { checkRebuilds } from '../moves/checks.js';
import { templatesOf } from '../moves/declared.js';
import { MOVES, type Transfer } from '../moves/move.js';
import { claimInPlaceOf } from '../moves/new-claims.js';
import { keep, retain, retained, volumeBoundTo } from '../moves/rebind.js';
import { block, combineAll, fate, type Remarks } from '../object-plan.js';
import { templatesFor } from '../objects/template-runs.js';
import { type WorkloadChange, workloadAfterwards } from '../objects/workload/workload-change.js';
import { inOrder, type Procedure, sideBySide, step } from '../procedure/procedure.js';

export async function checkRebuild(facts: Facts, change: WorkloadChange, stops: boolean): Promise<Remarks> {
  const { workload, rebuilt, current } = change;
  if (rebuilt.length === 0) return {};
  const refuse = (why: string, next: string): Remarks =>
    block('cannot-move', workload, `The StatefulSet's members cannot be rebuilt: ${why}.`, next);
  const copy = `To copy its data while it is stopped, write ${Annotation.moveData}: copy`;
  const peers = ordinalsOf(workloadAfterwards(change)).filter(
    (ordinal) => current && ordinalsOf(current).includes(ordinal),
  );
  if (stops || change.comparison?.replaces)
    return refuse('this plan also stops them all', 'Do that in another commit.');
  if (peers.length < 2) return refuse('it has no second running member to take the data from', copy);
  if (workload.annotations.moveData && templatesFor(facts, workload.key, 'memberCheck').length === 0) {
    const next = `Add a Job with ${Annotation.memberCheck}: StatefulSet/${workload.ref.name}, which succeeds once a member has all the data.`;
    return refuse('an empty member is ready too, and nothing says when it has caught up', `${next}\n${copy}`);
  }

  const wanted = new Map(templatesOf(workload.manifest).map((template) => [template.name, template.wanted]));
  const transfers = rebuilt.map(({ claim, template }): Transfer => {
    const source = { ref: refOf(claim), claim, isClaimed: true };
    const spec = wanted.get(template)?.spec ?? {};
    return { subject: workload, source, by: 'copy', to: claimInPlaceOf(claim, source.ref, spec) };
  });
  const rows = transfers.map(({ source, to }) => {
    const place = `${requestOf(to)}${to.spec?.storageClassName ? ` of the class ${to.spec.storageClassName}` : ''}`;
    return fate('moves', source.claim, `is rebuilt from its peers on ${place}; its old volume is kept`);
  });
  return combineAll([...rows, await checkRebuilds(facts, transfers)]);
}

export function retainVolumes(rebuilt: TemplateClaim[]): Procedure | undefined {
  const after = [{ key: MOVES, until: 'open' as const, reason: 'what an earlier apply held is settled first' }];
  return sideBySide(rebuilt.map(({ claim }) => ({ ...retain(volumeBoundTo(claim)), after })));
}

export function keepVolumes({ target }: Facts, rebuilt: TemplateClaim[]): Procedure | undefined {
  const kept = sideBySide(rebuilt.map(({ claim }) => keep(volumeBoundTo(claim), target.owner)));
  return kept && { ...kept, why: 'its member is rebuilt' };
}

/** A claim goes only once its pod has, so these wait for nothing. The eviction's gate waits for the new claims. */
export function deleteClaims(
  { workload, name, rebuilt }: WorkloadChange,
  number: number,
  { turn, place }: { turn: Gate; place: string },
): Procedure | undefined {
  const uids = rebuilt.map(({ claim }) => String(claim.metadata.uid));
  const steps = distinct(rebuilt.map(({ template }) => template)).map((template) => {
    const ref = {
      ...Kinds.Claim,
      namespace: workload.ref.namespace,
      name: `${template}-${workload.ref.name}-${CHOSEN.ordinal}`,
    };
    return step(`unclaim-${number}`, ref, {
      title: `Give up the PVC ${template} of a member of ${name} ${place}`,
      why: 'one member at a time',
      turn,
      guard: retained(...rebuilt.map(({ claim }) => volumeBoundTo(claim))),
      action: { type: 'delete', uids, propagation: 'Background' },
      wayOut: 'Every old volume is set to Retain. Remove the cause and apply again, which finishes the rebuild.',
    });
  });
  return inOrder(steps);
}
