// `snapshot restore` writes a password only once the data that it opens is back. A restore that fails before then leaves
// the two as they were.

import { isKind, Kinds } from '../../kube/kinds.js';
import type { Desired } from '../desired/desired.js';
import type { Facts } from '../facts/facts.js';
import { withRotation } from '../objects/rotation.js';
import { planObject } from '../objects/write.js';
import type { ObjectPlan } from '../procedure/object-plan.js';
import { inOrder, type Procedure, sideBySide } from '../procedure/procedure.js';

export function isRestoredSecret({ command, reader }: Facts, { ref }: Desired): boolean {
  return command !== undefined && isKind(ref, Kinds.Secret) && reader.live(ref) !== undefined;
}

async function planSecret(facts: Facts, secret: Desired): Promise<ObjectPlan> {
  return withRotation(facts, secret, await planObject(facts, secret));
}

/** All of the Secret's plan but its steps, which are the restore's. */
export async function describeRestoredSecret(facts: Facts, secret: Desired): Promise<ObjectPlan> {
  return { ...(await planSecret(facts, secret)), procedure: undefined };
}

export async function restoreSecrets(facts: Facts): Promise<Procedure | undefined> {
  const secrets = [...facts.desired.values()].filter((one) => isRestoredSecret(facts, one));
  const plans = await Promise.all(secrets.map((secret) => planSecret(facts, secret)));
  const writes = sideBySide(plans.map(({ procedure }) => procedure && asPartOfMove(procedure)));
  return writes && { ...writes, why: 'the data that it opens must be back' };
}

/** Without its own place in the order, by which the workload would wait for it before the stop. */
function asPartOfMove(procedure: Procedure): Procedure | undefined {
  if (procedure.do === 'operation') return asPartOfMove(procedure.procedure);
  if (procedure.do === 'in-order') return inOrder(procedure.parts.map(asPartOfMove));
  return { ...procedure, writes: undefined };
}
