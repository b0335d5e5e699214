import { count } from '../../base/wording.js';
import type { Facts } from '../facts/facts.js';
import { type Remarks, risk, warn } from '../procedure/object-plan.js';

/** A renamed folder looks just like the wish to delete everything. */
export function checkEmptiness({ changes, desired, emptySources }: Facts): Remarks {
  if (desired.size > 0 && emptySources.length === 0) return {};
  const deletes = [...changes.values()].filter(({ action }) => action === 'delete').length;
  const deleted = `${count(deletes, 'object')} would be deleted`;
  if (emptySources.length === 0)
    return deletes > 0 ? risk('empty', undefined, `The target is left with nothing, and ${deleted}.`) : {};
  const cause =
    desired.size === 0 ? 'The sources hold no object at all' : `The source ${emptySources.join(', ')} holds no object`;
  if (deletes === 0) return warn('empty-source', undefined, `${cause}.`);
  const next = 'Check the path, and that its files were not moved or renamed.';
  return risk('empty', undefined, `${cause}, and ${deleted}.`, next);
}
