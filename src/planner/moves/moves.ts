// Finds all that moves, before anything else is planned.

import { groupBy } from '../../base/grouping.js';
import { listOf } from '../../base/wording.js';
import { describeRef, keyOf, keyOfObject, type ObjectRef, refOf } from '../../kube/object.js';
import type { Desired } from '../desired/desired.js';
import { type Facts, restorePointOf, subjectFor } from '../facts/facts.js';
import { isRenamed, MOVES, type Move, type MoveSource, type Moves, type Transfer, type User } from '../facts/move.js';
import { block, combine, type ObjectPlan, operation, type Remarks } from '../procedure/object-plan.js';
import { type Holding, inOrder } from '../procedure/procedure.js';
import { carriedReceipts, readerAfter, stateAfter } from './after-moves.js';
import { asksForMove, declaredTransfers, type Found } from './declared.js';
import { clearLeftovers } from './leftovers.js';
import { sameClaim } from './new-claims.js';
import { aroundStop, planMove } from './plan-move.js';
import { checkAbandonedRestores, type Restore, readRestore } from './restore.js';
import { heldSources } from './sources.js';
import { undoMigrations } from './undone-jobs.js';
import { byUsers, possibleUsers, uses } from './users.js';

interface PlannedMoves extends Pick<Facts, 'moves' | 'reader' | 'state'> {
  /** By keys that no object has. */
  plans: Map<string, ObjectPlan>;
}

export async function planMoves(facts: Facts): Promise<PlannedMoves> {
  const { sources: held, ...ofHolds } = await heldSources(facts);
  const { transfers, users, restores, ...ofTransfers } = await findTransfers(facts, held);
  const leftovers = await clearLeftovers(facts, held);
  const { owed, ...ofMigrations } = undoMigrations(facts, restores);
  const planned = await Promise.all(
    byUsers(transfers, users).map((group) => {
      const own = restores.filter((restore) => restore.transfers.some((one) => group.transfers.includes(one)));
      return planMove(facts, {
        ...group,
        restores: own,
        owed: own.length > 0 ? owed : [],
        leftovers: leftovers.procedure,
      });
    }),
  );
  const undone = restores.flatMap((restore) => restore.undone);
  const moves = indexed(facts, planned, undone);
  const carried = carriedReceipts(facts.state, moves);
  const plans = planned.map(
    ({ move, ...remarks }) => [`move ${move.id}`, combine(remarks, refusePart(facts, move), byItself(move))] as const,
  );
  return {
    moves,
    reader: readerAfter(facts.reader, transfers),
    state: stateAfter(facts.state, [...carried, ...owed], undone),
    plans: new Map([[MOVES, combine(ofHolds, leftovers, { entries: carried }, ofTransfers, ofMigrations)], ...plans]),
  };
}

/** One transfer for each source that an annotation or a hold names, and every workload that could use one. */
async function findTransfers(
  facts: Facts,
  held: MoveSource[],
): Promise<Found & { users: User[]; restores: Restore[] }> {
  const inGit = [...facts.desired.values()];
  const [declared, restores] = await Promise.all([
    Promise.all(inGit.filter(asksForMove).map((one) => declaredTransfers(facts, one, held))),
    Promise.all(inGit.filter((one) => restorePointOf(facts, one)).map((one) => readRestore(facts, one, held))),
  ]);
  const bySource = groupBy(
    [...restores, ...declared].flatMap(({ transfers }) => transfers),
    ({ source }) => keyOf(source.ref),
  );
  const users = bySource.size + held.length > 0 ? await possibleUsers(facts) : [];
  const transfers = [
    ...[...bySource.values()].flatMap((own) => own.find(({ by }) => by !== 'none') ?? own.slice(0, 1)),
    ...held.filter(({ ref }) => !bySource.has(keyOf(ref))).map((source) => undeclaredTransfer(facts, source, users)),
  ].sort((left, right) => (keyOfObject(left.to) < keyOfObject(right.to) ? -1 : 1));
  const remarks = combine(
    ...[...declared, ...restores].map(({ findings, consequences }) => ({ findings, consequences })),
    ...[...bySource.values()].map(refuseTwoAtOnce),
    checkAbandonedRestores(facts, transfers),
  );
  return { ...remarks, transfers, users, restores };
}

/** No annotation asks for the move that holds the source, as after a revert. Its data goes to whichever of its two names git uses. */
function undeclaredTransfer(facts: Facts, source: MoveSource, users: User[]): Transfer {
  const { ref, movesTo = ref, claim, held } = source;
  const wantedBy = (name: ObjectRef): Desired | undefined =>
    facts.desired.get(keyOf(name)) ?? users.find(({ inGit }) => uses(inGit?.manifest, name))?.inGit;
  const name = [refOf(claim), ref, movesTo].find(wantedBy) ?? refOf(claim);
  const subject = wantedBy(name) ?? subjectFor(facts, claim);
  if (keyOf(name) === keyOfObject(claim)) return { subject, source, to: sameClaim(claim, name), by: 'none' };
  const relabelled = { ...claim, metadata: { ...claim.metadata, labels: held?.metadata.labels } };
  return { subject, source, to: sameClaim(relabelled, name), by: 'rebinding' };
}

function indexed({ state }: Facts, planned: { move: Move }[], undone: string[]): Moves {
  const moves = planned.map(({ move }) => move);
  const transfers = moves.flatMap((move) => move.transfers);
  const renames = transfers
    .filter(isRenamed)
    .flatMap(({ source, to }) =>
      [keyOf(source.ref), keyOfObject(source.claim)].map((key): [string, ObjectRef] => [key, refOf(to)]),
    );
  return {
    byUser: new Map(moves.flatMap((move) => move.users.map(({ key }) => [key, move]))),
    byDestination: new Map(transfers.map((transfer) => [keyOfObject(transfer.to), transfer])),
    renamed: new Map(renames.filter(([key, to]) => key !== keyOf(to))),
    held: new Set(state.holds.keys()),
    undone: new Set(undone),
  };
}

/** The move with no stop, since its claims may have no user. */
function byItself(move: Move): ObjectPlan {
  const paused = aroundStop(move, { do: 'while-paused', pause: [], body: [move.settle], resume: [] });
  const object = refOf((move.transfers[0] as Transfer).to);
  const procedure: Holding = { do: 'holding', object, isHeld: false, body: inOrder([move.recover, paused]) };
  return operation(move.title, 'gateplan-first', { procedure });
}

function refuseTwoAtOnce(transfers: Transfer[]): Remarks {
  const [first, second] = transfers.filter(({ by }) => by !== 'none');
  const isOneRestore = first?.snapshot && first.snapshot === second?.snapshot;
  if (!first || !second || isOneRestore) return {};
  const other = first.point ? `the restore of ${first.point}` : describeRef(first.subject.ref);
  const message = `The object is to move ${first.source.ref.name}, which ${other} asks for too.`;
  return block('cannot-move', second.subject, message, 'Do one in this commit, and the other in the next.');
}

function refusePart({ scope, desired, command }: Facts, { users, transfers }: Move): Remarks {
  const left = scope === 'part' && !command ? users.filter(({ key }) => !desired.has(key)) : [];
  if (left.length === 0) return {};
  const message = `A move of its PVCs also needs ${listOf(left.map(({ ref }) => describeRef(ref)))}, which --only leaves out.`;
  return block('cannot-move', transfers[0]?.subject, message, 'Plan without --only.');
}
