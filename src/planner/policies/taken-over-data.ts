// A database that takes over a claim, or comes back to one, meets data that it may not have written.

import { distinct, groupBy } from '../../base/grouping.js';
import { listOf } from '../../base/wording.js';
import type { Claim } from '../../kube/kinds.js';
import { Annotation } from '../../kube/marks.js';
import { holdsData, type Use } from '../data/data-map.js';
import type { DataMaps } from '../data/data-maps.js';
import { type Facts, subjectFor } from '../facts/facts.js';
import { skippedUpgradesOf } from '../facts/jobs.js';
import { combineAll, type Remarks, risk, type Subject, warn } from '../procedure/object-plan.js';
import { isSameSeries, refusalOf } from '../versions/hops.js';
import { seriesOf, type Version, versionOf } from '../versions/image-rules.js';
import { lastRanOn } from '../versions/last-ran.js';

export function checkTakenOverData(facts: Facts, { before, after, gone }: DataMaps): Remarks {
  if (before === after) return {};
  const versionIn = ({ mounts = [] }: Use): Version | undefined =>
    mounts
      .map(({ container, readOnly }) => (readOnly ? undefined : versionOf(container, facts.imageRules)))
      .find(Boolean);
  // What a workload's own template says is judged with that workload. For a claim at rest, the record knows better.
  const isKnownToUser = (use: Use): boolean =>
    before.usesOf(use.claimKey).some((one) => one.userKey === use.userKey && versionIn(one) && !wakes(use, one));
  const wakes = (use: Use, was: Use): boolean =>
    use.isActive && !was.isActive && !facts.state.holds.has(use.userKey) && isOlder(use.claim, versionIn(was));
  const arriving = after.uses.filter(
    (use) =>
      holdsData(use) &&
      use.claim.metadata.uid !== undefined &&
      !gone.has(use.claimKey) &&
      !facts.outcomes.get(use.userKey)?.isWorkedOn &&
      !facts.moves.byUser.get(use.userKey)?.restoredImages.has(use.userKey) &&
      versionIn(use) &&
      !isKnownToUser(use) &&
      // One that stays at rest is judged when a member comes back to it.
      (use.isActive || !lastRanOn(use.claim)),
  );
  const earlierOn = ({ claimKey, claim }: Use): Version[] => {
    const users = before.usesOf(claimKey);
    const running = users.flatMap((one) => (one.isActive && versionIn(one)) || []);
    const recorded = lastRanOn(claim);
    return running.length > 0 ? running : recorded ? [recorded] : users.flatMap((one) => versionIn(one) ?? []);
  };
  const remarks = [...groupBy(arriving, ({ userKey }) => userKey).values()].map((uses) =>
    judgeArrival(subjectFor(facts, (uses[0] as Use).user), uses, versionIn(uses[0] as Use) as Version, earlierOn),
  );
  return combineAll(remarks);
}

/** It rested while its workload went on to another version. One that an upgrade Job passed by has a finding of its own. */
function isOlder(claim: Claim | undefined, template: Version | undefined): boolean {
  const recorded = lastRanOn(claim);
  return Boolean(
    claim && recorded && template && !isSameSeries(recorded, template) && skippedUpgradesOf(claim).length === 0,
  );
}

function judgeArrival(subject: Subject, uses: Use[], to: Version, earlierOn: (use: Use) => Version[]): Remarks {
  const namesOf = (some: Use[]): string => listOf(distinct(some.map(({ claimName }) => claimName)));
  const refusedOn = (use: Use): Version | undefined => earlierOn(use).find((one) => refusalOf(one, to));
  const refused = uses.filter(refusedOn);
  const from = refused[0] && refusedOn(refused[0]);
  const refusal = from && refusalOf(from, to);
  if (from && refusal) {
    const writer = from.name === to.name ? 'version' : from.name;
    const arrival = `${to.name} ${to.number} takes over ${namesOf(refused)} from ${writer} ${from.number}`;
    return refusal.why === 'needs-job'
      ? risk(
          'major-upgrade',
          subject,
          `${arrival}, with no upgrade step. It will not start on that data.`,
          `Take the PVC over at version ${from.number}, and upgrade in a later commit, with a ${Annotation.whileStopped} Job.`,
        )
      : risk('major-upgrade', subject, `${arrival}. ${refusal.cause}`, refusal.next);
  }
  if (uses.some((use) => earlierOn(use).length > 0)) return {};
  const message = `The workload starts on ${namesOf(uses)}, which may hold data. Nothing shows that ${to.name} ${seriesOf(to)} wrote that data.`;
  return warn('unknown-data', subject, message, 'If another major version last ran there, use that one.');
}
