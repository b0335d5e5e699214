import { isKind, itemsOf, Kinds, type Service } from './kinds.js';
import type { KubeObject } from './object.js';
import { valueAt } from './path.js';
import { containersOf, podTemplateOf } from './pods.js';
import { selects } from './selector.js';
import { ordinalsOf } from './statefulsets.js';

export type Labels = Record<string, string>;

/** A custom workload, such as a Rollout, keeps its template in the usual place. */
export function labelsOfPods(workload: KubeObject | undefined): Labels {
  const labels = workload && podTemplateOf(workload)?.metadata?.labels;
  return labels ?? (valueAt(workload, ['spec', 'template', 'metadata', 'labels']) as Labels | undefined) ?? {};
}

export function serviceSelects(service: Service | undefined, labels: Labels | undefined): boolean {
  const matchLabels = service?.spec?.selector;
  return Object.keys(matchLabels ?? {}).length > 0 && selects({ matchLabels }, labels);
}

/** What a StatefulSet's controller adds to the template's labels. */
export function labelsOfMember({ metadata }: KubeObject, ordinal: number): Labels {
  return {
    'statefulset.kubernetes.io/pod-name': `${metadata.name}-${ordinal}`,
    'apps.kubernetes.io/pod-index': String(ordinal),
  };
}

export function selectsPodsOf(service: Service | undefined, workload: KubeObject | undefined): boolean {
  const labels = labelsOfPods(workload);
  if (serviceSelects(service, labels)) return true;
  if (!workload || !isKind(workload, Kinds.StatefulSet)) return false;
  return ordinalsOf(workload).some((ordinal) =>
    serviceSelects(service, { ...labels, ...labelsOfMember(workload, ordinal) }),
  );
}

/** A `targetPort` that is a name stands for a container's port of that name. */
export function findsPortOf(service: Service | undefined, workload: KubeObject | undefined): boolean {
  const spec = workload && podTemplateOf(workload)?.spec;
  const names = containersOf(spec).flatMap(({ ports }) => itemsOf(ports).map((port) => valueAt(port, ['name'])));
  const targets = itemsOf(valueAt(service, ['spec', 'ports']) as { targetPort?: number | string }[]).map(
    ({ targetPort }) => targetPort,
  );
  return (
    !spec || targets.length === 0 || targets.some((target) => typeof target !== 'string' || names.includes(target))
  );
}
