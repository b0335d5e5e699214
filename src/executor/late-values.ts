// What is known only during an apply has a placeholder in the plan: the member whose turn it is, the name of a new
// volume, and the commit and the time, which a digest leaves out.

import type { Cluster } from '../cluster/cluster.js';
import type { OldPod } from '../gates/verdict.js';
import { parseJson, stringifyJson } from '../kube/json.js';
import type { Claim } from '../kube/kinds.js';
import { keyOf, type ObjectRef } from '../kube/object.js';
import { CHOSEN, isProbe, OF_THE_RUN, placeholderFor, type Step } from '../plan/model.js';
import type { TargetState } from '../plan/target-state.js';
import type { StepContext } from './step-context.js';

/** The text for each placeholder. */
export type LateValues = Record<string, string>;

/** The id stays as planned, since the journal and the other steps know the step by it. */
export function filledIn(step: Step, values: LateValues): Step {
  const entries = Object.entries(values);
  if (entries.length === 0) return step;
  const text = entries.reduce(
    (json, [placeholder, value]) => json.replaceAll(placeholder, () => value),
    stringifyJson(step),
  );
  return { ...(parseJson(text) as unknown as Step), id: step.id };
}

export function ofMember({ ordinal, uid }: OldPod): LateValues {
  return { [CHOSEN.ordinal]: String(ordinal), [CHOSEN.uid]: uid };
}

/** Every late value of a step, except a member that has yet to be chosen. */
export async function lateValuesOf(step: Step, { commit, clusters, writing }: StepContext): Promise<LateValues> {
  const { handOver, action, volumeOf, cluster } = step;
  const ordinal = isProbe(action) ? action.ordinal : undefined;
  return {
    ...(handOver && commit && { [OF_THE_RUN.commit]: commit, [OF_THE_RUN.now]: new Date().toISOString() }),
    ...(ordinal !== undefined && ofMember({ ordinal, uid: '' })),
    ...(volumeOf && writing && (await ofNewVolume(volumeOf, clusters(cluster), writing.recorder.state))),
  };
}

/** Once the temporary claim has been deleted, only its hold has the volume's name. */
async function ofNewVolume(staged: ObjectRef, cluster: Cluster, { holds }: TargetState): Promise<LateValues> {
  const claim: Claim | undefined = (await cluster.get(staged)) ?? holds.get(keyOf(staged))?.object;
  const name = claim?.spec?.volumeName;
  return name ? { [placeholderFor(staged)]: name } : {};
}
