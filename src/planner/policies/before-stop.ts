// Nothing stops until all that follows is known to work.

import { keyOfObject } from '../../kube/object.js';
import { hasStorage, usesClaim } from '../data/claims.js';
import type { Facts } from '../facts.js';
import { block, combineAll, type Remarks } from '../object-plan.js';
import { addedClaimsOf } from '../objects/workload/added-claims.js';
import type { StoppedJob } from '../objects/workload/stopped-jobs.js';
import type { WorkloadChange } from '../objects/workload/workload-change.js';
import type { Prerequisite } from '../procedure/procedure.js';
import { checkOtherClaimUsers } from './claim-users.js';
import { checkNewPods } from './new-pods.js';

const STOP = { oldGoesFirst: true, stops: true };

export async function checkBeforeStop(
  facts: Facts,
  change: WorkloadChange,
  jobs: StoppedJob[],
  stops: boolean,
): Promise<Remarks & { after: Prerequisite[] }> {
  if (!stops) return { after: [] };
  const { workload, current, recreation } = change;
  const toRun = jobs.map(({ job, runs }) => ({
    job,
    manifests: runs.filter(({ status }) => status.outcome !== 'succeeded').map((run) => run.job.manifest),
  }));
  const { after, ...users } = await checkUsersOfJobs(facts, change, jobs);
  const provided = (await addedClaimsOf(facts, change, jobs)).map(keyOfObject);
  const checks = await Promise.all([
    ...toRun.map(({ job, manifests }) => checkNewPods(facts, job, { ...STOP, manifests, provided })),
    checkNewPods(facts, workload, { ...STOP, running: current }),
  ]);
  const isOverloaded =
    jobs.length > 0 && (recreation?.renamesTemplates || change.move?.restoredImages.has(workload.key));
  const message =
    'A Job cannot work on its data in the commit that restores it, or that renames a volumeClaimTemplate.';
  const refusal = isOverloaded && block('cannot-move', workload, message, 'Add the Job in a later commit.');
  return { ...combineAll([users, ...checks, refusal]), after };
}

async function checkUsersOfJobs(
  facts: Facts,
  { workload, current, move }: WorkloadChange,
  jobs: StoppedJob[],
): ReturnType<typeof checkOtherClaimUsers> {
  const set = current ?? workload.manifest;
  if (jobs.length === 0 || !hasStorage(set)) return { after: [] };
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
