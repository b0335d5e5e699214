// A Service that selects nothing is accepted, and answers nobody.
import { groupBy } from '../../base/grouping.js';
import { isCustom, isKind, Kinds, type Pod, type Service, WORKLOAD_KINDS } from '../../kube/kinds.js';
import type { ObjectRef } from '../../kube/object.js';
import { belongsTo, isActive } from '../../kube/pods.js';
import { type Labels, labelsOfPods, serviceSelects } from '../../kube/services.js';
import type { Change } from '../../plan/model.js';
import type { Desired } from '../desired/desired.js';
import { Unreadable } from '../facts/cluster-reader.js';
import { changesSelector, type Facts, objectAfterwards } from '../facts/facts.js';
import { combine, combineAll, consequence, type Remarks, unchecked, warn } from '../procedure/object-plan.js';

/** Only Services that exist are checked: a new one may be for pods that an operator will make. */
export async function warnOfEmptyServices(facts: Facts): Promise<Remarks> {
  const { desired, changes, reader } = facts;
  const relabelled = [...changes.values()].filter(relabelsPods).map(({ object }) => object);
  const relabelledIn = groupBy(relabelled, ({ namespace }) => namespace);
  const services = [...desired.values()].filter(({ key, ref }) => {
    const live = isKind(ref, Kinds.Service) ? reader.live(ref) : undefined;
    const losesPods = (workload: ObjectRef): boolean => serviceSelects(live, labelsOfPods(reader.live(workload)));
    return live && (changesSelector(facts, key) || relabelledIn.get(ref.namespace)?.some(losesPods));
  });
  const warnings = services.map((one) => warnIfEmpty(facts, one, relabelledIn.get(one.ref.namespace) ?? []));
  return combineAll(await Promise.all(warnings));
}

function relabelsPods({ action, object, fields }: Change): boolean {
  if (!isKind(object, ...WORKLOAD_KINDS)) return false;
  return action === 'delete' || fields.some(({ path }) => path[0] === 'spec' && path[3] === 'labels');
}

async function warnIfEmpty(facts: Facts, service: Desired, relabelled: ObjectRef[]): Promise<Remarks> {
  const { reader, desired, changes } = facts;
  const { ref } = service;
  const after: Service | undefined = objectAfterwards(facts, ref);
  const neighbours = [...desired.values()].filter((other) => other.ref.namespace === ref.namespace);
  const mayGetPods = neighbours.some(({ key, ref, manifest }) =>
    isCustom(ref) ? changes.has(key) : serviceSelects(after, labelsOfPods(manifest)),
  );
  if (mayGetPods || Object.keys(after?.spec?.selector ?? {}).length === 0) return {};

  const listed = await reader.list(Kinds.Pod, ref.namespace);
  if (listed instanceof Unreadable) return unchecked(service, 'that its selector will match a pod', listed.reason);
  const pods: Pod[] = listed.filter(isActive);
  // A label that is in no template, such as a member's role, is put on the next pod too.
  const labelsAfterwards = (pod: Pod): Labels | undefined => {
    const maker = relabelled.find((workload) => belongsTo(pod, workload));
    if (!maker) return pod.metadata.labels;
    const [was, is] = [reader.live(maker), objectAfterwards(facts, maker)];
    const added = Object.entries(pod.metadata.labels ?? {}).filter(([name]) => !(name in labelsOfPods(was)));
    return is ? { ...Object.fromEntries(added), ...labelsOfPods(is) } : {};
  };
  if (pods.some((pod) => serviceSelects(after, labelsAfterwards(pod)))) return {};
  const servesNow = pods.some((pod) => serviceSelects(reader.live(ref), pod.metadata.labels));
  const selector = Object.entries(after?.spec?.selector ?? {}).map(([name, value]) => `${name}=${value}`);
  const message = `The Service's selector, ${selector.join()}, will match no pod.`;
  return combine(
    warn('selects-nothing', service, message, "Check it against the labels of its pods' template."),
    servesNow && consequence('downtime', ref, 'loses all its endpoints'),
  );
}
