// What is lost with a namespace.

import type { Discovery } from './api-resources.js';
import type { KindRef, KubeObject } from './object.js';
import { isStorage } from './volumes.js';

/** What every namespace has, or what controllers make again by themselves. */
const DEFAULT_OBJECTS =
  /^(Event|Endpoints|EndpointSlice|Lease|PodMetrics)\/|^ServiceAccount\/default$|^ConfigMap\/(kube-root-ca\.crt|istio-ca-root-cert|openshift-service-ca\.crt)$/;

export function kindsInNamespaces({ resources }: Discovery): KindRef[] {
  return resources.filter(
    ({ namespaced, preferred, verbs, kind }) =>
      namespaced && preferred && verbs.includes('list') && !DEFAULT_OBJECTS.test(`${kind}/`),
  );
}

/** An object that has an owner is left out, unless it holds data: its owner stands for it. */
export function isLostWithNamespace(object: KubeObject): boolean {
  const { name, ownerReferences = [] } = object.metadata;
  return isStorage(object) || (ownerReferences.length === 0 && !DEFAULT_OBJECTS.test(`${object.kind}/${name}`));
}
