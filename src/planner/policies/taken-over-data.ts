// A database that takes over a claim, or comes back to one, meets data that it may not have written.

import type { Claim } from '../../kube/kinds.js';
import { Annotation } from '../../kube/marks.js';
import { isRolledOut } from '../../kube/pods.js';
import { type DataMap, holdsData, namesOfClaims, type Use } from '../data/data-map.js';
import type { DataMaps } from '../data/data-maps.js';
import { type Facts, subjectFor } from '../facts/facts.js';
import { skippedUpgradesOf } from '../facts/jobs.js';
import { type Remarks, risk } from '../procedure/object-plan.js';
import { recordOf } from '../record/snapshots.js';
import { everyVersionOf, recordedVersionsOn, versionsOn } from '../record/versions.js';
import { isSameSeries, refusalOf } from '../versions/hops.js';
import { engineOf, seriesOf, type Version, versionOf } from '../versions/image-rules.js';
import { type Alike, oncePer } from './once-per.js';

export function checkTakenOverData(facts: Facts, { before, after, gone }: DataMaps): Remarks {
  if (before === after) return {};
  const arriving = after.uses.filter((use) => !gone.has(use.claimKey) && meetsUnknownData(facts, before, use));
  return oncePer(
    arriving,
    ({ userKey }) => userKey,
    (uses) => judgeArrival(facts, before, uses),
  );
}

function versionIn({ imageRules }: Facts, { mounts = [] }: Use): Version | undefined {
  return mounts
    .map(({ container, readOnly }) => (readOnly ? undefined : versionOf(container, imageRules)))
    .find(Boolean);
}

function meetsUnknownData(facts: Facts, before: DataMap, use: Use): boolean {
  const { outcomes, moves, state } = facts;
  const { userKey, claim, isActive } = use;
  if (!holdsData(use) || claim?.metadata.uid === undefined || !versionIn(facts, use)) return false;
  if (outcomes.get(userKey)?.isWorkedOn || moves.byUser.get(userKey)?.restoredImages.has(userKey)) return false;
  // A claim that stays at rest is judged when a member comes back to it.
  if (!isActive && recordedVersionsOn(claim).ready) return false;
  // What a workload's own template says is judged with that workload. For a claim at rest, the record knows better.
  return !before.usesLike(use).some((was) => {
    const [version, wakes] = [versionIn(facts, was), isActive && !was.isActive && !state.holds.has(userKey)];
    if (!version)
      return was.mounts?.some(({ container }) => engineOf(container, facts.imageRules) === versionIn(facts, use)?.name);
    return !(wakes && isOlder(claim, version));
  });
}

/** The versions that run on a claim now, or else the recorded ones, or else those of its idle users. */
function earlierVersionsOn(facts: Facts, before: DataMap, { claimKey, claim }: Use): Version[] {
  const running = before.usesOf(claimKey).flatMap((use) => {
    const template = use.isActive && versionIn(facts, use);
    if (!template || !claim || isRolledOut(use.user)) return template || [];
    return everyVersionOf(versionsOn(claim, { template, pods: [], rules: facts.imageRules }));
  });
  const idle = before.usesOf(claimKey).flatMap((use) => versionIn(facts, use) ?? []);
  return [running, everyVersionOf(recordedVersionsOn(claim))].find(({ length }) => length > 0) ?? idle;
}

/** Whether a claim rested while its workload went on to another version. A skipped upgrade has a finding of its own. */
function isOlder(claim: Claim, template: Version): boolean {
  const recorded = everyVersionOf(recordedVersionsOn(claim));
  return recorded.some((one) => !isSameSeries(one, template)) && skippedUpgradesOf(claim).length === 0;
}

function judgeArrival(facts: Facts, before: DataMap, uses: Alike<Use>): Remarks {
  const [subject, to] = [subjectFor(facts, uses[0].user), versionIn(facts, uses[0]) as Version];
  const earlierOn = (use: Use): Version[] => earlierVersionsOn(facts, before, use);
  const refusedOn = (use: Use): Version | undefined => earlierOn(use).find((one) => refusalOf(one, to));
  const refused = uses.filter(refusedOn);
  const from = refused[0] && refusedOn(refused[0]);
  const refusal = from && refusalOf(from, to);
  if (from && refusal) {
    const writer = from.name === to.name ? 'version' : from.name;
    const arrival = `${to.name} ${to.number} takes over ${namesOfClaims(refused)} from ${writer} ${from.number}`;
    if (refusal.why !== 'needs-job')
      return risk('major-upgrade', subject, `${arrival}. ${refusal.cause}`, refusal.next);
    const next = `Take the PVC over at version ${from.number}, and upgrade in a later commit, with a ${Annotation.whileStopped} Job.`;
    return risk('major-upgrade', subject, `${arrival}, with no upgrade step. It will not start on that data.`, next);
  }
  if (uses.some((use) => earlierOn(use).length > 0)) return {};
  const doubtful = uses.filter((use) => !isKnownToBeNew(facts, before, use));
  if (doubtful.length === 0) return {};
  const message = `The workload starts on ${namesOfClaims(doubtful)}, which may hold data. Nothing shows that ${to.name} ${seriesOf(to)} wrote that data.`;
  return risk('unexamined', subject, message, 'If another major version last ran there, use that one.');
}

/** An apply of this target has made the claim, from nothing, and no database has left its record on it. */
function isKnownToBeNew({ state }: Facts, before: DataMap, { claim, claimKey }: Use): boolean {
  const { metadata, spec } = claim as Claim;
  const since = state.history.at(-1)?.startedAt.replace(/\.\d+/, '');
  const isOurs = state.inventory.has(claimKey) && (!since || String(metadata.creationTimestamp) >= since);
  const isProvisioned = !spec?.dataSource && !spec?.dataSourceRef && (spec?.volumeName ?? 'pvc-').startsWith('pvc-');
  return (
    isOurs &&
    isProvisioned &&
    before.usesOf(claimKey).length === 0 &&
    Object.keys(recordOf(claim as Claim)).length === 0
  );
}
