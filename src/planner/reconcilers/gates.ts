// What gateplan waits for from a reconciler.
import type { Application } from '../../base/application.js';
import { describeRef, type ObjectRef } from '../../kube/object.js';
import { type Change, type Gate, OF_THE_RUN, type ReconcilerCheck } from '../../plan/model.js';
import { gateOn, queryOf } from '../procedure/gate-parts.js';

const WANTS: Record<ReconcilerCheck['stage'], string> = {
  paused: 'paused, with no work under way',
  fetched: 'fetched',
  applied: 'applied',
  converged: 'reconciled, and ready',
  undisturbed: 'not restarted',
};

export function stageGate(ref: ObjectRef, stage: ReconcilerCheck['stage'], atCommit = false): Gate {
  const check = { type: 'reconciler' as const, stage, commit: atCommit ? OF_THE_RUN.commit : undefined };
  return gateOn(ref, check, `${WANTS[stage]}${atCommit ? ', at this commit' : ''}`, {
    essential: stage !== 'converged' || undefined,
  });
}

/** A stage's gate under a query name of its own, so that it can go beside another gate. */
export function stageGuard(ref: ObjectRef, stage: 'paused' | 'undisturbed'): Gate {
  const query = describeRef(ref);
  return {
    wants: `${query} ${stage === 'paused' ? 'still paused' : WANTS[stage]}`,
    queries: { [query]: queryOf(ref) },
    check: { type: 'reconciler', stage, query },
  };
}

/** Until the reconciler has written the object, its own gate would open on what it was before. */
export function arrivedGate({ object, fields, live }: Change, application: Application | undefined): Gate {
  const shown = fields
    .filter(({ secret }) => !secret)
    .slice(0, 20)
    .map(({ path, before }) => ({ path, before }));
  const check = {
    type: 'arrived' as const,
    uid: live?.uid,
    resourceVersion: shown.length > 0 ? undefined : live?.resourceVersion,
    fields: shown,
  };
  return gateOn(object, check, 'as git has it', {
    queries: application?.object ? { application: queryOf(application.ref) } : {},
  });
}
