// A digest leaves out the commit and the time, so the steps that need them have placeholders.
import { parseJson, stringifyJson } from '../kube/json.js';
import { OF_THE_RUN, type Step } from '../plan/model.js';

export function forThisRun(step: Step, commit: string | undefined): Step {
  if (!step.handOver || !commit) return step;
  const text = stringifyJson(step)
    .replaceAll(OF_THE_RUN.commit, commit)
    .replaceAll(OF_THE_RUN.now, new Date().toISOString());
  return parseJson(text) as unknown as Step;
}
