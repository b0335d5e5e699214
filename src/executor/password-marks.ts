// A password is hashed only when its step is due, since one that a chart or a controller makes up is not known before.
import type { Cluster } from '../cluster/cluster.js';
import type { JsonObject } from '../kube/json.js';
import { PASSWORD_PREFIX } from '../kube/marks.js';
import { keyOf } from '../kube/object.js';
import { configurationOf, containersOf, podTemplateOf } from '../kube/pods.js';
import { settingsOf, variableOrFileOf } from '../kube/variables.js';
import type { PatchAction } from '../plan/model.js';
import { passwordMarkOf } from '../plan/password-marks.js';

/** The annotations for a claim. A password that has gone leaves its mark as it is. */
export async function passwordMarksOf(
  { workload: ref, variables }: NonNullable<PatchAction['passwordsOf']>,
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
