// Each claim that a workload used is still that workload's, at the same place, or the plan says otherwise.
import { distinct } from '../../base/grouping.js';
import { listOf } from '../../base/wording.js';
import { type Claim, isKind, Kinds } from '../../kube/kinds.js';
import { Annotation, SNAPSHOT_FOLDERS } from '../../kube/marks.js';
import { describeRef, keyOf, refOf } from '../../kube/object.js';
import { claimIn, holdsData, nameOfUser, namesOfClaims, type Use, writes } from '../data/data-map.js';
import type { DataMaps } from '../data/data-maps.js';
import { describeMount, firstLostMount, foldersWrittenBy, leavesVolume } from '../data/mounts.js';
import { claimSetsOf } from '../data/operated-claims.js';
import { inConfigIfFromChart } from '../desired/annotate.js';
import { type Facts, subjectFor } from '../facts/facts.js';
import { combine, combineAll, fate, type Remarks, risk, unchecked } from '../procedure/object-plan.js';
import { type Alike, oncePer } from './once-per.js';

type UseOfData = Use & { claim: Claim };

const namesOf = (uses: Use[]): string => namesOfClaims(uses, 8);
const stay = (uses: Use[]): string => `${namesOf(uses)} ${uses.length === 1 ? 'stays' : 'stay'} behind`;

export function checkStrandedData(facts: Facts, maps: DataMaps): Remarks {
  const { before, after, gone, unreadClaims } = maps;
  if (before === after) return {};
  const kept = before.uses.filter(holdsData).filter((use) => writes(use) && !gone.has(use.claimKey));
  const check = (uses: Alike<UseOfData>): Remarks =>
    after.objects.has(uses[0].userKey) ? checkStayingUser(facts, maps, uses) : checkLeavingUser(facts, maps, uses);
  const changed = distinct(before.uses.filter(({ userKey }) => facts.changes.has(userKey)).map(({ user }) => user));
  const unread = changed.map((user) => {
    const found = unreadClaims.get(user.metadata.namespace);
    return found && unchecked(subjectFor(facts, user), 'that it leaves no data behind', found.reason);
  });
  return combineAll([oncePer(kept, ({ userKey }) => userKey, check), ...unread]);
}

function checkStayingUser(facts: Facts, { after }: DataMaps, uses: Alike<UseOfData>): Remarks {
  const [{ userKey }] = uses;
  const user = after.objects.get(userKey);
  // Where a profile cannot name the object's claims, the planning of growth has said so.
  if (!user || claimSetsOf(facts, user) === undefined) return {};
  const subject = subjectFor(facts, user);
  const now = new Map(after.usesBy(userKey).map((use) => [use.claimKey, use]));

  const dropped = uses.filter(({ claimKey }) => (now.get(claimKey)?.mounts?.length ?? Number(now.has(claimKey))) === 0);
  const others = [...now.values()].filter(
    ({ claimKey, isActive }) => isActive && !uses.some((use) => use.claimKey === claimKey),
  );
  const still = uses.filter((use) => !dropped.includes(use));
  const strand = (message: string, next: string): Remarks =>
    risk('stranded-data', subject, message, `To stay on its data, ${next}`);
  const instead = others.length > 0 ? `start on ${describeStorage(others)}` : 'go on without its data';
  const idle = still.filter(({ claimKey }) => !now.get(claimKey)?.isActive);
  return combine(
    dropped.length > 0 &&
      strand(
        `The workload would ${instead}, while ${stay(dropped)}.`,
        `keep it mounting ${namesOf(dropped)}.${howToMove(facts, dropped, others)}`,
      ),
    shiftsOrdinals(still, [...now.values()]) &&
      strand(
        `The workload's members get other ordinals. It would start on ${describeStorage(others)}, while ${stay(idle)}.`,
        'set spec.ordinals.start back.',
      ),
    checkPlaces(facts, still, (use) => now.get(use.claimKey)),
  );
}

/** Members go at one end while others come at the other. */
function shiftsOrdinals(before: Use[], after: Use[]): boolean {
  const ordinalsIn = (uses: Use[]): number[] => uses.flatMap(({ member }) => member?.ordinal ?? []);
  const active = (uses: Use[]): number[] => ordinalsIn(uses.filter(({ isActive }) => isActive));
  // At 0 replicas, only a set's claims show which members it had.
  const [had, has] = [active(before).length > 0 ? active(before) : ordinalsIn(before), active(after)];
  const startOf = ([use]: Use[]): number => use?.user.spec?.ordinals?.start ?? 0;
  const staying = had.filter((ordinal) => has.includes(ordinal));
  const swaps = staying.length < had.length && has.some((ordinal) => !had.includes(ordinal));
  return swaps && (startOf(before) !== startOf(after) || staying.length === 0);
}

