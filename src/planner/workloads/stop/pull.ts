import { type Claim, Kinds, type Workload } from '../../../kube/kinds.js';
import { refOf } from '../../../kube/object.js';
import { imagesOf, podTemplateOf, startsPods } from '../../../kube/pods.js';
import { ordinalsOf } from '../../../kube/statefulsets.js';
import { MASK, masked } from '../../../plan/secrets.js';
import { isAutoscaled } from '../../compare/compare.js';
import type { Desired } from '../../desired/desired.js';
import { originalOf } from '../../facts/claims.js';
import type { Facts } from '../../facts/facts.js';
import { predecessorOf } from '../../facts/move.js';
import { orNone } from '../../facts/or-none.js';
import { claimsOfEachPod, nodesReaching } from '../../facts/placement.js';
import { pullSteps } from '../../objects/pull.js';
import { selectorOf } from '../../procedure/gate-parts.js';
import { type ObjectPlan, operation } from '../../procedure/object-plan.js';
import { type Procedure, sideBySide } from '../../procedure/procedure.js';
import type { WorkloadFacts } from '../workload-facts.js';
import { jobsBeforeStart } from './declared-order.js';

/** For a rollout that leaves no pod serving. A reconciler starts its own rollouts, and does not wait for a pull. */
export async function pullAheadOfRollout(facts: WorkloadFacts): Promise<ObjectPlan> {
  const { current, afterwards, reconciled } = facts;
  return !reconciled && current && [current, afterwards].every(startsPods) ? pullImages(facts) : {};
}

/** Before the stop, the new server and each Job get their images, and are shown to have a node beside their volumes. */
export async function pullImages(facts: WorkloadFacts): Promise<ObjectPlan> {
  const { moves, workload, name, comparison, dueJobs, reader } = facts;
  const current = facts.current ?? predecessorOf(moves, workload.key);
  if (!current) return {};
  const shown = ({ manifest, secretPaths }: Desired): Workload => masked(manifest, secretPaths);
  // An autoscaled count is no part of what a reviewer approves.
  const replicas = comparison && isAutoscaled(comparison) ? 1 : (workload.manifest as Workload).spec?.replicas;
  const members = claimsOfEachPod(workload.manifest, orNone(facts.claims), ordinalsOf(workload.manifest, replicas));
  const between = jobsBeforeStart(facts).map((job) => ({ job, runs: [{ job }], workloads: [workload] }));
  const ofJobs = [...dueJobs, ...between].map(async ({ job, runs, workloads }) => {
    // A Job that stops several workloads is tried once.
    const [first = current] = workloads.flatMap((one) => originalOf(facts, one) ?? predecessorOf(moves, one.key) ?? []);
    const claims = orNone(await reader.list(Kinds.Claim, job.ref.namespace));
    const pods = runs.flatMap((run) => claimsOfEachPod(run.job.manifest, claims));
    return tryPods(facts, shown(job), pods, first);
  });
  const tries = await Promise.all([tryPods(facts, shown(workload), members, current), ...ofJobs]);
  return operation(`Try the new pods of ${name}`, 'gateplan', { procedure: sideBySide(tries) });
}

/** `pods`: the claims of each pod that `owner` is to have, once those of `current` have gone. */
export async function tryPods(
  facts: Facts,
  owner: Workload,
  pods: Claim[][],
  current: Workload,
): Promise<Procedure | undefined> {
  return pullSteps(refOf(owner), {
    template: podTemplateOf(owner),
    pods: await Promise.all(pods.map((claims) => nodesReaching(facts, claims))),
    running: selectorOf(current),
    replaces: startsPods(current) ? podTemplateOf(current)?.spec : undefined,
    present: [...imagesOf(current), MASK],
  });
}
