// `move-data: rebuild`: each member in turn gives up its claims, starts on empty ones, and catches up from its peers.

import { listOf } from '../../../base/wording.js';
import { requestOf, templatesOf } from '../../../kube/claims.js';
import { Kinds, type Pod } from '../../../kube/kinds.js';
import { Annotation } from '../../../kube/marks.js';
import { refOf } from '../../../kube/object.js';
import { belongsTo, mountedClaims } from '../../../kube/pods.js';
import { Unreadable } from '../../facts/cluster-reader.js';
import { templatesFor } from '../../facts/jobs.js';
import type { Transfer } from '../../facts/move.js';
import { checkRebuilds } from '../../moves/checks.js';
import { claimInPlaceOf } from '../../moves/new-claims.js';
import { block, combineAll, fate, type Remarks, unchecked } from '../../procedure/object-plan.js';
import type { WorkloadFacts } from '../workload-facts.js';

export async function checkRebuild(facts: WorkloadFacts, stops: boolean): Promise<Remarks> {
  const { workload, rebuilt, members } = facts;
  if (rebuilt.length === 0) return {};
  const refuse = (why: string, next: string): Remarks =>
    block('cannot-move', workload, `The StatefulSet's members cannot be rebuilt: ${why}.`, next);
  const copy = `To copy its data while it is stopped, write ${Annotation.moveData}: copy`;
  if (stops || facts.comparison?.replaces) return refuse('this plan also stops them all', 'Do that in another commit.');
  if (members.length < 2) return refuse('it has no second running member to take the data from', copy);
  if (workload.annotations.moveData && templatesFor(facts, workload.key, 'memberCheck').length === 0) {
    const next = `Add a Job with ${Annotation.memberCheck}: StatefulSet/${workload.ref.name}, which succeeds once a member has all the data.`;
    return refuse('an empty member is ready too, and nothing says when it has caught up', `${next}\n${copy}`);
  }

  const wanted = new Map(templatesOf(workload.manifest).map((template) => [template.name, template.wanted]));
  const transfers = rebuilt.map(({ claim, template }): Transfer => {
    const source = { ref: refOf(claim), claim, isClaimed: true };
    const spec = wanted.get(template)?.spec ?? {};
    return { subject: workload, source, by: 'copy', to: claimInPlaceOf(claim, source.ref, spec) };
  });
  const rows = transfers.map(({ source, to }) => {
    const place = `${requestOf(to)}${to.spec?.storageClassName ? ` of the class ${to.spec.storageClassName}` : ''}`;
    return fate('moves', source.claim, `is rebuilt from its peers on ${place}; its old volume is kept`);
  });
  return combineAll([...rows, await checkRebuilds(facts, transfers), await refuseOtherPods(facts)]);
}

/** A PVC does not go while any pod names it, even one that has ended, and its member would wait for it with no pod. */
async function refuseOtherPods({ workload, rebuilt, reader }: WorkloadFacts): Promise<Remarks> {
  const { namespace } = workload.ref;
  const pods: Pod[] | Unreadable = await reader.list(Kinds.Pod, namespace);
  if (pods instanceof Unreadable) return unchecked(workload, 'who else mounts its PVCs', pods.reason);
  const given = rebuilt.map(({ claim }) => claim.metadata.name);
  const names = pods
    .filter(
      (pod) =>
        pod.spec?.nodeName && !belongsTo(pod, workload.ref) && mountedClaims(pod).some((name) => given.includes(name)),
    )
    .map(({ metadata }) => metadata.name);
  const message = `The members cannot give up their PVCs while ${listOf(names)} names one, even after that pod has ended.`;
  const next = `Once it has ended, run: kubectl delete pod ${names.join(' ')} -n ${namespace}`;
  return names.length > 0 ? block('claim-mounted', workload, message, next) : {};
}
