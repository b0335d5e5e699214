import { receiptOf } from '../../plan/receipts.js';
import type { Facts } from '../facts/facts.js';
import { combine, type ObjectPlan, risk } from '../procedure/object-plan.js';
import { describeCause } from './unrendered.js';

/** What leaves git is known only from an earlier commit. */
export function checkFormerSources({ former, reader, releasesWithDeleteHooks = [] }: Facts): ObjectPlan {
  const [harm, next] = reader.isAssumed
    ? [
        'A part of the base commit cannot be read, so nothing shows what this change does to it',
        'Give --base a commit without that fault, or plan against the cluster.',
      ]
    : [
        'The sources that leave cannot be read, so no pre-delete hook of theirs runs',
        'If such a hook matters, make them readable first.',
      ];
  const risks = (former?.faults ?? []).map((fault) =>
    risk('unexamined', undefined, `${harm}.\n${describeCause(fault)}`, [fault.next, next].filter(Boolean).join('\n')),
  );
  return combine(...risks, {
    entries: releasesWithDeleteHooks.map((key) => receiptOf({ is: 'uninstall', key }, 'declared')),
  });
}
