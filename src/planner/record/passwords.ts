// Each claim carries the password that opens it, since its database may go, and come back when the Secret has another.

import { distinct, groupBy } from '../../base/grouping.js';
import { PASSWORD_PREFIX } from '../../kube/marks.js';
import { describeRef, keyOf, refOf } from '../../kube/object.js';
import type { Setting } from '../../kube/variables.js';
import { fitOfPassword } from '../../plan/password-marks.js';
import { claimIn, holdsData, type Use } from '../data/data-map.js';
import type { DataMaps } from '../data/data-maps.js';
import { firstStartPasswordsOf } from '../data/databases.js';
import type { Facts } from '../facts/facts.js';
import { type ObjectPlan, operation, type Plans, withPlacement } from '../procedure/object-plan.js';
import { type SingleStep, sideBySide, step } from '../procedure/procedure.js';

type Password = Setting & { container: string };

/** What the databases on these claims read at their first start, by the name of each variable. */
export function passwordsOf(uses: Use[]): Map<string, Password> {
  const databases = uses.flatMap(({ mounts = [] }) => mounts).filter(({ isDatabase }) => isDatabase);
  return new Map(
    databases.flatMap(({ settings, container }) =>
      [...firstStartPasswordsOf(settings)].map(([name, one]) => [name, { ...one, container: container.name }] as const),
    ),
  );
}

/** By keys that no object has. */
export async function recordPasswords(facts: Facts, maps: DataMaps): Promise<Plans> {
  const [leaving, arriving] = await Promise.all([unrecorded(leavers(maps)), unrecorded(arrivals(facts, maps))]);
  const byUser = (uses: Use[]): [string, Use[]][] => [...groupBy(uses, ({ userKey }) => userKey)];
  return new Map([
    ...byUser(leaving).map(([key, uses]) => [`record before ${key}`, recordBefore(uses)] as const),
    ...byUser(arriving).map(([key, uses]) => [`record after ${key}`, recordAfter(uses)] as const),
  ]);
}

/** The uses whose claims no database has afterwards. The mark of a claim that was at rest knows better than its template. */
function leavers({ before, after, gone }: DataMaps): Use[] {
  const isLeft = ({ claimKey }: Use): boolean => !gone.has(claimKey) && passwordsOf(after.usesOf(claimKey)).size === 0;
  return before === after ? [] : before.uses.filter((use) => holdsData(use) && isLeft(use) && !restsMarked(use));
}

function restsMarked({ isActive, claim }: Use): boolean {
  return !isActive && Object.keys(claim?.metadata.annotations ?? {}).some((name) => name.startsWith(PASSWORD_PREFIX));
}

/** The uses that start, or get another password. An unfinished apply may have done either, and recorded nothing. */
function arrivals({ state, desired }: Facts, { before, after }: DataMaps): Use[] {
  const isUnfinished = state.history.length > 0 && state.history[0]?.outcome !== 'succeeded';
  const isNews = (use: Use): boolean => {
    const old = passwordsOf(before.usesOf(use.claimKey).filter(({ isActive }) => isActive));
    return [...passwordsOf([use])].some(([name, { value }]) => !old.has(name) || old.get(name)?.value !== value);
  };
  if (before === after && !isUnfinished) return [];
  return after.uses.filter((use) => use.isActive && desired.has(use.userKey) && (isUnfinished || isNews(use)));
}

async function unrecorded(uses: Use[]): Promise<Use[]> {
  const lacksMark = async (use: Use): Promise<boolean> => {
    const fits = [...passwordsOf([use])].map(
      async ([name, { value }]) => value !== undefined && (await fitOfPassword(use.claim, name, value)) === 'opens',
    );
    return (await Promise.all(fits)).includes(false);
  };
  const lacking = await Promise.all(uses.map(lacksMark));
  return uses.filter((_, at) => lacking[at]);
}

function recordBefore(uses: Use[]): ObjectPlan {
  const precedes = keysAround(uses).map((key) => ({ key, reason: 'its password is recorded first' }));
  return withPlacement(recordOn(uses), { precedes });
}

function recordAfter(uses: Use[]): ObjectPlan {
  const reason = 'the database must have that password';
  return withPlacement(recordOn(uses), { after: keysAround(uses).map((key) => ({ key, until: 'open', reason })) });
}

/** The keys of the workload, of its claims, and of the objects that have its passwords. */
function keysAround(uses: Use[]): string[] {
  const sources = [...passwordsOf(uses).values()].flatMap(({ source }) => (source ? keyOf(source.ref) : []));
  return distinct([...uses.flatMap(({ userKey, claimKey }) => [userKey, claimKey]), ...sources]);
}

function recordOn(uses: Use[]): ObjectPlan {
  return operation('Record the passwords', 'anyone', { procedure: sideBySide(uses.map(recordStep)) });
}

function recordStep(use: Use): SingleStep {
  const claim = claimIn(use.user, use.claimName);
  const variables = Object.fromEntries([...passwordsOf([use])].map(([name, { container }]) => [name, container]));
  const passwordsOfUser = { workload: refOf(use.user), variables };
  return step('password', claim, {
    bookkeeping: true,
    title: `Record which password opens ${describeRef(claim)}`,
    action: { type: 'patch', patch: {}, passwordsOf: passwordsOfUser, ifPresent: true, optional: true },
  });
}
