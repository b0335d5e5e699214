// A Service that selects nothing is accepted, and answers nobody.

import { groupBy } from '../../base/grouping.js';
import type { Problem } from '../../base/problem.js';
import { mayRunPods } from '../../kube/custom-resources.js';
import { isCustom, isKind, Kinds, type Pod, type Service, WORKLOAD_KINDS } from '../../kube/kinds.js';
import { type KubeObject, keyOf, keyOfObject, type ObjectRef, refOf } from '../../kube/object.js';
import { belongsTo, isActive, podTemplateOf, startsPods } from '../../kube/pods.js';
import { findsPortOf, labelsOfPods, selectsPodsOf, serviceSelects } from '../../kube/services.js';
import { ordinalOf, ordinalsOf } from '../../kube/statefulsets.js';
import type { Change } from '../../plan/model.js';
import type { Desired } from '../desired/desired.js';
import { Unreadable } from '../facts/cluster-reader.js';
import { changesSelector, type Facts, objectAfterwards } from '../facts/facts.js';
import { isApplication } from '../facts/reconciled.js';
import { combine, combineAll, consequence, type Remarks, risk, unchecked, warn } from '../procedure/object-plan.js';

/** Only Services that exist are checked: a new one may be for pods that an operator will make. */
export async function checkEmptiedServices(facts: Facts): Promise<Remarks> {
  const { desired, unselected, changes, reader } = facts;
  const edited = [...changes.values()].filter((change) => mayLeaveServices(facts, change)).map(({ object }) => object);
  const editedIn = groupBy(edited, ({ namespace }) => namespace);
  const services = [...desired.values(), ...unselected.values()].filter(({ key, ref }) => {
    const live = isKind(ref, Kinds.Service) ? reader.live(ref) : undefined;
    const losesPods = (workload: ObjectRef): boolean => {
      const afterwards = objectAfterwards(facts, workload);
      // A workload that is scaled to 0 is down on purpose.
      const isStopped = afterwards !== undefined && !startsPods(afterwards);
      return reaches(live, reader.live(workload)) && !reaches(live, afterwards) && !isStopped;
    };
    const isRedirected = changes.get(key)?.fields.some(({ path }) => path[1] === 'selector' || path[1] === 'ports');
    return live && (isRedirected || editedIn.get(ref.namespace)?.some(losesPods));
  });
  const checks = services.map((one) => checkService(facts, one, editedIn.get(one.ref.namespace) ?? []));
  return combineAll(await Promise.all(checks));
}

function mayLeaveServices({ state }: Facts, { action, object, fields }: Change): boolean {
  if (!isKind(object, ...WORKLOAD_KINDS)) return false;
  // The pods of an unfinished recreation may have other labels than its template.
  return action === 'delete' || state.holds.has(keyOf(object)) || fields.some(({ path }) => path[0] === 'spec');
}

/** `user`: a pod, or what makes pods. */
const reaches = (service: Service | undefined, user: KubeObject | undefined): boolean =>
  selectsPodsOf(service, user) && findsPortOf(service, user);

async function checkService(facts: Facts, service: Desired, edited: ObjectRef[]): Promise<Remarks> {
  const { reader, changes } = facts;
  const { ref } = service;
  const [before, after]: (Service | undefined)[] = [reader.live(ref), objectAfterwards(facts, ref)];
  const neighbours = neighboursOf(facts, ref);
  // A webhook may add a container, and the port with it, so a port is lost only if a template had it.
  const hadPort =
    neighbours.some((one) => reaches(before, reader.live(refOf(one)))) ||
    edited.some((one) => reaches(before, reader.live(one)));
  const serves = hadPort ? reaches : selectsPodsOf;
  const mayGetPods = neighbours.some((one) => serves(after, one) || (changes.has(keyOfObject(one)) && isOperated(one)));
  if (mayGetPods || !hasSelector(after)) return {};
  const lacksPort = neighbours.some((one) => selectsPodsOf(after, one));
  if (reader.isAssumed && !lacksPort && neighbours.some((one) => mayBeLabelledFor(after, one))) return {};

  const listed = await reader.list(Kinds.Pod, ref.namespace);
  if (listed instanceof Unreadable) return unchecked(service, 'that its selector will match a pod', listed.reason);
  const pods: Pod[] = listed.filter(isActive);
  if (pods.some((pod) => serves(after, podAfterwards(facts, pod, edited)))) return {};
  const [message, next] = lacksPort
    ? [
        "The Service's pods will have no port of the name that its targetPort gives.",
        "Check it against the names of their containers' ports.",
      ]
    : [`The Service's selector, ${selectorOf(after)}, will match no pod.`, NEXT];
  if (!pods.some((pod) => serviceSelects(before, pod.metadata.labels)))
    return changesSelector(facts, service.key) ? warn('selects-nothing', service, message, next) : {};
  return combine(
    risk('selects-nothing', service, message, next),
    consequence('downtime', ref, 'loses all its endpoints'),
  );
}

