// Nothing stops until all that follows is known to work.

import { hasStorage, usesClaim } from '../../../kube/claims.js';
import { Kinds } from '../../../kube/kinds.js';
import { keyOfObject, refOf } from '../../../kube/object.js';
import { deletesClaims } from '../../../kube/statefulsets.js';
import { checkOtherClaimUsers } from '../../checks/claim-users.js';
import { checkNewPods, refusedPods } from '../../checks/new-pods.js';
import { checkPlacement } from '../../checks/placement.js';
import { lastingDataOf } from '../../data/inline-data.js';
import { Unreadable } from '../../facts/cluster-reader.js';
import { predecessorOf } from '../../facts/move.js';
import { limitInTheWayOf } from '../../objects/room.js';
import { block, combineAll, type Remarks, unchecked } from '../../procedure/object-plan.js';
import type { Prerequisite } from '../../procedure/placement.js';
import { jobsBeforeStart } from '../stop/declared-order.js';
import type { StoppedJob } from '../stop/stopped-jobs.js';
import { addedClaimsOf } from '../storage/added-claims.js';
import type { WorkloadFacts } from '../workload-facts.js';

const STOP = { oldGoesFirst: true, stops: true };

export async function checkBeforeStop(facts: WorkloadFacts): Promise<Remarks & { after: Prerequisite[] }> {
  const { workload, current, recreation, dueJobs: jobs } = facts;
  const { after, ...users } = await checkUsersOfJobs(facts);
  const provided = addedClaimsOf(facts).map(keyOfObject);
  const checks = await Promise.all([
    ...jobs.map(({ job, runs }) => {
      const manifests = runs.filter(({ status }) => status.outcome !== 'succeeded').map((run) => run.job.manifest);
      return checkNewPods(facts, job, { ...STOP, manifests, provided });
    }),
    ...jobs.map((job) => checkRoom(facts, job)),
    ...jobsBeforeStart(facts).map((job) => checkNewPods(facts, job, { oldGoesFirst: true })),
    checkNewPods(facts, workload, { ...STOP, running: current }),
  ]);
  const isOverloaded =
    jobs.length > 0 && (recreation?.renamesTemplates || facts.move?.restoredImages.has(workload.key));
  const message =
    'A Job cannot work on its data in the commit that restores it, or that renames a volumeClaimTemplate.';
  const refusal = isOverloaded && block('cannot-move', workload, message, 'Add the Job in a later commit.');
  return { ...combineAll([users, ...checks, refusal, refuseReplacement(facts)]), after };
}

async function checkRoom(facts: WorkloadFacts, { job, runs, workloads }: StoppedJob): Promise<Remarks> {
  const formers = workloads.flatMap(({ key }) => predecessorOf(facts.moves, key) ?? []).map(refOf);
  // The pods of an earlier try go too.
  const stopped = [...formers, ...[...workloads, ...runs.map((run) => run.job)].map(({ ref }) => ref)];
  const manifests = runs.map((run) => run.job.manifest);
  const limit = await limitInTheWayOf(facts, manifests, stopped);
  if (limit) return refusedPods(job, true, `they would exceed the ${limit}`);
  const claims = await facts.reader.list(Kinds.Claim, job.ref.namespace);
  if (claims instanceof Unreadable) return unchecked(job, 'that its pods can reach their volumes', claims.reason);
  return combineAll(await Promise.all(manifests.map((wanted) => checkPlacement(facts, job, { wanted, claims }))));
}

function refuseReplacement({ workload, current, comparison, move }: WorkloadFacts): Remarks {
  if (!move?.stops || !comparison?.replaces || !current || !deletesClaims(current, 'whenDeleted')) return {};
  const message =
    'The StatefulSet would be deleted and created again, and would take along the PVCs that have just got their data.';
  return block('cannot-move', workload, message, 'First apply whenDeleted: Retain, in a commit of its own.');
}

async function checkUsersOfJobs(facts: WorkloadFacts): ReturnType<typeof checkOtherClaimUsers> {
  const { workload, current, move, dueJobs: jobs } = facts;
  const set = current ?? workload.manifest;
  const hasData = hasStorage(set) || lastingDataOf(set, facts.imageRules).length > 0;
  if (jobs.length === 0 || !hasData) return { after: [] };
  const others = [
    ...jobs.flatMap((one) => one.workloads.map(({ manifest }) => manifest)),
    ...(move?.users.flatMap((user) => user.current ?? []) ?? []),
  ];
  return checkOtherClaimUsers(facts, {
    subject: workload,
    purpose: 'jobs',
    namespace: workload.ref.namespace,
    isWanted: (name) => usesClaim(set, name),
    stopped: [set, ...others],
    jobs: jobs.flatMap(({ objects }) => objects.map(({ ref }) => ref)),
  });
}
