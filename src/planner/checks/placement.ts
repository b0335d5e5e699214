import { jsonEqual } from '../../kube/json.js';
import { type Claim, isKind, Kinds, type Workload } from '../../kube/kinds.js';
import { canBeMet, describeTerms, inAll, termsOfPod } from '../../kube/placement.js';
import { podTemplateOf } from '../../kube/pods.js';
import { Unreadable } from '../facts/cluster-reader.js';
import type { Facts } from '../facts/facts.js';
import { claimsOfEachPod, nodesReaching } from '../facts/placement.js';
import { block, type Remarks, type Subject, unchecked } from '../procedure/object-plan.js';

/** Only a contradiction is certain: a cluster may add a node on demand. The apply has the scheduler judge the rest. */
export async function checkPlacement(
  facts: Facts,
  subject: Subject,
  { wanted, running, claims }: { wanted: Workload; running?: Workload; claims: Claim[] },
): Promise<Remarks> {
  const [asked, before] = [wanted, running].map((one) => one && termsOfPod(podTemplateOf(one)?.spec));
  const isJob = isKind(wanted, Kinds.Job);
  if (claims.length === 0 || (!isJob && (!asked || jsonEqual(asked, before)))) return {};
  const volumes = await facts.reader.list(Kinds.Volume, undefined);
  // A Job that gets no node is undone.
  if (volumes instanceof Unreadable)
    return isJob ? {} : unchecked(subject, 'that its pods can reach their volumes', volumes.reason);
  for (const own of claimsOfEachPod(wanted, claims)) {
    const reached = await nodesReaching(facts, own);
    if (!reached || canBeMet(inAll([asked, reached]))) continue;
    const names = own.map(({ metadata }) => metadata.name).join(' and ');
    const message = `The pod on ${names} could never be scheduled. ${asked ? `It asks for a node with ${describeTerms(asked)}, and its` : 'Its'} data is on nodes with ${describeTerms(reached)}.`;
    const next = 'Let its pods be where their volumes are. Only the database itself can take its data elsewhere.';
    return block('pod-refused', subject, message, next);
  }
  return {};
}
