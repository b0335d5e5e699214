// The part of a record that no plan can hold: a password that a chart or a controller makes up, which Jobs have run by the
// time that the step is due, and that time itself.

import { distinct } from '../base/grouping.js';
import type { Cluster } from '../cluster/cluster.js';
import type { JsonObject } from '../kube/json.js';
import type { Workload } from '../kube/kinds.js';
import { itemsInMark, JOBS_RAN, markOf, PASSWORD_PREFIX, TAKEN } from '../kube/marks.js';
import { type KubeObject, keyOf } from '../kube/object.js';
import { configurationOf, containersOf, podTemplateOf } from '../kube/pods.js';
import { settingsOf, variableOrFileOf } from '../kube/variables.js';
import type { LateRecord, WorkloadPasswords } from '../plan/model.js';
import { passwordMarkOf } from '../plan/password-marks.js';
import { jobsThatRanIn } from '../plan/receipts.js';
import { settingsAsData } from '../plan/saved-settings.js';
import type { TargetState } from '../plan/target-state.js';

const MOST_JOBS = 1000;

interface Sources {
  cluster: Cluster;
  state: TargetState;
}

/** `object`: the claim, the volume or the snapshot, as it is without these annotations. */
export async function lateMarksOf(
  { passwordsOf, jobsOf, moment }: LateRecord,
  object: KubeObject | undefined,
  { cluster, state }: Sources,
): Promise<JsonObject> {
  const ran = jobsOf && distinct([...(itemsInMark(object, JOBS_RAN) ?? []), ...jobsThatRanIn(state.receipts, jobsOf)]);
  const commit = state.history.find(({ outcome, only }) => outcome === 'succeeded' && !only)?.commit;
  return {
    ...(passwordsOf && (await passwordMarksOf(passwordsOf, cluster))),
    ...(ran && { [JOBS_RAN]: markOf(ran.slice(-MOST_JOBS)) }),
    ...(moment && { [TAKEN]: markOf([new Date().toISOString(), ...(commit ? [commit] : [])]) }),
  };
}

/** The data of a restore point's Secret. */
export async function savedDataOf(saves: WorkloadPasswords, { cluster, state }: Sources): Promise<JsonObject> {
  const workload: Workload | undefined = await cluster.get(saves.workload);
  if (!workload) return {};
  const unstopped: Workload = state.holds.get(keyOf(saves.workload))?.original ?? workload;
  const replicas = workload.spec?.replicas || unstopped.spec?.replicas;
  return settingsAsData(
    saves.withContainers ? workload : undefined,
    replicas,
    await passwordsOf(workload, saves, cluster),
  );
}

async function passwordMarksOf(wanted: WorkloadPasswords, cluster: Cluster): Promise<JsonObject> {
  const workload = await cluster.get(wanted.workload);
  if (!workload) return {};
  const marks = Object.entries(await passwordsOf(workload, wanted, cluster)).map(async ([variable, password]) => [
    PASSWORD_PREFIX + variable,
    await passwordMarkOf(password, String(workload.metadata.uid)),
  ]);
  return Object.fromEntries(await Promise.all(marks));
}

/** A password that has gone is left out, and so keeps its mark. */
async function passwordsOf(
  workload: KubeObject,
  { variables }: WorkloadPasswords,
  cluster: Cluster,
): Promise<Record<string, string>> {
  const sources = Object.keys(variables).length > 0 ? configurationOf(workload, false) : [];
  const configs = new Map(await Promise.all(sources.map(async (one) => [keyOf(one), await cluster.get(one)] as const)));
  const entries = Object.entries(variables).flatMap(([variable, reader]) => {
    const container = containersOf(podTemplateOf(workload)?.spec).find(({ name }) => name === reader);
    const settings = container && settingsOf(workload, container, (one) => configs.get(keyOf(one)));
    const password = settings && variableOrFileOf(settings, variable).value;
    return password === undefined ? [] : [[variable, password]];
  });
  return Object.fromEntries(entries);
}
