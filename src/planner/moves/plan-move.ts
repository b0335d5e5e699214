// One move, in the parts that its users put around their stop:
//
//   recover -> prepare [retain, new volumes, first copy] -> stop -> trial [copy] -> swap -> settle

import { distinct, groupBy } from '../../base/grouping.js';
import { listOf } from '../../base/wording.js';
import { type Claim, Kinds, type Workload } from '../../kube/kinds.js';
import { describeRef, keyOf, keyOfObject, type ObjectRef, refOf } from '../../kube/object.js';
import type { ReceiptEntry } from '../../plan/model.js';
import { checkOtherClaimUsers } from '../checks/claim-users.js';
import type { Facts } from '../facts/facts.js';
import { isRefilled, isRenamed, type Move, type Transfer, type User } from '../facts/move.js';
import { enablersOf } from '../objects/growth.js';
import { allOf } from '../procedure/gate-parts.js';
import { combine, combineAll, fate, type Remarks } from '../procedure/object-plan.js';
import type { Prerequisite } from '../procedure/placement.js';
import { unusedGate } from '../procedure/pods-gone.js';
import { inOrder, type Procedure, sideBySide, step, type WhilePaused } from '../procedure/procedure.js';
import { volumeBoundTo } from '../procedure/volumes.js';
import { recordOf } from '../record/snapshots.js';
import { bindStep, byMember, type MemberTransfers } from './binding.js';
import { checkTransfers } from './checks.js';
import { arrivalOf } from './departures.js';
import { applyMovedClaim } from './git-claims.js';
import { putBack } from './leftovers.js';
import { type NewVolume, planNewVolume } from './new-volume.js';
import type { Restore } from './restore.js';
import { restoreSecrets } from './restored-secrets.js';
import { intactSources } from './sources.js';
import { jobRefOf, stagedClaims } from './staged.js';
import { deleteEndedPods, membersGates, uses } from './users.js';

interface TransferGroup {
  transfers: Transfer[];
  users: User[];
  restores: Restore[];
  /** The receipts of the Jobs that are due again after those restores. */
  owed: ReceiptEntry[];
  /** Clears what an earlier apply left, which may have the names that this move needs. */
  leftovers: Procedure | undefined;
}

export async function planMove(facts: Facts, group: TransferGroup): Promise<Remarks & { move: Move }> {
  const { transfers, users, restores, leftovers } = group;
  const active = transfers.filter(({ by }) => by !== 'none');
  const claims = active.map(({ source }) => source.claim);
  const running = users.flatMap(({ current }) => current ?? []);
  const fresh = await planNewVolumes(facts, active, users);
  const { after, ...others } = await checkOthers(facts, active, users);
  const [{ to: first }] = transfers as [Transfer];
  const move: Move = {
    id: keyOfObject(first),
    title: titleOf(transfers),
    transfers,
    users,
    stops: active.length > 0,
    after,
    members: await membersGates(facts, users, transfers),
    intact: intactSources(active),
    recover: inOrder([leftovers, sideBySide(transfers.map((one) => recover(facts, one)))]),
    prepare: inOrder([
      sideBySide([
        ...active.filter((one) => !fresh.has(one)).map(retain),
        ...(await Promise.all(byMember([...fresh.keys()], users).map((member) => prepare(facts, member, fresh)))),
      ]),
      await deleteEndedPods(facts, claims.map(refOf)),
    ]),
    trial: inOrder([
      active.length > 0 && copyWhileStopped(refOf(first), claims, running, fresh),
      sideBySide(
        active.map((one) => ({ do: 'present', volume: fresh.get(one)?.volume ?? volumeBoundTo(one.source.claim) })),
      ),
    ]),
    undo: sideBySide(active.flatMap((one) => [undoRetain(one), fresh.get(one)?.undo])),
    mayResume: transfers.every(isWhereItWas),
    swap: inOrder([
      sideBySide(await Promise.all(active.map((one) => swap(facts, one, fresh.get(one), running)))),
      restores.length > 0 && (await restoreSecrets(facts)),
    ]),
    settle: settle(facts, group, fresh),
    settlesLast: transfers.some(isRenamed),
    restoredImages: new Map(restores.map(({ workload, images }) => [workload.key, images])),
  };
  const staged = [...fresh.values()].map((one) => one.staged);
  const checks = active.length > 0 && (await checkTransfers(facts, active, staged));
  const remarks = [...[...fresh.values()].map(({ findings }) => ({ findings })), ...active.map(rowOf)];
  return { ...combine(others, checks, ...remarks), move };
}