/** A label that is in no template, such as a member's role, is put on the next pod too. */
function podAfterwards(facts: Facts, pod: Pod, edited: ObjectRef[]): Pod | undefined {
  const maker = edited.find((workload) => belongsTo(pod, workload));
  if (!maker) return pod;
  const [was, is] = [facts.reader.live(maker), objectAfterwards(facts, maker)];
  if (!is || (isKind(is, Kinds.StatefulSet) && !ordinalsOf(is).includes(ordinalOf(pod)))) return undefined;
  const added = Object.entries(pod.metadata.labels ?? {}).filter(([name]) => !(name in labelsOfPods(was)));
  const labels = { ...Object.fromEntries(added), ...labelsOfPods(is) };
  return { ...pod, metadata: { ...pod.metadata, labels }, spec: podTemplateOf(is)?.spec };
}

/** Only a cluster shows the labels that an operator or a sidecar puts on pods. */
function mayBeLabelledFor(service: Service | undefined, neighbour: KubeObject): boolean {
  const [labels, selector] = [labelsOfPods(neighbour), service?.spec?.selector ?? {}];
  const known = Object.keys(selector).filter((name) => name in labels || name.includes('kubernetes.io/pod-'));
  return isOperated(neighbour) || (known.length > 0 && known.every((name) => labels[name] === selector[name]));
}

/** For `status`. A Service may be for pods that are not the target's, so it counts only beside a workload that is. */
export async function emptyServicesOf(facts: Facts): Promise<Problem[]> {
  const checks = [...facts.desired.values()].map(async ({ ref, origin }) => {
    const live: Service | undefined = isKind(ref, Kinds.Service) ? facts.reader.live(ref) : undefined;
    const neighbours = hasSelector(live) ? neighboursOf(facts, ref) : [];
    if (!neighbours.some((one) => isKind(one, ...WORKLOAD_KINDS) && startsPods(one))) return [];
    const isIdle = (one: KubeObject): boolean => (isCustom(one) || !startsPods(one)) && mayBeLabelledFor(live, one);
    if (neighbours.some((one) => selectsPodsOf(live, one) || isIdle(one))) return [];
    const pods = await facts.reader.list(Kinds.Pod, ref.namespace);
    if (pods instanceof Unreadable || pods.some((pod) => serviceSelects(live, pod.metadata.labels))) return [];
    const message = `The Service's selector, ${selectorOf(live)}, matches no pod.`;
    return { code: 'selects-nothing' as const, message, next: NEXT, object: ref, origin };
  });
  return (await Promise.all(checks)).flat();
}

const NEXT = "Check it against the labels of its pods' template. If its workload has left, take it out of git too.";

/** As the plan leaves them: what `--only` leaves out stays as it is. */
function neighboursOf({ desired, unselected, reader }: Facts, { namespace }: ObjectRef): KubeObject[] {
  const inNamespace = (some: Facts['desired']): Desired[] =>
    [...some.values()].filter(({ ref }) => ref.namespace === namespace);
  return [
    ...inNamespace(desired).map(({ manifest }) => manifest),
    ...inNamespace(unselected).flatMap(({ ref }) => reader.live(ref) ?? []),
  ];
}

/** What an application makes is in the plan, and so is known by itself. */
const isOperated = (object: KubeObject): boolean => isCustom(object) && !isApplication(object) && mayRunPods(object);

const selectorOf = (service: Service | undefined): string =>
  Object.entries(service?.spec?.selector ?? {})
    .map(([name, value]) => `${name}=${value}`)
    .join();

const hasSelector = (service: Service | undefined): boolean =>
  selectorOf(service) !== '' && service?.spec?.type !== 'ExternalName';
