// Which objects a webhook would really stop, and which its own backend cannot start without.
import {
  type Binding,
  isCustom,
  isKind,
  itemsOf,
  Kinds,
  type Service,
  WEBHOOK_KINDS,
  type Webhook,
  type WebhookConfiguration,
  WORKLOAD_KINDS,
} from '../../kube/kinds.js';
import { groupOf, type KubeObject, keyOf, type ObjectRef } from '../../kube/object.js';
import { needsOf } from '../../kube/pod-needs.js';
import { containersOf, podTemplateOf } from '../../kube/pods.js';
import { selects } from '../../kube/selector.js';
import { type Labels, labelsOfPods, selectsPodsOf } from '../../kube/services.js';
import type { Desired } from '../desired/desired.js';
import { accountsBoundBy } from '../desired/references.js';
import { Unreadable } from '../facts/cluster-reader.js';
import type { Facts } from '../facts/facts.js';

interface AdmissionRequest {
  group: string;
  plural: string | undefined;
  operation: string;
  labels: (Labels | undefined)[];
}

/** The webhooks that refuse a request when their backend does not answer. */
export function failClosed({ webhooks }: WebhookConfiguration): Webhook[] {
  return itemsOf(webhooks).filter(({ failurePolicy }) => failurePolicy !== 'Ignore');
}

export async function intercepts(facts: Facts, webhooks: Webhook[], { key, ref, manifest }: Desired): Promise<boolean> {
  if (isKind(ref, ...WEBHOOK_KINDS)) return false;
  const { catalog, changes, reader } = facts;
  const operation = /create|replace/.test(changes.get(key)?.action ?? '') ? 'CREATE' : 'UPDATE';
  const labels = [manifest, reader.live(ref) ?? manifest].map(({ metadata }) => metadata.labels);
  const requests = [{ group: groupOf(ref.apiVersion), plural: catalog.find(ref)?.plural, operation, labels }];
  if (podTemplateOf(manifest))
    requests.push({ group: '', plural: 'pods', operation: 'CREATE', labels: [labelsOfPods(manifest)] });
  const scope = ref.namespace ? 'Namespaced' : 'Cluster';
  const matching = webhooks.filter((webhook) => requests.some((request) => matches(webhook, request, scope)));
  const namespace = isKind(ref, Kinds.Namespace) ? ref.name : ref.namespace;
  const around = matching.length > 0 && namespace ? await labelsOfNamespace(facts, namespace) : undefined;
  return matching.some(({ namespaceSelector }) => !around || selects(namespaceSelector ?? {}, around));
}

function matches({ rules, objectSelector }: Webhook, request: AdmissionRequest, ownScope: string): boolean {
  const lists = (names: string[] | undefined, name: string | undefined): boolean =>
    itemsOf(names).some((one) => one === name || one === '*' || one === '*/*');
  if (!request.labels.some((labels) => selects(objectSelector ?? {}, labels))) return false;
  return itemsOf(rules).some(
    ({ apiGroups, resources, operations, scope = '*' }) =>
      lists(apiGroups, request.group) &&
      lists(resources, request.plural) &&
      lists(operations, request.operation) &&
      lists([scope], ownScope),
  );
}

/** Undefined if the namespace cannot be read. */
async function labelsOfNamespace({ desired, reader }: Facts, name: string): Promise<Labels | undefined> {
  const ref = { ...Kinds.Namespace, name };
  const live = await reader.get(ref);
  if (live instanceof Unreadable) return undefined;
  const inGit = desired.get(keyOf(ref))?.manifest;
  return { ...live?.metadata.labels, ...inGit?.metadata.labels, 'kubernetes.io/metadata.name': name };
}

export function backendsOf({ desired }: Facts, all: Desired[], service: ObjectRef): Desired[] {
  const manifest: Service | undefined = desired.get(keyOf(service))?.manifest;
  const workloads = all.filter(({ ref }) => ref.namespace === service.namespace && isKind(ref, ...WORKLOAD_KINDS));
  return workloads.filter((one) => selectsPodsOf(manifest, one.manifest));
}

/** The backends, the servers that they name, and whatever may be what makes a Secret or ConfigMap that they lack. */
export async function neededBy(facts: Facts, all: Desired[], backends: Desired[]): Promise<Set<Desired>> {
  const needed = new Set(backends);
  for (const { ref, manifest } of needed) {
    const containers = containersOf(podTemplateOf(manifest)?.spec);
    const words = JSON.stringify(containers.map(({ command, args, env }) => [command, args, env])).split(/[^\w-]+/);
    const named = all.filter((one) => isKind(one.ref, Kinds.Service) && words.includes(one.ref.name));
    const lacking = await lackedBy(facts, manifest);
    const mayMake = (one: Desired): boolean =>
      isCustom(one.ref)
        ? (one.ref.namespace ?? ref.namespace) === ref.namespace
        : lacking.some(({ kind }) => hasRightsOn(all, one, `${kind.toLowerCase()}s`));
    const makers = lacking.length > 0 ? all.filter(mayMake) : [];
    for (const one of [...named.flatMap((service) => backendsOf(facts, all, service.ref)), ...makers]) needed.add(one);
  }
  return needed;
}

async function lackedBy({ desired, reader }: Facts, manifest: KubeObject): Promise<ObjectRef[]> {
  const refs = needsOf(manifest).flatMap(({ ref }) => (desired.has(keyOf(ref)) ? [] : ref));
  const found = await Promise.all(refs.map((ref) => reader.get(ref)));
  return refs.filter((_ref, at) => !found[at] || found[at] instanceof Unreadable);
}

/** Whether git binds the service account of the workload's pods to a role that mentions this resource. */
export function hasRightsOn(all: Desired[], workload: Desired, resource: string): boolean {
  const spec = podTemplateOf(workload.manifest)?.spec;
  if (!spec) return false;
  const isOwn = ({ name, namespace }: ObjectRef): boolean =>
    name === (spec.serviceAccountName ?? 'default') && namespace === workload.ref.namespace;
  const bindings = all.filter(({ ref }) => isKind(ref, Kinds.RoleBinding, Kinds.ClusterRoleBinding));
  const roles = bindings.flatMap(({ manifest }) =>
    accountsBoundBy(manifest).some(isOwn) ? [(manifest as Binding).roleRef] : [],
  );
  return all.some(
    ({ ref, manifest }) =>
      roles.some((role) => role?.kind === ref.kind && role.name === ref.name) &&
      JSON.stringify(manifest.rules ?? []).includes(resource),
  );
}