async function planNewVolumes(facts: Facts, active: Transfer[], users: User[]): Promise<Map<Transfer, NewVolume>> {
  const fresh = new Map<Transfer, NewVolume>();
  for (const transfer of active.filter(isRefilled)) {
    const user = users.find(({ current }) => uses(current, refOf(transfer.source.claim)));
    fresh.set(transfer, await planNewVolume(facts, transfer, user?.current ?? users[0]?.inGit?.manifest));
  }
  return fresh;
}

function recover(facts: Facts, transfer: Transfer): Procedure | undefined {
  return inOrder([putBack(transfer.source), transfer.by === 'none' && applyMovedClaim(facts, transfer)]);
}

const retain = ({ source }: Transfer): Procedure => ({ do: 'retain', volume: volumeBoundTo(source.claim) });

async function prepare(
  facts: Facts,
  member: MemberTransfers,
  all: Map<Transfer, NewVolume>,
): Promise<Procedure | undefined> {
  const fresh = member.transfers.map((transfer) => all.get(transfer) as NewVolume);
  return inOrder([
    sideBySide(member.transfers.map((transfer, at) => inOrder([retain(transfer), fresh[at]?.stage]))),
    await bindStep(facts, member, fresh),
    sideBySide(fresh.map((one) => one.prepare)),
  ]);
}

/** No unfinished move has renamed the data, or put it back to a snapshot. */
function isWhereItWas({ source, snapshot, by }: Transfer): boolean {
  return keyOf(source.ref) === keyOfObject(source.claim) && !(snapshot && by === 'none');
}

function copyWhileStopped(
  move: ObjectRef,
  claims: Claim[],
  users: Workload[],
  fresh: Map<Transfer, NewVolume>,
): Procedure | undefined {
  const quiet = step('unmounted', move, {
    title: `Wait until no pod mounts ${listOf(claims.map(({ metadata }) => metadata.name))}`,
    why: 'its users must be stopped',
    gate: unusedGate(users, claims, { ended: true }),
  });
  const copies = [...fresh].map(([{ source }, { fill }]) => {
    if (!fill) return undefined;
    const unused = unusedGate(users, [source.claim], { exceptJobs: [fill.object.name] });
    return { ...fill, guard: allOf([unused, fill.guard]) };
  });
  return inOrder([quiet, sideBySide(copies)]);
}

async function checkOthers(facts: Facts, active: Transfer[], users: User[]): ReturnType<typeof checkOtherClaimUsers> {
  const leftJobs = (await stagedClaims(facts)).map((claim) => jobRefOf(refOf(claim)));
  const checks = await Promise.all(
    [...groupBy(active, ({ source }) => source.claim.metadata.namespace)].map(([namespace, own]) =>
      checkOtherClaimUsers(facts, {
        subject: (own[0] as Transfer).subject,
        namespace,
        isWanted: (name) => own.some(({ source }) => source.claim.metadata.name === name),
        stopped: users.flatMap(({ current, inGit }) => current ?? inGit?.manifest ?? []),
        jobs: leftJobs,
        purpose: 'move',
      }),
    ),
  );
  return { ...combineAll(checks), after: checks.flatMap(({ after }) => after) };
}

