import type { DataMaps } from '../data/data-maps.js';
import { commandToReclaim } from '../data/rescue.js';
import type { Facts } from '../facts/facts.js';
import { judgeNow } from '../facts/observe.js';
import { block, combineAll, type Remarks } from '../procedure/object-plan.js';

/** A volume that goes must hold no other data. The apply checks that again, as a precondition. */
export async function refuseSharedLosses({ reader }: Facts, { losses }: DataMaps): Promise<Remarks> {
  const refusals = losses.map(async ({ cause, unshared }) => {
    const verdict = unshared && (await judgeNow(reader, unshared));
    const volume = verdict?.state === 'failed' && verdict.suspects?.[0]?.object.name;
    if (!volume) return undefined;
    const next = `Keep that data, and plan again:\n${commandToReclaim(volume, 'Retain')}`;
    return block('data-loss', cause, `The change would destroy more than its own data: ${verdict.sees}.`, next);
  });
  return combineAll(await Promise.all(refusals));
}
