import { describePath } from '../../kube/path.js';
import { listOf } from '../../kube/wording.js';
import type { Context } from '../draft.js';

export function warnOfUnstableFields({ desired, draft }: Context): void {
  for (const one of desired.values()) {
    if (one.unstablePaths.length === 0) continue;
    const message = `Its chart makes up ${listOf(one.unstablePaths.map(describePath))} anew at every render. That is set once, unreviewed, and then keeps its live value, whatever else in it you edit.`;
    draft.warn('unstable-render', one, message, 'To choose the value, or to change it, give it in the values.');
  }
}