function checkLeavingUser(facts: Facts, { before, after, gone }: DataMaps, uses: UseOfData[]): Remarks {
  const takerOf = ({ claimKey }: Use): Use | undefined => after.usesOf(claimKey).find(writes);
  const abandoned = uses.filter((use) => !takerOf(use));
  const newTakerOf = (use: Use): Use | undefined => {
    const taker = takerOf(use);
    return taker && before.usesLike(taker).length === 0 ? taker : undefined;
  };
  const handedOver = checkPlaces(facts, uses, newTakerOf);
  const [first] = abandoned;
  const cause = first && gone.get(first.userKey)?.cause;
  if (!first || !cause || facts.scope === 'removal') return handedOver;

  const newcomers = after.uses.filter(({ userKey, claim }) => !before.objects.has(userKey) && !claim?.metadata.uid);
  const successors = listOf(distinct(newcomers.map(nameOfUser)));
  const who =
    keyOf(cause.ref) === first.userKey ? 'The workload is' : `The change deletes ${nameOfUser(first)}, which is`;
  const message = `${who} the last user of ${namesOf(abandoned)}, whose data would stay behind unused.`;
  const instead = successors && ` ${successors} would start on new, empty storage.`;
  const next = successors
    ? `A workload finds its PVCs by their name and namespace.${howToMove(facts, abandoned, newcomers) || ' If this is a rename, undo it.'}`
    : 'If you meant to apply only some objects, keep all the sources, and name those objects with --only.';
  return combine(handedOver, risk('stranded-data', cause, message + instead, next));
}

/** A workload may keep its claim, and yet mount it at another path or look for its data in another folder. */
function checkPlaces(facts: Facts, uses: UseOfData[], successorOf: (use: Use) => Use | undefined): Remarks {
  const moved = uses.flatMap((use) => {
    const successor = successorOf(use);
    if (!use.mounts || !successor?.mounts) return [];
    const lost = firstLostMount(use.mounts, successor.mounts);
    if (!lost || formerFoldersOf(facts, use)) return [];
    // A Job that has the data to itself may well be there to move it, but cannot put it outside the volume.
    const isOutside = leavesVolume(lost, successor.mounts);
    if (!isOutside && facts.outcomes.get(successor.userKey)?.isWorkedOn) return [];
    const places = listOf(distinct(successor.mounts.map(describeMount)));
    return { use, successor, isOutside, change: facts.reader.redact(`from ${describeMount(lost)} to ${places}`) };
  });
  const report = (alike: Alike<(typeof moved)[number]>): Remarks => {
    const [{ successor, isOutside, change }] = alike;
    const message = `The workload's use of ${namesOf(alike.map(({ use }) => use))} changes ${change}. It would not find its data there, and may start empty.`;
    const next = isOutside
      ? 'Keep its data folder beneath the mount path.'
      : `Undo that change, or move the files with a ${Annotation.whileStopped} Job in the same commit.`;
    return risk('stranded-data', subjectFor(facts, successor.user), message, next);
  };
  const risks = oncePer(moved, ({ successor, change }) => `${successor.userKey} ${change}`, report);
  const rows = moved.map(({ use, successor }) =>
    fate('left-behind', use.claim, `stays mounted, but ${nameOfUser(successor)} looks for its data at another place`),
  );
  return combineAll([risks, ...rows, ...uses.map((use) => checkRestoredPlace(facts, use, successorOf(use)))]);
}

/** The data folders of the snapshot that a claim goes back to, if they differ from today's. */
function formerFoldersOf({ moves, reader }: Facts, { claimKey, mounts = [] }: Use): string[] | undefined {
  const recorded = moves.byDestination.get(claimKey)?.snapshot?.metadata.annotations?.[SNAPSHOT_FOLDERS];
  return recorded === foldersWrittenBy(mounts, reader.redact).join() ? undefined : recorded?.split(',');
}

function checkRestoredPlace(facts: Facts, use: Use, successor: Use | undefined): Remarks {
  const former = formerFoldersOf(facts, use);
  if (!former || !successor?.mounts) return {};
  const now = foldersWrittenBy(successor.mounts, facts.reader.redact);
  if (former.every((folder) => now.includes(folder))) return {};
  const message = `The snapshot of ${use.claimName} has its data in the volume's folder ${listOf(former)}, and the workload would look in ${listOf(now) || 'none of its folders'}. It may start empty.`;
  const next = 'Put the data folder or the subPath of that time back, in the same commit.';
  return risk('stranded-data', subjectFor(facts, successor.user), message, next);
}

/** The line that gives the volumes of the old claims to the new ones, where it is plain which is which. */
function howToMove({ desired }: Facts, old: Use[], fresh: Use[]): string {
  const [from] = old;
  const alike = fresh.filter(({ member }) => member?.template === from?.member?.template);
  const [to] = alike.length > 0 ? alike : fresh;
  const taker = to && (to.member ? desired.get(to.userKey) : desired.get(to.claimKey));
  if (!from?.claim || !isKind(from.claim, Kinds.Claim) || !to || !taker) return '';
  const owner = from.member ? refOf(from.user) : claimIn(from.user, from.claimName);
  const source = describeRef(owner.namespace === taker.ref.namespace ? { ...owner, namespace: undefined } : owner);
  const [was, is] = [from.member?.template, to.member?.template];
  const lines = [
    ...(keyOf(owner) === taker.key ? [] : [`${Annotation.movedFrom}: ${source}`]),
    ...(was && is && was !== is ? [`${Annotation.claimsFrom}: "${is}=${was}"`] : []),
  ];
  const heading = ` If this is a rename, annotate ${taker.ref.kind}/${taker.ref.name}, and it takes the data along:`;
  return lines.length > 0 ? [heading, ...lines].join('\n  ') + inConfigIfFromChart(taker, lines) : '';
}

function describeStorage(uses: Use[]): string {
  const existing = uses.filter(({ claim }) => claim?.metadata.uid);
  return existing.length > 0
    ? `the other or older data of ${namesOf(existing)}`
    : `new, empty storage (${namesOf(uses)})`;
}
