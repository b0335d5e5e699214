// A roll is the same steps for each member. Each has a turn: a gate that chooses the member when the step is due.

import { describeRef, keyOf } from '../../kube/object.js';
import { CHOSEN, type TurnCheck } from '../../plan/model.js';
import type { Task } from '../../plan/receipts.js';
import { type EachMember, inOrder, type Procedure, type SingleStep, step } from '../procedure/procedure.js';
import { type Draft, draft } from './draft.js';

const WHO = {
  stays: 'an old replica',
  'steps-down': 'an old member that is no longer the primary',
  goes: 'an old member',
};

export function stepsForEachMember(members: EachMember): Procedure | undefined {
  const { set, roll, watch } = members;
  const total = roll.replicas - (roll.partition ?? 0);
  const count = step('rolled', set, {
    bookkeeping: true,
    title: `Count the members of ${describeRef(set)}`,
    why: 'each has had its turn',
    wayOut: 'Something else has changed the StatefulSet meanwhile. Plan and apply again.',
  });
  const check: TurnCheck = { type: 'turn', roll, for: 'over', primary: 'goes' };
  return inOrder([
    ...Array.from({ length: total }, (_, index) => turnOf(members, index + 1, total)),
    draft(count, { turn: { ...watch, check, wants: 'none that is old, or unchecked' } }),
  ]);
}

function turnOf(members: EachMember, number: number, total: number): Procedure | undefined {
  const { set, roll, watch, switchovers, unclaims, eviction, checks } = members;
  const primary = primaryIn(members, number, total);
  const last = checks.at(-1) ?? eviction;
  const inTurn = (one: SingleStep, purpose: TurnCheck['for'], wants: string): Draft => {
    const title = purpose === 'switchover' ? one.title : `${one.title} (${number} of ${total})`;
    const completes: Task[] = one === last ? [{ is: 'turn', key: keyOf(set), ordinal: CHOSEN.ordinal }] : [];
    const check: TurnCheck = { type: 'turn', roll, for: purpose, primary };
    const numbered = { why: 'one member at a time', ...one, number, title, completes };
    return draft(numbered, { turn: { ...watch, check, wants } });
  };
  const spared = `${WHO[primary]}, while all the others are ready${roll.primary ? ' and there is one primary' : ''}`;
  return inOrder([
    ...(primary === 'steps-down' ? switchovers : []).map((one) =>
      inTurn(one, 'switchover', 'the primary, if it is to go next, while all the others are ready'),
    ),
    ...unclaims.map((one) => inTurn(one, 'claims', spared)),
    inTurn(eviction, 'eviction', spared),
    ...checks.map((one) => inTurn(one, 'check', 'the one that has been replaced')),
  ]);
}

/** The primary has the last turn, unless the order is by ordinal. */
function primaryIn(members: EachMember, number: number, total: number): TurnCheck['primary'] {
  const { roll, mayResume, switchovers, checks } = members;
  // A member whose turn an earlier apply began goes first, whatever it has become since.
  const mayLead = number === 1 && mayResume && (roll.oldClaims || (checks.length > 0 && switchovers.length > 0));
  if (roll.primary && !roll.lowestFirst && number < total && !mayLead) return 'stays';
  return switchovers.length > 0 ? 'steps-down' : 'goes';
}
