// A Job that works on a running database, such as a schema migration, is done for as long as the data has its work.

import { distinct } from '../../base/grouping.js';
import { hasStorage, usesClaim } from '../../kube/claims.js';
import { isKind, itemsOf, Kinds } from '../../kube/kinds.js';
import { itemsInMark, SUCCEEDED_JOBS } from '../../kube/marks.js';
import { type KubeObject, keyOf, nameInKey } from '../../kube/object.js';
import { configurationOf, containersOf, mountedClaims, podTemplateOf } from '../../kube/pods.js';
import { labelsOfPods, serviceSelects } from '../../kube/services.js';
import { type Lookup, settingsOf } from '../../kube/variables.js';
import type { Receipt, ReceiptEntry } from '../../plan/model.js';
import { isFinished, specsAmong, succeededSpecsOf, taskOf } from '../../plan/receipts.js';
import type { Desired } from '../desired/desired.js';
import { candidatesFor } from '../desired/references.js';
import { claimsOf, originalOf } from '../facts/claims.js';
import type { Facts } from '../facts/facts.js';
import { orNone } from '../facts/or-none.js';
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
    () => nearby.filter((workload) => namesServiceOf(facts, job, workload)),
    () => nearby.filter((workload) => secretsOf(workload).some((key) => secrets.includes(key))),
  ];
  return signs.reduce<Desired[]>((found, sign) => (found.length > 0 ? found : sign()), []);
}

function secretsOf({ manifest }: Desired): string[] {
  return configurationOf(manifest, false).flatMap((ref) => (isKind(ref, Kinds.Secret) ? keyOf(ref) : []));
}

function namesServiceOf({ desired, reader }: Facts, { manifest }: Desired, workload: Desired): boolean {
  const lookup: Lookup = (ref) => desired.get(keyOf(ref))?.manifest ?? reader.live(ref);
  const words = containersOf(podTemplateOf(manifest)?.spec)
    .flatMap((container) => [
      ...itemsOf(container.command),
      ...itemsOf(container.args),
      ...[...settingsOf(manifest, container, lookup).variables.values()].map(({ value }) => value ?? ''),
    ])
    .flatMap((text) => String(text).split(/[^\w-]+/));
  return distinct(words).some((name) => {
    const service = lookup({ ...Kinds.Service, namespace: workload.ref.namespace, name });
    return serviceSelects(service, labelsOfPods(workload.manifest));
  });
}

/** Whether each of the Job's databases starts on new, empty volumes. */
export async function startsOver(facts: Facts, job: Desired): Promise<boolean> {
  const isNew = (workload: Desired): boolean => facts.desired.has(workload.key) && !originalOf(facts, workload);
  const databases = workloadsWithData(facts).some(isNew) ? databasesOf(facts, job) : [];
  if (databases.length === 0 || !databases.every(isNew)) return false;
  return !(await Promise.all(databases.map((one) => inheritedDataOf(facts, one)))).some(Boolean);
}

/** The hashes of the Jobs of this name that the claims of its databases record as succeeded. */
export async function specsOnData(facts: Facts, job: Desired): Promise<string[]> {
  const recorded = databasesOf(facts, job).map(async (database) => {
    const claims = orNone(await claimsOf(facts, database.manifest));
    return claims.length > 0 || originalOf(facts, database) ? claims : dataSourcesOf(facts, database.manifest);
  });
  const succeeded = (await Promise.all(recorded)).flat().flatMap((one) => itemsInMark(one, SUCCEEDED_JOBS) ?? []);
  return specsAmong(succeeded, job.ref.name);
}

export interface UndoneMigrations {
  /** The receipts that make those Jobs due again. */
  owed: ReceiptEntry[];
  /** The Jobs of git whose work may be undone too: the snapshot does not say, or they also use data that stays. */
  doubtful: Desired[];
}

/** `restored`: the snapshots that these workloads go back to, by the key of each. */
export function migrationsUndoneBy(facts: Facts, restored: ReadonlyMap<string, KubeObject>): UndoneMigrations {
  const undone: UndoneMigrations = { owed: [], doubtful: [] };
  for (const [key, receipt] of facts.state.receipts) {
    const [job, succeeded] = [facts.desired.get(key), succeededSpecsOf(receipt)];
    if (taskOf(key, receipt).is !== 'job' || receipt.stopped || succeeded.length === 0) continue;
    // Nothing shows any more what a Job worked on that has left git.
    const databases = job ? databasesOf(facts, job).map((one) => one.key) : [...restored.keys()];
    const records = databases.flatMap((one) =>
      restored.has(one) ? [itemsInMark(restored.get(one), SUCCEEDED_JOBS)] : [],
    );
    const kept = succeeded.filter((spec) =>
      records.every((items = []) => specsAmong(items, nameInKey(key)).includes(spec)),
    );
    if (kept.length === succeeded.length) continue;
    if (records.length < databases.length || records.includes(undefined)) undone.doubtful.push(...(job ? [job] : []));
    else undone.owed.push({ type: 'receipt', key, receipt: receiptWithOnly(kept, receipt) });
  }
  return undone;
}

/** A hook that is owed runs once its database is back, whenever it ran before. A Job that failed stays failed. */
function receiptWithOnly(kept: string[], receipt: Receipt): Receipt {
  if (!isFinished(receipt) || kept.includes(receipt.spec)) return { ...receipt, earlier: kept };
  return { ...receipt, outcome: 'due', earlier: kept, phase: receipt.phase && 'post' };
}
