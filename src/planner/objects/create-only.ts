import { OWNER_LABEL, ownerOf } from '../../kube/marks.js';
import type { KubeObject } from '../../kube/object.js';
import { compare } from '../compare/compare.js';
import { reasonToCreateOnly } from '../desired/create-only.js';
import type { Desired } from '../desired/desired.js';
import type { Facts } from '../facts/facts.js';
import { note, type ObjectPlan } from '../procedure/object-plan.js';

/** A stop, a move or an unfinished apply needs the object as git has it, whatever its marks. */
export function reasonToLeaveAlone({ state, moves }: Facts, desired: Desired, jobs: unknown[]): string | undefined {
  const isNeeded = jobs.length > 0 || state.holds.has(desired.key) || moves.byUser.has(desired.key);
  return isNeeded ? undefined : reasonToCreateOnly(desired);
}

export async function planCreateOnly(
  facts: Facts,
  desired: Desired,
  live: KubeObject,
  reason: string,
): Promise<ObjectPlan> {
  const { key, ref } = desired;
  const { fields } = await compare(facts, desired, live);
  const isForgotten = ownerOf(live) === facts.target.owner && !facts.state.inventory.has(key);
  const message = `${reason}, so it is left as it is, although it differs from git.`;
  return {
    ...(fields.some(({ path }) => path.at(-1) !== OWNER_LABEL) && note('create-only', desired, message)),
    remember: isForgotten ? [{ object: ref, uid: live.metadata.uid }] : undefined,
  };
}
