import { count } from '../../kube/wording.js';
import type { Context } from '../draft.js';

/** A renamed folder looks just like the wish to delete everything. */
export function guardEmptiness({ draft, desired, emptySources }: Context): void {
  if (desired.size > 0 && emptySources.length === 0) return;
  const deletes = [...draft.changes.values()].filter(({ action }) => action === 'delete').length;
  const deleted = `${count(deletes, 'object')} would be deleted`;
  if (emptySources.length === 0) {
    if (deletes > 0) draft.risk('empty', undefined, `The target is left with nothing, and ${deleted}.`);
    return;
  }
  const cause =
    desired.size === 0 ? 'The sources hold no object at all' : `The source ${emptySources.join(', ')} holds no object`;
  const next = 'Check the path, and that its files were not moved or renamed.';
  if (deletes === 0) draft.warn('empty-source', undefined, `${cause}.`);
  else draft.risk('empty', undefined, `${cause}, and ${deleted}.`, next);
}
