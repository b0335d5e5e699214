import type { Workload } from '../../../kube/kinds.js';
import { imagesOf, podTemplateOf, startsPods } from '../../../kube/pods.js';
import { MASK, masked } from '../../../plan/secrets.js';
import { isAutoscaled } from '../../compare/compare.js';
import type { Desired } from '../../desired/desired.js';
import { predecessorOf } from '../../facts/move.js';
import { pullStep } from '../../objects/pull.js';
import { selectorOf } from '../../procedure/gate-parts.js';
import { type ObjectPlan, operation } from '../../procedure/object-plan.js';
import { type Procedure, sideBySide } from '../../procedure/procedure.js';
import type { WorkloadFacts } from '../workload-facts.js';

/** For a rollout that leaves no pod serving. A reconciler starts its own rollouts, and does not wait for a pull. */
export function pullAheadOfRollout(facts: WorkloadFacts): ObjectPlan {
  const { current, afterwards, reconciled } = facts;
  return !reconciled && current && [current, afterwards].every(startsPods) ? pullImages(facts) : {};
}

/** Pulls the images of the new server and of each Job before the stop, so that no downtime is spent on that. */
export function pullImages({ moves, workload, name, comparison, dueJobs, ...facts }: WorkloadFacts): ObjectPlan {
  const current = facts.current ?? predecessorOf(moves, workload.key);
  if (!current) return {};
  const pullFor = ({ ref, manifest, secretPaths }: Desired, pods: number): Procedure | undefined =>
    pullStep(ref, {
      spec: podTemplateOf(masked(manifest, secretPaths))?.spec,
      pods,
      running: selectorOf(current),
      present: [...imagesOf(current), MASK],
    });
  // An autoscaled count is no part of what a reviewer approves.
  const replicas = comparison && isAutoscaled(comparison) ? undefined : (workload.manifest as Workload).spec?.replicas;
  const pulls = [pullFor(workload, replicas ?? 1), ...dueJobs.map(({ job, runs }) => pullFor(job, runs.length))];
  return operation(`Pull the images for ${name}`, 'gateplan', { procedure: sideBySide(pulls) });
}
