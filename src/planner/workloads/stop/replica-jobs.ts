// A `per-replica` Job is one Job object for each member, on that member's claims.
import { distinct } from '../../../base/grouping.js';
import { listOf } from '../../../base/wording.js';
import { mergePatched } from '../../../kube/field-diff.js';
import type { Json, JsonObject } from '../../../kube/json.js';
import { type Claim, isKind, itemsOf, type Job, Kinds } from '../../../kube/kinds.js';
import { Annotation, REPLICA_OF, shortened } from '../../../kube/marks.js';
import { describeRef, keyOf, refOf } from '../../../kube/object.js';
import { mountedClaims, startsPods } from '../../../kube/pods.js';
import { ordinalsOf, templateClaimsAmong, templateNamesOf } from '../../../kube/statefulsets.js';
import type { Desired } from '../../desired/desired.js';
import { originalOf } from '../../facts/claims.js';
import { Unreadable } from '../../facts/cluster-reader.js';
import type { Facts } from '../../facts/facts.js';
import type { JobRun } from '../../objects/job.js';
import { jobStatusOf } from '../../objects/job-status.js';
import { block, combine, type Remarks, warn } from '../../procedure/object-plan.js';

type Runs = Remarks & { runs: JobRun[] };

export async function replicaRuns(facts: Facts, job: Desired, workloads: Desired[], claims: Claim[]): Promise<Runs> {
  const set = setOf(job, workloads);
  if (!set) {
    const message = `${Annotation.perReplica} needs a volume whose claimName is the name of one of the StatefulSet's volumeClaimTemplates.`;
    const names = workloads.flatMap(({ manifest }) => templateNamesOf(manifest));
    const next = names.length > 0 ? `The StatefulSet's templates are: ${names.join(', ')}.` : undefined;
    return { ...block('invalid-annotation', job, message, next), runs: [] };
  }

  const { ordinals, leftovers } = ordinalsToRun(facts, set, claims);
  const runs = await Promise.all(ordinals.map((ordinal) => replicaRun(facts, job, set, ordinal)));
  const remarks = combine(
    refuseAbandonedAttempt(facts, job, runs),
    runs.length === 0 && refuseNoRuns(job, set),
    refuseNamesake(facts, job, runs),
    leftovers.length > 0 && warnOfLeftovers(job, leftovers),
  );
  return { ...remarks, runs };
}

async function replicaRun(facts: Facts, job: Desired, set: Desired, ordinal: number): Promise<JobRun> {
  const { replica, overlay } = replicaOf(job, set, ordinal);
  const live = await facts.reader.get(replica.ref);
  const status = await jobStatusOf(facts, replica, live instanceof Unreadable ? undefined : live);
  return { job: replica, inGit: job, overlay, status };
}

function refuseNoRuns(job: Desired, set: Desired): Remarks {
  const message = `The Job would run on no PVC at all: none of the volumeClaimTemplates of ${describeRef(set.ref)} has one yet.`;
  const next =
    'A Job works on PVCs that exist. Keep the names of the volumeClaimTemplates in this commit, or remove the Job.';
  return block('no-runs', job, message, next);
}

function refuseNamesake({ desired }: Facts, job: Desired, runs: JobRun[]): Remarks {
  const namesake = runs.find((run) => desired.has(run.job.key));
  if (!namesake) return {};
  const message = `One of its Jobs would be named ${namesake.job.ref.name}, as another in git is.`;
  return block('duplicate-object', job, message, 'Rename one of them.');
}

function warnOfLeftovers(job: Desired, ordinals: number[]): Remarks {
  const message = `The Job does not run on the PVCs left from a scale-down (ordinals ${ordinals.join(', ')}). A later scale-up would find their data as it is now.`;
  return warn('leftover-claims', job, message, 'Delete those PVCs, or raise the replica count in this commit.');
}

/** A member's success counts only while its hold keeps it stopped. After that, the old version has gone on writing. */
function refuseAbandonedAttempt({ state, reader }: Facts, job: Desired, runs: JobRun[]): Remarks {
  const held = [...state.holds.values()].flatMap(({ object, jobs }) => {
    const live = reader.live(refOf(object));
    return live && startsPods(live) ? [] : jobs;
  });
  const isOutdated = (key: string): boolean =>
    state.receipts.get(key)?.outcome === 'succeeded' && !held.includes(key) && !held.includes(job.key);
  const names = runs.filter((run) => isOutdated(run.job.key)).map((run) => `Job/${run.job.ref.name}`);
  if (names.length === 0) return {};
  const message = `An earlier attempt was given up after ${listOf(names)} had succeeded, and the workload has run since. That work is out of date, and would not be done again.`;
  return block('job-already-ran', job, message, 'Give the Job a new name, and it runs for every member.');
}

/** The StatefulSet whose claim templates the Job names. */
function setOf(job: Desired, workloads: Desired[]): Desired | undefined {
  const named = mountedClaims(job.manifest);
  const sets = workloads.filter(({ ref }) => isKind(ref, Kinds.StatefulSet));
  return sets.find(({ manifest }) => templateNamesOf(manifest).some((name) => named.includes(name)));
}

function replicaOf(job: Desired, set: Desired, ordinal: number): { replica: Desired; overlay: JsonObject } {
  const name = `${shortened(job.ref.name, 62 - String(ordinal).length)}-${ordinal}`;
  const templates = templateNamesOf(set.manifest);
  const volumes = itemsOf((job.manifest as Job).spec?.template?.spec?.volumes).map((volume) => {
    const source = volume.persistentVolumeClaim;
    if (!source || !templates.includes(source.claimName)) return volume;
    const claimName = `${source.claimName}-${set.ref.name}-${ordinal}`;
    return { ...volume, persistentVolumeClaim: { ...source, claimName } };
  });
  const overlay: JsonObject = {
    metadata: { name, annotations: { [REPLICA_OF]: job.ref.name } },
    spec: { template: { spec: { volumes: volumes as unknown as Json } } },
  };
  const ref = { ...job.ref, name };
  const manifest = mergePatched(job.manifest, overlay);
  return { replica: { ...job, ref, key: keyOf(ref), replicaOf: job.key, manifest }, overlay };
}

/** Every ordinal that has data and that runs before or after this plan. If none runs, every one that has data. */
function ordinalsToRun(facts: Facts, set: Desired, claims: Claim[]): { ordinals: number[]; leftovers: number[] } {
  const withData = distinct(templateClaimsAmong(claims, set.manifest).map(({ ordinal }) => ordinal));
  const inUse = new Set([...ordinalsOf(originalOf(facts, set) ?? set.manifest), ...ordinalsOf(set.manifest)]);
  const ordinals = withData.filter((ordinal) => inUse.has(ordinal));
  if (ordinals.length === 0) return { ordinals: withData, leftovers: [] };
  return { ordinals, leftovers: withData.filter((ordinal) => !inUse.has(ordinal)) };
}

/** The Job objects that stand for a Job which this plan does not run: its replicas that `keys` has, or itself. */
export function objectsOfJob(job: Desired, workloads: Desired[], keys: string[]): Desired[] {
  const set = job.annotations.perReplica ? setOf(job, workloads) : undefined;
  if (!set) return [job];
  return keys.flatMap((key) => {
    const { replica } = replicaOf(job, set, Number(/\d+$/.exec(key)?.[0]));
    return replica.key === key ? replica : [];
  });
}
