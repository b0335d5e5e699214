// A webhook is registered once its backend answers, and before the objects that it checks.
import {
  type Binding,
  isKind,
  itemsOf,
  Kinds,
  type Service,
  WEBHOOK_KINDS,
  type WebhookConfiguration,
  WORKLOAD_KINDS,
} from '../../kube/kinds.js';
import { describeRef, groupOf, keyOf, type ObjectRef } from '../../kube/object.js';
import { podTemplateOf } from '../../kube/pods.js';
import { selects } from '../../kube/selector.js';
import type { Step } from '../../plan/model.js';
import type { Desired } from '../desired.js';
import type { Context } from '../draft.js';
import { gateOn } from '../gate-parts.js';
import { scopeOf } from '../operations/hooks.js';
import { linkUnits, Rank } from './link.js';
import { accountsBoundBy } from './references.js';

export function orderWebhooks(context: Context): void {
  const { desired, draft } = context;
  const all = [...desired.values()];
  const answering = new Map<string, Step>();
  for (const configuration of all.filter(({ ref }) => isKind(ref, ...WEBHOOK_KINDS))) {
    const unit = draft.units.get(configuration.key);
    const waits: Step[] = [];
    const backends = new Set<Desired>();
    for (const service of servicesOf(configuration.manifest)) {
      const serving = backendsOf(context, all, service);
      for (const backend of serving) backends.add(backend);
      if (!configuration.directives.wait || !(unit || serving.some(({ key }) => draft.changes.has(key)))) continue;
      const wait = answering.get(keyOf(service)) ?? waitForEndpoints(context, service, serving);
      answering.set(keyOf(service), wait);
      waits.push(wait);
      if (serving.some((backend) => registersItself(all, backend))) continue;
      for (const first of unit?.first ?? [])
        draft.need(first, wait, 'its backend must answer first', 'open', Rank.backend);
    }
    if (!unit && waits.length === 0) continue;

    const finishers = hooksThatFinish(context, configuration);
    for (const other of all) {
      if (!draft.changes.has(other.key) || backends.has(other) || !intercepts(context, configuration.manifest, other))
        continue;
      if (finishers.length > 0 && other.release === configuration.release) {
        const tooEarly = "it would refuse that, until its release's hooks have run";
        linkUnits(context, configuration.key, other.key, tooEarly, 'written', Rank.intercepted);
        continue;
      }
      const reason = `${describeRef(configuration.ref)} checks it`;
      for (const hook of finishers) linkUnits(context, other.key, hook.key, reason, 'open', Rank.intercepted);
      linkUnits(context, other.key, configuration.key, reason, 'written', Rank.intercepted);
      for (const first of draft.units.get(other.key)?.first ?? []) {
        for (const wait of waits) draft.need(first, wait, reason, 'open', Rank.intercepted);
      }
    }
  }
}

/** Charts such as ingress-nginx create a webhook with no CA, and leave that to a hook that comes after the release. */
function hooksThatFinish(context: Context, configuration: Desired): Desired[] {
  const { draft } = context;
  const { key, manifest, release } = configuration;
  const lacksCa = itemsOf((manifest as WebhookConfiguration).webhooks).some((one) => !one.clientConfig?.caBundle);
  if (!release || !lacksCa || draft.changes.get(key)?.action !== 'create') return [];
  return scopeOf(context, configuration).filter((one) => draft.units.get(one.key)?.phase === 'post');
}

function servicesOf({ webhooks }: WebhookConfiguration): ObjectRef[] {
  const services = itemsOf(webhooks).flatMap((webhook) => webhook.clientConfig?.service ?? []);
  const refs = services.map(({ namespace, name }) => ({ ...Kinds.Service, namespace, name }));
  return [...new Map(refs.map((ref) => [keyOf(ref), ref])).values()];
}

function backendsOf({ desired }: Context, all: Desired[], service: ObjectRef): Desired[] {
  const matchLabels = (desired.get(keyOf(service))?.manifest as Service | undefined)?.spec?.selector;
  if (!matchLabels) return [];
  const workloads = all.filter(({ ref }) => ref.namespace === service.namespace && isKind(ref, ...WORKLOAD_KINDS));
  return workloads.filter(({ manifest }) => selects({ matchLabels }, podTemplateOf(manifest)?.metadata?.labels));
}

function waitForEndpoints({ draft }: Context, service: ObjectRef, backends: Desired[]): Step {
  const selector = { matchLabels: { 'kubernetes.io/service-name': service.name } };
  const queries = { slices: { ...Kinds.EndpointSlice, namespace: service.namespace, selector } };
  const gate = gateOn(service, { type: 'endpoints' }, 'a ready endpoint', { essential: true, queries });
  const step = draft.step('answer', service, { title: `Wait for the webhook backend ${describeRef(service)}`, gate });
  for (const key of [keyOf(service), ...backends.map((backend) => backend.key)]) {
    const last = draft.units.get(key)?.last;
    if (last) draft.need(step, last, 'it serves the webhook', 'open', Rank.reference);
  }
  return step;
}

/** Some operators write their own CA into their webhook's configuration, and do not start until it exists. */
function registersItself(all: Desired[], backend: Desired): boolean {
  const account = podTemplateOf(backend.manifest)?.spec?.serviceAccountName;
  const isBackend = ({ name, namespace }: ObjectRef): boolean =>
    name === account && namespace === backend.ref.namespace;
  const bindings = all.filter(
    ({ ref, manifest }) => isKind(ref, Kinds.ClusterRoleBinding) && accountsBoundBy(manifest).some(isBackend),
  );
  const roles = bindings.map(({ manifest }) => (manifest as Binding).roleRef?.name);
  return all.some(
    ({ ref, manifest }) =>
      ref.kind === 'ClusterRole' &&
      roles.includes(ref.name) &&
      JSON.stringify(manifest.rules ?? []).includes('webhookconfigurations'),
  );
}

function intercepts({ catalog }: Context, { webhooks }: WebhookConfiguration, { ref, manifest }: Desired): boolean {
  if (isKind(ref, ...WEBHOOK_KINDS)) return false;
  const touched = [
    [groupOf(ref.apiVersion), catalog.find(ref)?.plural],
    ...(podTemplateOf(manifest) ? [['', 'pods']] : []),
  ];
  const lists = (names: string[] | undefined, name: string | undefined): boolean =>
    itemsOf(names).some((one) => one === name || one === '*' || one === '*/*');
  const rules = itemsOf(webhooks).flatMap((webhook) => itemsOf(webhook.rules));
  return rules.some((rule) =>
    touched.some(([group, plural]) => lists(rule.apiGroups, group) && lists(rule.resources, plural)),
  );
}