/** While an earlier move holds the claim, only the hold on the volume shows that the claim is ours. */
function undoRetain(transfer: Transfer): Procedure | undefined {
  const { held, claim } = transfer.source;
  // If someone has deleted the claim, Retain is all that keeps its data.
  const when = { ifHeld: true, postponedUnless: intactSources([transfer]) };
  return held ? undefined : { do: 'unretain', verb: 'undo-retain', volume: volumeBoundTo(claim), ...when };
}

async function swap(
  facts: Facts,
  transfer: Transfer,
  fresh: NewVolume | undefined,
  users: Workload[],
): Promise<Procedure | undefined> {
  const { claim, isClaimed, ref: heldAs } = transfer.source;
  const [to, guard] = [await arrivalOf(facts, transfer, users), unusedGate(users, [claim])];
  const uid = isClaimed ? claim.metadata.uid : undefined;
  const from = { claim: refOf(claim), uid, volume: volumeBoundTo(claim), heldAs, guard };
  const namespace = keyOf({ ...Kinds.Namespace, name: to.metadata.namespace ?? '' });
  const enablers: Prerequisite[] = [
    { key: namespace, until: 'written', reason: 'its namespace' },
    ...enablersOf(facts, to, 'it must allow the PVC'),
  ];
  return inOrder([
    { do: 'rebind', from, volume: fresh?.volume ?? from.volume, to, enablers },
    applyMovedClaim(facts, transfer),
  ]);
}

/** The claims' holds end first: a claim counts as the move's own only while its volume is held. */
function settle(
  { target }: Facts,
  { transfers, restores, owed }: TransferGroup,
  fresh: Map<Transfer, NewVolume>,
): Procedure | undefined {
  const arrivals = transfers.map(({ to }) => to) as [Claim];
  const claims = distinct(transfers.flatMap(({ source }) => [keyOf(source.ref), keyOfObject(source.claim)]));
  const volumes = transfers.flatMap((transfer): Procedure[] => {
    const [old, replacement] = [volumeBoundTo(transfer.source.claim), fresh.get(transfer)?.volume];
    const inUse: Procedure = { do: 'unretain', verb: 'unretain', volume: replacement ?? old };
    const kept = { volume: old, owner: target.owner, record: recordOf(transfer.source.claim) };
    return replacement ? [{ do: 'dispose', verb: 'keep', ...kept }, inUse] : [inUse];
  });
  const undone = restores.flatMap((restore) => restore.undone);
  return inOrder([{ do: 'settle', arrivals, claims, undone, owed }, sideBySide(volumes)]);
}

function titleOf(transfers: Transfer[]): string {
  const name = describeRef((transfers[0] as Transfer).subject.ref);
  if (transfers.some(({ by }) => by === 'copy')) return `Copy the data of ${name} to new volumes`;
  return transfers.some(({ by }) => by === 'snapshot')
    ? `Restore the data of ${name} from ${transfers.find(({ point }) => point)?.point}`
    : `Move the volumes of ${name}`;
}

function rowOf({ source: { claim }, to, by, snapshot, differences = [] }: Transfer): Remarks {
  const { name: volume } = volumeBoundTo(claim);
  const place = keyOfObject(claim) === keyOfObject(to) ? '' : `to ${describeRef(refOf(to))}, `;
  if (snapshot) {
    const message = `what it has now stays on ${volume}, and the PVC goes back to ${snapshot.metadata.name}`;
    return fate('left-behind', claim, message);
  }
  if (by === 'rebinding') return fate('moves', claim, `${place}with ${volume}; nothing is copied`);
  return fate('moves', claim, `${place}by a copy, to get ${listOf(differences)}; ${volume} is kept`);
}

/** Puts the move's parts around one stop. The compiler makes each part once, however many workloads stop for it. */
export function aroundStop(move: Move | undefined, stop: WhilePaused): WhilePaused {
  if (!move) return stop;
  return {
    ...stop,
    move: move.id,
    prepare: move.prepare,
    trial: inOrder([stop.trial, move.trial]),
    onFailure: sideBySide([stop.onFailure, move.undo]),
    body: [move.swap, ...stop.body],
  };
}
