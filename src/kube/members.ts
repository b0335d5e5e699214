import { itemsOf, Kinds, type Pod, type Workload } from './kinds.js';
import { podTemplateOf } from './pods.js';
import { labelsOfMember } from './services.js';
import { REVISION_LABEL, templateNamesOf } from './statefulsets.js';

/** The pod that a StatefulSet's controller makes for this ordinal, on the set's latest revision. */
export function podOfMember(set: Workload, ordinal: number): Pod {
  const { apiVersion, kind, metadata, spec, status } = set;
  const [name, template] = [`${metadata.name}-${ordinal}`, podTemplateOf(set)];
  const claims = templateNamesOf(set).map((one) => ({
    name: one,
    persistentVolumeClaim: { claimName: `${one}-${name}` },
  }));
  const others = itemsOf(template?.spec?.volumes).filter(
    (volume) => !claims.some((claim) => claim.name === volume.name),
  );
  const own = { ...labelsOfMember(set, ordinal), [REVISION_LABEL]: String(status?.updateRevision) };
  return {
    ...Kinds.Pod,
    metadata: {
      name,
      namespace: metadata.namespace,
      labels: { ...template?.metadata?.labels, ...own },
      annotations: template?.metadata?.annotations,
      finalizers: template?.metadata?.finalizers,
      ownerReferences: [{ apiVersion, kind, name: metadata.name, uid: String(metadata.uid), controller: true }],
    },
    spec: { ...template?.spec, hostname: name, subdomain: spec?.serviceName, volumes: [...claims, ...others] },
  };
}
