// A controller makes the claims of a new template only for a pod. A Job that is to fill them needs them before that.

import { type Claim, Kinds } from '../../../kube/kinds.js';
import { describeRef, refOf } from '../../../kube/object.js';
import { mountedClaims } from '../../../kube/pods.js';
import { ordinalAfter } from '../../../kube/statefulsets.js';
import { orNone } from '../../cluster-reader.js';
import type { Facts } from '../../facts.js';
import { templatesOf } from '../../moves/declared.js';
import type { ObjectPlan } from '../../object-plan.js';
import { sideBySide, step } from '../../procedure/procedure.js';
import { enablersOf } from '../growth.js';
import type { StoppedJob } from './stopped-jobs.js';
import type { WorkloadChange } from './workload-change.js';

export async function addedClaimsOf(
  { reader }: Facts,
  { workload, recreation }: WorkloadChange,
  jobs: StoppedJob[],
): Promise<Claim[]> {
  const { namespace, name: set } = workload.ref;
  const templates = templatesOf(workload.manifest).filter(({ name }) => recreation?.added.includes(name));
  if (templates.length === 0) return [];
  const existing = orNone(await reader.list(Kinds.Claim, namespace)).map(({ metadata }) => metadata.name);
  const mounted = new Set(jobs.flatMap(({ runs }) => runs.flatMap(({ job }) => mountedClaims(job.manifest))));
  return templates.flatMap(({ name: template, wanted: { metadata, spec } }) =>
    [...mounted]
      .filter((name) => ordinalAfter(`${template}-${set}-`, name) !== undefined && !existing.includes(name))
      .map((name) => ({ ...Kinds.Claim, metadata: { ...metadata, namespace, name }, spec })),
  );
}

export async function claimsForJobs(facts: Facts, change: WorkloadChange, jobs: StoppedJob[]): Promise<ObjectPlan> {
  const steps = (await addedClaimsOf(facts, change, jobs)).map((manifest) =>
    step('create', refOf(manifest), {
      title: `Create ${describeRef(refOf(manifest))}, for the Job`,
      action: { type: 'create', manifest, generated: true },
      after: enablersOf(facts, manifest, 'it must allow the PVC'),
    }),
  );
  return steps.length > 0 ? { procedure: sideBySide(steps) } : {};
}
