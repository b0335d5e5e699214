// The steps that record a claim whose database leaves it, or arrives on it. Both show only in the whole plan.

import { distinct, groupBy } from '../../base/grouping.js';
import type { Json } from '../../kube/json.js';
import { type Marks, namesAfter, PASSWORD_PREFIX } from '../../kube/marks.js';
import { describeRef, keyOf } from '../../kube/object.js';
import { fitOfPassword } from '../../plan/password-marks.js';
import { jobsThatRanIn } from '../../plan/receipts.js';
import { claimIn, holdsData, type Use } from '../data/data-map.js';
import type { DataMaps } from '../data/data-maps.js';
import type { Facts } from '../facts/facts.js';
import { type ObjectPlan, operation, type Plans, withPlacement } from '../procedure/object-plan.js';
import { type SingleStep, sideBySide, step } from '../procedure/procedure.js';
import { latePasswordsOf, passwordsOf } from './passwords.js';
import { migratedMarksOf } from './stopped-jobs.js';

/** By keys that no object has. */
export async function recordOnClaims(facts: Facts, maps: DataMaps): Promise<Plans> {
  const [leaving, arriving] = await Promise.all([
    withoutPassword(leavers(maps)),
    withoutPassword(arrivals(facts, maps)),
  ]);
  const unused = leftUnused(maps);
  const byUser = (uses: Use[]): [string, Use[]][] => [...groupBy(uses, ({ userKey }) => userKey)];
  const before = byUser(distinct([...leaving, ...unused])).map(([key, uses]) => {
    const steps = uses.map((use) =>
      recordStep(asItStands(use), leaving.includes(use), unused.includes(use) ? jobsOf(facts, use, uses) : {}),
    );
    const precedes = keysAround(uses).map((one) => ({ key: one, reason: 'its PVCs get their record first' }));
    return [`record before ${key}`, withPlacement(recording(steps), { precedes })] as const;
  });
  const after = byUser(arriving).map(([key, uses]) => {
    const reason = 'the database must have that password';
    const needs = keysAround(uses).map((one) => ({ key: one, until: 'open' as const, reason }));
    return [
      `record after ${key}`,
      withPlacement(recording(uses.map((use) => recordStep(use, true))), { after: needs }),
    ] as const;
  });
  return new Map([...before, ...after].filter(([, { procedure }]) => procedure));
}

/** The uses whose claims no database has afterwards. The mark of a claim that was at rest knows better than its template. */
function leavers({ before, after, gone }: DataMaps): Use[] {
  const isLeft = ({ claimKey }: Use): boolean => !gone.has(claimKey) && passwordsOf(after.usesOf(claimKey)).size === 0;
  return before === after ? [] : before.uses.filter((use) => holdsData(use) && isLeft(use) && !restsMarked(use));
}

/** The uses whose claims no workload has afterwards. The target's state may go before they are used again. */
function leftUnused({ before, after, gone }: DataMaps): Use[] {
  const isLeft = ({ claimKey }: Use): boolean => !gone.has(claimKey) && after.usesOf(claimKey).length === 0;
  return before === after ? [] : before.uses.filter((use) => holdsData(use) && use.mounts !== undefined && isLeft(use));
}

function restsMarked({ isActive, claim }: Use): boolean {
  return !isActive && claim !== undefined && namesAfter(PASSWORD_PREFIX, claim).length > 0;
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

async function withoutPassword(uses: Use[]): Promise<Use[]> {
  const lacksMark = async (use: Use): Promise<boolean> => {
    const fits = [...passwordsOf([use])].map(
      async ([name, { value }]) => value !== undefined && (await fitOfPassword(use.claim, name, value)) === 'opens',
    );
    return (await Promise.all(fits)).includes(false);
  };
  const lacking = await Promise.all(uses.map(lacksMark));
  return uses.filter((_, at) => lacking[at]);
}

/** An unfinished rename may have put the data under its new name already. */
function asItStands(use: Use): Use {
  return { ...use, claimName: use.claim?.metadata.name ?? use.claimName };
}

/** The keys of the workload, of its claims, and of the objects that have its passwords. */
function keysAround(uses: Use[]): string[] {
  const sources = [...passwordsOf(uses).values()].flatMap(({ source }) => (source ? keyOf(source.ref) : []));
  return distinct([...uses.flatMap(({ userKey, claimKey }) => [userKey, claimKey]), ...sources]);
}

interface JobsToRecord {
  succeeded?: true;
  migrated?: Marks;
}

function jobsOf(facts: Facts, { userKey, claim }: Use, all: Use[]): JobsToRecord {
  const claims = all.flatMap((use) => use.claim ?? []);
  const migrated = claim ? migratedMarksOf(facts, userKey, claim, claims) : {};
  return {
    succeeded: jobsThatRanIn(facts.state.receipts).length > 0 || undefined,
    migrated: Object.keys(migrated).length > 0 ? migrated : undefined,
  };
}

function recordStep(
  use: Use,
  withPasswords: boolean,
  { succeeded, migrated }: JobsToRecord = {},
): SingleStep | undefined {
  if (!(withPasswords || succeeded || migrated)) return undefined;
  const claim = claimIn(use.user, use.claimName);
  const record = {
    passwordsOf: withPasswords ? latePasswordsOf(use.user, use.mounts) : undefined,
    jobsOf: succeeded && use.userKey,
  };
  const patch: Json = migrated ? { metadata: { annotations: migrated } } : {};
  return step('password', claim, {
    bookkeeping: true,
    title: `Record which ${withPasswords ? 'password opens' : 'Jobs have run on'} ${describeRef(claim)}`,
    action: { type: 'patch', patch, record, ifPresent: true, optional: true },
  });
}

function recording(steps: (SingleStep | undefined)[]): ObjectPlan {
  return operation('Record what the data has been through', 'anyone', { procedure: sideBySide(steps) });
}
