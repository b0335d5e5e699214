import { distinct } from '../../base/grouping.js';
import { releaseKeyOf } from '../../base/manifest.js';
import { listOf } from '../../base/wording.js';
import { receiptOf } from '../../plan/receipts.js';
import type { Facts } from '../facts/facts.js';
import { combine, combineAll, type ObjectPlan, warn } from '../procedure/object-plan.js';

/** Records the inputs of each chart that asks about its release, and warns of one that is not answered as Helm would. */
export function checkReleases({ desired, scope }: Facts): ObjectPlan {
  const releases = distinct([...desired.values()].flatMap(({ release }) => (release?.inputs ? release : [])));
  return combineAll(
    releases.map((release) => {
      const { name, inputs = '', revision, unanswered = [] } = release;
      const message = `The chart of the release ${name} depends on ${listOf(unanswered)}. It is rendered as a first install, in which lookup finds nothing, so it may differ from what Helm would apply.`;
      return combine(
        scope === 'whole' && {
          entries: [receiptOf({ is: 'release', key: releaseKeyOf(release), inputs, revision }, 'declared')],
        },
        unanswered.length > 0 &&
          warn('release-state', undefined, message, 'To follow Helm, give its source "lookup: true" in gateplan.yaml.'),
      );
    }),
  );
}
