import { groupBy } from '../../base/grouping.js';
import { type Release, releaseKeyOf } from '../../base/manifest.js';
import { listOf } from '../../base/wording.js';
import { receiptOf } from '../../plan/receipts.js';
import type { Desired } from '../desired/desired.js';
import type { Facts } from '../facts/facts.js';
import { combine, combineAll, type ObjectPlan, type Remarks, risk, warn } from '../procedure/object-plan.js';
import { releasesOnOldData } from '../record/inherited-data.js';

/** Records the inputs of each chart that asks about its release, and asks about one that is not answered as Helm would. */
export async function checkReleases(facts: Facts): Promise<ObjectPlan> {
  const byRelease = groupBy(facts.desired.values(), ({ release }) => (release?.inputs ? release : []));
  const mistaken = await releasesOnOldData(facts);
  return combineAll(
    [...byRelease].map(([release, members]) => {
      const { inputs = '', revision } = release;
      const receipt = receiptOf({ is: 'release', key: releaseKeyOf(release), inputs, revision }, 'declared');
      const hook = mistaken.includes(release) && members.find(({ annotations }) => annotations.hook?.upgrade);
      const message = `The release ${release.name} starts on data, but its chart renders only as a first install. So this hook may treat the data as new.`;
      return combine(
        facts.scope === 'whole' && { entries: [receipt] },
        checkAnswers(facts, release, members),
        hook && risk('unexamined', hook, message, 'Read what the hook does for .Release.IsInstall.'),
      );
    }),
  );
}

/** A first install is rendered rightly, unless it looks something up. */
function checkAnswers({ changes, reader, former }: Facts, release: Release, members: Desired[]): Remarks {
  const { name, refused = [], unfound = [], inputs } = release;
  const isInstalled = members.some(({ ref, annotations }) => !annotations.hook && reader.live(ref));
  const unanswered = release.unanswered?.filter((question) => isInstalled || question === 'lookup') ?? [];
  const changed = members.find(({ key }) => changes.has(key));
  const isAsBefore =
    reader.isAssumed &&
    [...(former?.desired.values() ?? [])].some(
      (one) => one.release?.inputs === inputs && Boolean(one.release?.unanswered) === Boolean(release.unanswered),
    );
  if (refused.length > 0 && changed) {
    const message = `The chart of the release ${name} looks something up, and found nothing because of this: ${listOf(refused)}`;
    return risk('unexamined', changed, message, 'Grant the planner that permission.');
  }
  if (unfound.length > 0 && !isAsBefore) {
    const [asks, next] = [`looks up ${listOf(unfound)}, which git does not describe`, 'Plan against the cluster.'];
    const hidden = `The chart or the values of the release ${name} change. That shows in no object here, but the chart ${asks}.`;
    if (!changed) return risk('unexamined', members[0], hidden, next);
    const isNew = !members.some(({ ref }) => reader.live(ref));
    return isNew ? {} : warn('no-cluster', changed, `The chart of the release ${name} ${asks}.`, next);
  }
  if (unanswered.length === 0 || isAsBefore) return {};
  const message = `The chart of the release ${name} depends on ${listOf(unanswered)}. Under "lookup: false" it is rendered as a first install that finds nothing, so it may differ from what Helm would apply.`;
  return risk('unexamined', changed ?? members[0], message, 'To follow Helm, take "lookup: false" off its source.');
}
