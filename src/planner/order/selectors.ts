// A Service is pointed at other pods only once they are ready.

import { isKind, Kinds, type Service, type Workload } from '../../kube/kinds.js';
import { describeRef, keyOf, type ObjectRef } from '../../kube/object.js';
import { startsPods } from '../../kube/pods.js';
import { type Labels, selectsPodsOf } from '../../kube/services.js';
import { REVISION_LABEL } from '../../kube/statefulsets.js';
import type { Gate, Step } from '../../plan/model.js';
import type { Desired } from '../desired/desired.js';
import { changesSelector, type Facts, getsNewPods } from '../facts/facts.js';
import { combineAll, type Remarks, risk } from '../procedure/object-plan.js';
import { Rank } from '../procedure/placement.js';
import { step } from '../procedure/procedure.js';
import { compileWait } from '../steps/compile.js';
import { edgesBetween, type Graph, type UnorderedStep } from '../steps/graph.js';
import { backendsOf } from './interception.js';
import { merged, type Ordering, objectAfter } from './ordering.js';

export function orderSelectors(facts: Facts, graph: Graph): Ordering {
  const all = [...facts.desired.values()];
  const services = all.filter(({ key, ref }) => isKind(ref, Kinds.Service) && changesSelector(facts, key));
  return merged(services.map((service) => orderSwitch(facts, graph, all, service)));
}

function orderSwitch(facts: Facts, graph: Graph, all: Desired[], service: Desired): Ordering {
  const { reader } = facts;
  const { key, ref, manifest, annotations } = service;
  const { selector, clusterIP } = (manifest as Service).spec ?? {};
  const workloads = backendsOf(facts, all, ref).filter((one) => startsPods(one.manifest));
  // Members find each other through their governing Service, and may not get ready without it.
  const isGoverning =
    clusterIP === 'None' && workloads.some((one) => (one.manifest as Workload).spec?.serviceName === ref.name);
  const willHavePods = (one: Desired): boolean =>
    getsNewPods(facts, one.manifest) || selectsPodsOf(manifest, reader.live(one.ref) ?? one.manifest);
  const live: Service | undefined = reader.live(ref);
  const followsItsPods = ({ key, ref }: Desired): boolean =>
    facts.outcomes.get(key)?.relabelsPods === true &&
    selectsPodsOf(live, reader.live(ref) ?? facts.state.holds.get(key)?.object);
  const isBridged = workloads.some(followsItsPods) || live?.spec?.selector?.[REVISION_LABEL] !== undefined;
  if (isBridged || !workloads.some(willHavePods)) return {};
  const making = { until: 'written' as const, reason: 'it makes those pods', rank: Rank.reference };
  if (isGoverning) return { edges: workloads.flatMap((one) => objectAfter(graph, key, one.key, making)) };
  if (!annotations.wait) return {};

  const wait = waitForPods(ref, selector);
  const need = { until: 'open' as const, reason: 'it is about to select those pods', rank: Rank.backend };
  // A rollout that takes the old pods from the Service leaves it with none by its end, so that cannot be waited for.
  const drains = (one: Desired): boolean =>
    selectsPodsOf(reader.live(ref), reader.live(one.ref)) && !selectsPodsOf(reader.live(ref), one.manifest);
  const written = workloads.flatMap((one) => graph.anchors.get(one.key)?.written ?? []);
  return {
    steps: [wait],
    edges: [
      ...edgesBetween([wait.id], written, making),
      ...edgesBetween(graph.anchors.get(key)?.first ?? [], [wait.id], need),
      ...workloads.flatMap((one) => (drains(one) ? [] : objectAfter(graph, key, one.key, need))),
    ],
  };
}

function waitForPods(service: ObjectRef, matchLabels: Labels | undefined): UnorderedStep {
  const gate: Gate = {
    wants: 'a ready pod that its new selector matches',
    queries: { pods: { ...Kinds.Pod, namespace: service.namespace, selector: { matchLabels } } },
    check: { type: 'serving' },
    essential: true,
  };
  const title = `Wait for the new pods of ${describeRef(service)}`;
  return compileWait(
    step('select', service, { title, gate, wayOut: 'The Service still selects the pods that it did.' }),
  );
}

/** Declared order wins over the wait for new pods, and the Service then has no endpoints for a while. */
export function checkEarlySwitches({ desired, reader }: Facts, steps: Step[]): Remarks {
  const early = steps.flatMap(({ id, object, gate }) => {
    if (!object || gate?.check.type !== 'serving') return [];
    const isAwaited = steps.some(
      (other) => other.object && keyOf(other.object) === keyOf(object) && other.needs.some(({ step }) => step === id),
    );
    return isAwaited ? [] : (desired.get(keyOf(object)) ?? []);
  });
  const message =
    "The Service's selector changes before the pods that it will match are ready, because they are declared to come after it.";
  const next = 'Give it a later sync wave than their workload, or change the selector in a commit of its own.';
  const keepsItsPods = ({ ref, manifest }: Desired): boolean =>
    [...desired.values()].some(
      (one) => one.ref.namespace === ref.namespace && selectsPodsOf(manifest, reader.live(one.ref)),
    );
  return combineAll(
    early.filter((service) => !keepsItsPods(service)).map((service) => risk('selects-nothing', service, message, next)),
  );
}
