// A Job that works on a running database, such as a schema migration, is done for as long as the data has its work.

import { distinct } from '../../base/grouping.js';
import { hasStorage, usesClaim } from '../../kube/claims.js';
import { isKind, isTrue, itemsOf, Kinds, type Workload } from '../../kube/kinds.js';
import { itemsInMark, JOBS_RAN } from '../../kube/marks.js';
import { type KubeObject, keyOf, nameInKey, type ObjectRef } from '../../kube/object.js';
import { configurationOf, containersOf, mountedClaims, podTemplateOf, startsPods } from '../../kube/pods.js';
import { selectsPodsOf } from '../../kube/services.js';
import { type Lookup, settingsOf } from '../../kube/variables.js';
import type { Receipt, ReceiptEntry } from '../../plan/model.js';
import { isFinished, isPlainJob, specsAmong, succeededSpecsOf } from '../../plan/receipts.js';
import type { Desired } from '../desired/desired.js';
import { candidatesFor } from '../desired/references.js';
import { claimsOf, originalOf } from '../facts/claims.js';
import { Unreadable } from '../facts/cluster-reader.js';
import { type Facts, inGitAt } from '../facts/facts.js';
import { isRenamed } from '../facts/move.js';
import { orNone } from '../facts/or-none.js';
import type { ObjectPlan } from '../procedure/object-plan.js';
import { dataSourcesOf, inheritedDataOf } from './inherited-data.js';

const indexes = new WeakMap<object, Desired[]>();

function workloadsWithData({ desired, unselected }: Facts): Desired[] {
  const all =
    indexes.get(desired) ??
    [...desired.values(), ...unselected.values()].filter(
      ({ ref, manifest }) => isKind(ref, Kinds.StatefulSet, Kinds.Deployment) && hasStorage(manifest),
    );
  indexes.set(desired, all);
  return all;
}

/** The workloads whose data the Job works on. What its manifest declares counts for more than what its settings suggest. */
export function databasesOf(facts: Facts, job: Desired): Desired[] {
  const all = workloadsWithData(facts);
  const nearby = all.filter(({ ref }) => ref.namespace === job.ref.namespace);
  const after = job.annotations.after.flatMap((name) => candidatesFor(facts, name, job.ref).map(keyOf));
  const secrets = secretsOf(job);
  const signs = [
    () => nearby.filter(({ manifest }) => mountedClaims(job.manifest).some((claim) => usesClaim(manifest, claim))),
    () => all.filter(({ key }) => after.includes(key)),
    () => nearby.filter((workload) => servicesNamedBy(facts, job, workload).length > 0),
    () => nearby.filter((workload) => secretsOf(workload).some((key) => secrets.includes(key))),
  ];
  return signs.reduce<Desired[]>((found, sign) => (found.length > 0 ? found : sign()), []);
}

function secretsOf({ manifest }: Desired): string[] {
  return configurationOf(manifest, false).flatMap((ref) => (isKind(ref, Kinds.Secret) ? keyOf(ref) : []));
}

/** The Services that select the workload, and that the Job's command or variables name. */
export function servicesNamedBy({ desired, reader }: Facts, { manifest }: Desired, workload: Desired): ObjectRef[] {
  const lookup: Lookup = (ref) => desired.get(keyOf(ref))?.manifest ?? reader.live(ref);
  const words = containersOf(podTemplateOf(manifest)?.spec)
    .flatMap((container) => [
      ...itemsOf(container.command),
      ...itemsOf(container.args),
      ...[...settingsOf(manifest, container, lookup).variables.values()].map(({ value }) => value ?? ''),
    ])
    .flatMap((text) => String(text).split(/[^\w-]+/));
  return distinct(words)
    .map((name) => ({ ...Kinds.Service, namespace: workload.ref.namespace, name }))
    .filter((ref) => selectsPodsOf(lookup(ref), workload.manifest));
}

/** Whether this plan gives the workload its data under another name. */
export function isBeingRenamed({ moves }: Facts, { key }: Desired): boolean {
  return moves.byUser.get(key)?.transfers.some(isRenamed) ?? false;
}

/** Whether the workload starts on volumes that are yet to be made, and whose Jobs are known: none, or those of a copy's source. */
async function getsOtherData(facts: Facts, workload: Desired): Promise<boolean> {
  const [original, wanted] = [originalOf(facts, workload), (workload.manifest as Workload).spec?.replicas];
  const staysDown = wanted === 0 || (wanted === undefined && original !== undefined && !startsPods(original));
  if (!facts.desired.has(workload.key) || staysDown) return false;
  const claims = await claimsOf(facts, workload.manifest);
  if (claims instanceof Unreadable || claims.length > 0) return false;
  const sources = await dataSourcesOf(facts, workload.manifest);
  if (sources.length > 0) return sources.every((one) => itemsInMark(one, JOBS_RAN));
  return !(await inheritedDataOf(facts, workload));
}

