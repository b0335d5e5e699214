// A controller makes the claims of a new template only for a pod: once the old one has gone, and too late for a Job.

import { distinct } from '../../../base/grouping.js';
import { requestOf, templatesOf } from '../../../kube/claims.js';
import { type Claim, Kinds } from '../../../kube/kinds.js';
import { describeRef, keyOfObject, refOf } from '../../../kube/object.js';
import { mountedClaims } from '../../../kube/pods.js';
import { ordinalAfter, ordinalsOf } from '../../../kube/statefulsets.js';
import { checkQuotas } from '../../checks/expansion.js';
import { checkAdmission, checkClass } from '../../checks/new-claims.js';
import { orNone } from '../../facts/or-none.js';
import { enablersOf } from '../../objects/growth.js';
import { combineAll, type ObjectPlan, type Remarks } from '../../procedure/object-plan.js';
import { sideBySide, step } from '../../procedure/procedure.js';
import type { WorkloadFacts } from '../workload-facts.js';

/** `namesFor`: the names of the claims that are wanted of a template, from how they begin. */
function newClaimsOf({ workload, recreation, claims }: WorkloadFacts, namesFor: (prefix: string) => string[]): Claim[] {
  const { namespace, name: set } = workload.ref;
  const templates = templatesOf(workload.manifest).filter(({ name }) => recreation?.added.includes(name));
  return templates.flatMap(({ name: template, wanted: { metadata, spec } }) =>
    namesFor(`${template}-${set}-`)
      .filter((name) => !orNone(claims).some((claim) => claim.metadata.name === name))
      .map((name) => ({ ...Kinds.Claim, metadata: { ...metadata, namespace, name }, spec })),
  );
}

/** Those that a Job mounts. */
export function addedClaimsOf(facts: WorkloadFacts): Claim[] {
  return newClaimsOf(facts, (prefix) => {
    const mounted = facts.dueJobs.flatMap(({ runs }) => runs.flatMap(({ job }) => mountedClaims(job.manifest)));
    return distinct(mounted).filter((name) => ordinalAfter(prefix, name) !== undefined);
  });
}

export async function checkAddedClaims(facts: WorkloadFacts): Promise<Remarks> {
  const { workload, afterwards, desired, moves } = facts;
  const added = newClaimsOf(facts, (prefix) => ordinalsOf(afterwards).map((ordinal) => prefix + ordinal)).filter(
    (claim) => !desired.has(keyOfObject(claim)) && !moves.byDestination.has(keyOfObject(claim)),
  );
  const samples = new Map(added.map((claim) => [claim.spec, claim])).values();
  const requests = added.map((claim) => ({ claim, size: requestOf(claim), isNew: true }));
  const checks = [...samples].flatMap((one) => [
    checkClass(facts, workload, one),
    checkAdmission(facts, workload, one),
  ]);
  return combineAll(await Promise.all([...checks, checkQuotas(facts, workload, 'Adding a volume', requests)]));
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
