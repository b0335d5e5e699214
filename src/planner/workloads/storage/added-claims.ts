// A controller makes the claims of a new template only for a pod. A Job that is to fill them needs them before that.

import { templatesOf } from '../../../kube/claims.js';
import { type Claim, Kinds } from '../../../kube/kinds.js';
import { describeRef, refOf } from '../../../kube/object.js';
import { mountedClaims } from '../../../kube/pods.js';
import { ordinalAfter } from '../../../kube/statefulsets.js';
import { orNone } from '../../facts/or-none.js';
import { enablersOf } from '../../objects/growth.js';
import type { ObjectPlan } from '../../procedure/object-plan.js';
import { sideBySide, step } from '../../procedure/procedure.js';
import type { WorkloadFacts } from '../workload-facts.js';

export function addedClaimsOf({ workload, recreation, claims, dueJobs }: WorkloadFacts): Claim[] {
  const { namespace, name: set } = workload.ref;
  const templates = templatesOf(workload.manifest).filter(({ name }) => recreation?.added.includes(name));
  if (templates.length === 0) return [];
  const existing = orNone(claims).map(({ metadata }) => metadata.name);
  const mounted = new Set(dueJobs.flatMap(({ runs }) => runs.flatMap(({ job }) => mountedClaims(job.manifest))));
  return templates.flatMap(({ name: template, wanted: { metadata, spec } }) =>
    [...mounted]
      .filter((name) => ordinalAfter(`${template}-${set}-`, name) !== undefined && !existing.includes(name))
      .map((name) => ({ ...Kinds.Claim, metadata: { ...metadata, namespace, name }, spec })),
  );
}

export function claimsForJobs(facts: WorkloadFacts): ObjectPlan {
  const steps = addedClaimsOf(facts).map((manifest) =>
    step('create', refOf(manifest), {
      title: `Create ${describeRef(refOf(manifest))}, for the Job`,
      action: { type: 'create', manifest, generated: true },
      after: enablersOf(facts, manifest, 'it must allow the PVC'),
    }),
  );
  return { procedure: sideBySide(steps) };
}