/** Whether none of the Job's databases has the data any more that its receipt is about. */
export async function hasOutlivedItsData(facts: Facts, job: Desired, { outlived = [] }: Receipt): Promise<boolean> {
  const databases = databasesOf(facts, job);
  const isOther = await Promise.all(databases.map((one) => outlived.includes(one.key) || getsOtherData(facts, one)));
  return databases.length > 0 && !isOther.includes(false);
}

/** Nothing shows which database a Job had that has left git, so its receipt only notes those that get other data. */
export async function noteOtherData(facts: Facts): Promise<ObjectPlan> {
  if (facts.scope !== 'whole' || retiredJobsOf(facts).length === 0) return {};
  const all = workloadsWithData(facts);
  const isOther = await Promise.all(all.map((one) => getsOtherData(facts, one)));
  return {
    entries: outliving(
      facts,
      all.flatMap(({ key }, at) => (isOther[at] ? key : [])),
    ),
  };
}

function retiredJobsOf(facts: Facts): [string, Receipt][] {
  return [...facts.state.receipts].filter(([key, receipt]) => !inGitAt(facts, key) && isPlainJob(key, receipt));
}

function outliving(facts: Facts, workloads: string[]): ReceiptEntry[] {
  return retiredJobsOf(facts).flatMap(([key, receipt]): ReceiptEntry[] => {
    const outlived = distinct([...(receipt.outlived ?? []), ...workloads]);
    return outlived.length > (receipt.outlived?.length ?? 0)
      ? [{ type: 'receipt', key, receipt: { ...receipt, outlived } }]
      : [];
  });
}

/** The Jobs that have run on the data of this Job's databases, as far as that data records them. */
export async function jobsRanOnDataOf(facts: Facts, job: Desired): Promise<string[]> {
  const recorded = databasesOf(facts, job).map(async (database) => {
    const claims = orNone(await claimsOf(facts, database.manifest));
    const sources = claims.length > 0 ? claims : await dataSourcesOf(facts, database.manifest);
    const inFormerHome = isBeingRenamed(facts, database) ? (facts.formerHome?.jobs ?? []) : [];
    return [...sources.flatMap((one) => itemsInMark(one, JOBS_RAN) ?? []), ...inFormerHome];
  });
  return (await Promise.all(recorded)).flat();
}

/** The Jobs of git that an earlier apply has started on these databases, and that have not ended. */
export function jobsRunningOn(facts: Facts, databases: string[]): Desired[] {
  return [...facts.state.receipts].flatMap(([key, { outcome, stopped }]) => {
    const job = ['started', 'launched'].includes(outcome) && !stopped ? inGitAt(facts, key) : undefined;
    const live = job && facts.reader.live(job.ref);
    const isRunning = live && isKind(live, Kinds.Job) && !isTrue(live, 'Complete') && !isTrue(live, 'Failed');
    return isRunning && databasesOf(facts, job).some((one) => databases.includes(one.key)) ? job : [];
  });
}

export interface UndoneMigrations {
  /** The receipts that make those Jobs due again. */
  owed: ReceiptEntry[];
  /** The Jobs of git whose work may be undone too: the snapshot does not say, or they also use data that stays. */
  doubtful: Desired[];
}

/** `restored`: the snapshots that these workloads go back to, by the key of each. */
export function migrationsUndoneBy(facts: Facts, restored: ReadonlyMap<string, KubeObject>): UndoneMigrations {
  const withRecord = [...restored].flatMap(([key, snapshot]) => (itemsInMark(snapshot, JOBS_RAN) ? key : []));
  const undone: UndoneMigrations = { owed: outliving(facts, withRecord), doubtful: [] };
  for (const [key, receipt] of facts.state.receipts) {
    const [job, succeeded] = [inGitAt(facts, key), succeededSpecsOf(receipt)];
    if (!job || receipt.stopped || succeeded.length === 0) continue;
    const databases = databasesOf(facts, job).map((one) => one.key);
    const records = databases.flatMap((one) => (restored.has(one) ? [itemsInMark(restored.get(one), JOBS_RAN)] : []));
    const kept = succeeded.filter((spec) =>
      records.every((items = []) => specsAmong(items, nameInKey(key)).includes(spec)),
    );
    if (kept.length === succeeded.length) continue;
    if (records.length < databases.length || records.includes(undefined)) undone.doubtful.push(job);
    else undone.owed.push({ type: 'receipt', key, receipt: receiptWithOnly(kept, receipt) });
  }
  return undone;
}

/** A hook that is owed runs once its database is back, whenever it ran before. A Job that failed stays failed. */
function receiptWithOnly(kept: string[], receipt: Receipt): Receipt {
  if (!isFinished(receipt) || kept.includes(receipt.spec)) return { ...receipt, earlier: kept };
  return { ...receipt, outcome: 'due', earlier: kept, phase: receipt.phase && 'post' };
}
