// The part of a claim's record that no plan can hold: a password that a chart or a controller makes up, and which Jobs
// have run by the time that the step is due.

import { distinct } from '../base/grouping.js';
import type { Cluster } from '../cluster/cluster.js';
import type { JsonObject } from '../kube/json.js';
import { itemsInMark, JOBS_RAN, markOf, PASSWORD_PREFIX } from '../kube/marks.js';
import { type KubeObject, keyOf } from '../kube/object.js';
import { configurationOf, containersOf, podTemplateOf } from '../kube/pods.js';
import { settingsOf, variableOrFileOf } from '../kube/variables.js';
import type { LateRecord } from '../plan/model.js';
import { passwordMarkOf } from '../plan/password-marks.js';
import { jobsThatRanIn } from '../plan/receipts.js';
import type { TargetState } from '../plan/target-state.js';

const MOST_JOBS = 1000;

/** `object`: the claim or the snapshot, as it is without these annotations. */
export async function lateMarksOf(
  { passwordsOf, jobsOf }: LateRecord,
  object: KubeObject | undefined,
  { cluster, receipts }: { cluster: Cluster; receipts: TargetState['receipts'] },
): Promise<JsonObject> {
  const marks = passwordsOf ? await passwordMarksOf(passwordsOf, cluster) : {};
  if (!jobsOf) return marks;
  const ran = distinct([...(itemsInMark(object, JOBS_RAN) ?? []), ...jobsThatRanIn(receipts, jobsOf)]);
  return { ...marks, [JOBS_RAN]: markOf(ran.slice(-MOST_JOBS)) };
}

/** A password that has gone leaves its mark as it is. */
async function passwordMarksOf(
  { workload: ref, variables }: NonNullable<LateRecord['passwordsOf']>,
  cluster: Cluster,
): Promise<JsonObject> {
  const workload = await cluster.get(ref);
  if (!workload) return {};
  const reads = configurationOf(workload, false).map(async (one) => [keyOf(one), await cluster.get(one)] as const);
  const configs = new Map(await Promise.all(reads));
  const marks: JsonObject = {};
  for (const [variable, reader] of Object.entries(variables)) {
    const container = containersOf(podTemplateOf(workload)?.spec).find(({ name }) => name === reader);
    const settings = container && settingsOf(workload, container, (one) => configs.get(keyOf(one)));
    const password = settings && variableOrFileOf(settings, variable).value;
    if (password !== undefined)
      marks[PASSWORD_PREFIX + variable] = await passwordMarkOf(password, String(workload.metadata.uid));
  }
  return marks;
}
