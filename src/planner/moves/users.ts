// Who is stopped for a move, and who else must let go of its claims.

import { distinct } from '../../base/grouping.js';
import { hasStorage, usesClaim } from '../../kube/claims.js';
import { isKind, Kinds, type Pod, type Workload } from '../../kube/kinds.js';
import { describeRef, keyOf, type ObjectRef, refOf } from '../../kube/object.js';
import { mayBeRunning, mountedClaims } from '../../kube/pods.js';
import { templateClaimsAmong, templateNamesOf } from '../../kube/statefulsets.js';
import type { Gate } from '../../plan/model.js';
import { type Facts, managedRefsOf } from '../facts/facts.js';
import type { Move, Transfer, User } from '../facts/move.js';
import { orAbsent, orNone } from '../facts/or-none.js';
import { deleteOf, goneGate } from '../procedure/deletion.js';
import { membersGate } from '../procedure/gate-parts.js';
import { type Procedure, sideBySide, step } from '../procedure/procedure.js';
import { formerRefOf } from './declared.js';

const isStoppable = (ref: ObjectRef): boolean => isKind(ref, Kinds.StatefulSet, Kinds.Deployment);

/** The target's own workloads that have storage, and those that `moved-from` takes over. */
export async function possibleUsers(facts: Facts): Promise<User[]> {
  const { desired, unselected, state, reader } = facts;
  const held = [...state.holds.values()].map(({ object }) => refOf(object));
  const refs = [...managedRefsOf(facts), ...held, ...[...desired.values()].map(formerRefOf)].filter(isStoppable);
  const users = [...new Map(refs.map((ref) => [keyOf(ref), ref]))].map(async ([key, ref]): Promise<User> => {
    const current = orAbsent(await reader.get(ref)) ?? state.holds.get(key)?.object;
    return { key, ref, current, inGit: desired.get(key) ?? unselected.get(key) };
  });
  return (await Promise.all(users)).filter((user) => versionsOf(user).some(hasStorage));
}

function versionsOf({ current, inGit }: User): Workload[] {
  return [current, inGit?.manifest].filter((workload) => workload !== undefined);
}

export function uses(workload: Workload | undefined, { namespace, name }: ObjectRef): boolean {
  return workload !== undefined && workload.metadata.namespace === namespace && usesClaim(workload, name);
}

function usersOf({ source, to }: Transfer, among: User[]): User[] {
  const claims = [source.ref, refOf(source.claim), refOf(to)];
  return among.filter((user) => versionsOf(user).some((workload) => claims.some((claim) => uses(workload, claim))));
}

/** Transfers that share a user go together, since it stops once. */
export function byUsers(transfers: Transfer[], among: User[]): { transfers: Transfer[]; users: User[] }[] {
  return transfers.reduce<{ transfers: Transfer[]; users: User[] }[]>((groups, transfer) => {
    const users = usersOf(transfer, among);
    const joined = groups.filter((group) => group.users.some((user) => users.includes(user)));
    const merged = {
      transfers: [...joined.flatMap((group) => group.transfers), transfer],
      users: distinct([...joined.flatMap((group) => group.users), ...users]),
    };
    return [...groups.filter((group) => !joined.includes(group)), merged];
  }, []);
}

/** Kubernetes keeps a deleted claim for as long as any pod names it, even that of a Job which ended long ago. */
export async function deleteEndedPods({ reader }: Facts, claims: ObjectRef[]): Promise<Procedure | undefined> {
  const namespaces = distinct(claims.map(({ namespace }) => namespace));
  const lists = await Promise.all(namespaces.map((namespace) => reader.list(Kinds.Pod, namespace)));
  const pods: Pod[] = lists.flatMap(orNone);
  const isOnClaim = (pod: Pod): boolean =>
    claims.some(({ namespace, name }) => pod.metadata.namespace === namespace && mountedClaims(pod).includes(name));
  const steps = pods
    .filter((pod) => !mayBeRunning(pod) && isOnClaim(pod))
    .map((pod) => {
      const title = `Delete ${describeRef(refOf(pod))}, which has ended and would keep its PVCs`;
      return step('clear', refOf(pod), { title, action: deleteOf(pod), gate: goneGate(refOf(pod), pod) });
    });
  return sideBySide(steps);
}

export async function membersGates({ reader }: Facts, users: User[], transfers: Transfer[]): Promise<Move['members']> {
  const moving = transfers.map(({ source }) => source.claim);
  const gates = users.map(async ({ key, ref, current }): Promise<[string, Gate][]> => {
    if (!current || templateNamesOf(current).length === 0) return [];
    const claims = [...orNone(await reader.list(Kinds.Claim, ref.namespace)), ...moving];
    const known = distinct(templateClaimsAmong(claims, current).map(({ claim }) => claim.metadata.name));
    return [[key, membersGate(ref, { known, unused: [] }, 'no member that the move would miss')]];
  });
  return new Map((await Promise.all(gates)).flat());
}
