// A webhook is registered once its backend answers, and before the objects that it would stop.
import { isKind, itemsOf, Kinds, WEBHOOK_KINDS, type Webhook, type WebhookConfiguration } from '../../kube/kinds.js';
import { describeRef, keyOf, type ObjectRef } from '../../kube/object.js';
import type { Desired } from '../desired/desired.js';
import { scopeOf } from '../objects/hooks.js';
import { gateOn } from '../procedure/gate-parts.js';
import { Rank } from '../procedure/placement.js';
import { step } from '../procedure/procedure.js';
import { compileWait } from '../steps/compile.js';
import { type Edge, edgesBetween, type Graph, type UnorderedStep } from '../steps/graph.js';
import { backendsOf, failClosed, hasRightsOn, intercepts, neededBy } from './interception.js';
import { merged, type OrderFacts, type Ordering, objectAfter } from './ordering.js';

export async function orderWebhooks(facts: OrderFacts, graph: Graph): Promise<Ordering> {
  const all = [...facts.desired.values()];
  const configurations = all.filter(({ ref }) => isKind(ref, ...WEBHOOK_KINDS));
  const { steps, edges } = merged(await Promise.all(configurations.map((one) => orderAround(facts, graph, all, one))));
  // Several configurations may wait for one backend.
  return { steps: [...new Map(steps.map((wait) => [wait.id, wait])).values()], edges };
}

async function orderAround(facts: OrderFacts, graph: Graph, all: Desired[], configuration: Desired): Promise<Ordering> {
  const { key, ref, manifest, annotations, release } = configuration;
  const own = graph.anchors.get(key);
  const webhooks = failClosed(manifest);
  const services = servicesOf(webhooks).map((service) => ({ service, backends: backendsOf(facts, all, service) }));
  const waits = services
    .filter(({ backends }) => annotations.wait && (own || backends.some((backend) => facts.changes.has(backend.key))))
    .map(({ service, backends }) => {
      const wait = waitForEndpoints(graph, service, backends);
      const registers = backends.some((backend) => registersItself(all, backend)) ? [] : (own?.first ?? []);
      const need = { until: 'open' as const, reason: 'its backend must answer first', rank: Rank.backend };
      return { steps: [wait.step], edges: [...wait.edges, ...edgesBetween(registers, [wait.step.id], need)] };
    });
  if (!own && waits.length === 0) return {};

  const answering = waits.flatMap(({ steps }) => steps.map(({ id }) => id));
  const backends = services.flatMap((one) => one.backends);
  const needed = await neededBy(facts, all, backends);
  const finishers = hooksThatFinish(facts, configuration);
  const afterWebhook = (other: Desired): Edge[] => {
    const checked = { until: 'open' as const, reason: `${describeRef(ref)} checks it`, rank: Rank.intercepted };
    if (finishers.length > 0 && other.release === release) {
      const reason = "it would refuse that, until its release's hooks have run";
      return objectAfter(graph, key, other.key, { ...checked, until: 'written', reason });
    }
    return [
      ...finishers.flatMap((hook) => objectAfter(graph, other.key, hook.key, checked)),
      ...objectAfter(graph, other.key, key, { ...checked, until: 'written' }),
      ...edgesBetween(graph.anchors.get(other.key)?.first ?? [], answering, checked),
    ];
  };
  const others = all.filter((other) => facts.changes.has(other.key) && !needed.has(other));
  const isStopped = await Promise.all(others.map((other) => intercepts(facts, webhooks, other)));
  const intercepted = others.filter((_other, at) => isStopped[at]);
  return merged([...waits, { edges: intercepted.flatMap(afterWebhook) }]);
}

/** Charts such as ingress-nginx create a webhook with no CA, and leave that to a hook that comes after the release. */
function hooksThatFinish(facts: OrderFacts, configuration: Desired): Desired[] {
  const { key, manifest, release } = configuration;
  const lacksCa = itemsOf((manifest as WebhookConfiguration).webhooks).some((one) => !one.clientConfig?.caBundle);
  if (!release || !lacksCa || facts.changes.get(key)?.action !== 'create') return [];
  return scopeOf(facts, configuration).filter((one) => facts.hookPhases.get(one.key) === 'post');
}

function servicesOf(webhooks: Webhook[]): ObjectRef[] {
  const services = webhooks.flatMap((webhook) => webhook.clientConfig?.service ?? []);
  const refs = services.map(({ namespace, name }) => ({ ...Kinds.Service, namespace, name }));
  return [...new Map(refs.map((ref) => [keyOf(ref), ref])).values()];
}

function waitForEndpoints(
  { anchors }: Graph,
  service: ObjectRef,
  backends: Desired[],
): { step: UnorderedStep; edges: Edge[] } {
  const selector = { matchLabels: { 'kubernetes.io/service-name': service.name } };
  const queries = { slices: { ...Kinds.EndpointSlice, namespace: service.namespace, selector } };
  const gate = gateOn(service, { type: 'endpoints' }, 'a ready endpoint', { essential: true, queries });
  const wait = compileWait(
    step('answer', service, { title: `Wait for the webhook backend ${describeRef(service)}`, gate }),
  );
  const serving = [keyOf(service), ...backends.map(({ key }) => key)].flatMap((key) => anchors.get(key)?.last ?? []);
  const need = { until: 'open' as const, reason: 'it serves the webhook', rank: Rank.reference };
  return { step: wait, edges: edgesBetween([wait.id], serving, need) };
}

/** Some operators write their own CA into their webhook's configuration, and do not start until it exists. */
function registersItself(all: Desired[], backend: Desired): boolean {
  return hasRightsOn(all, backend, 'webhookconfigurations');
}
