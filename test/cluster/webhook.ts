import type { KubeObject } from '../lab/api.js';
import type { Scenario } from '../lab/scenario.js';

/** A fail-closed webhook over Pods and one API group, in the scenario's namespace only. */
export function webhook(
  s: Scenario,
  group: string,
  clientConfig: KubeObject,
  resources = ['pods', 'trellises'],
): KubeObject {
  const metadata = { name: s.unique('gate') };
  s.defer(() => s.api.delete('ValidatingWebhookConfiguration', metadata.name));
  const hook = {
    name: 'gate.orchard.example',
    admissionReviewVersions: ['v1'],
    sideEffects: 'None',
    failurePolicy: 'Fail',
    clientConfig,
    namespaceSelector: { matchLabels: { 'kubernetes.io/metadata.name': s.namespace } },
    rules: [{ apiGroups: ['', group], apiVersions: ['*'], operations: ['CREATE', 'UPDATE'], resources }],
  };
  return {
    apiVersion: 'admissionregistration.k8s.io/v1',
    kind: 'ValidatingWebhookConfiguration',
    metadata,
    webhooks: [hook],
  };
}
