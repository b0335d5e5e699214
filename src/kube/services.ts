import type { Service } from './kinds.js';
import type { KubeObject } from './object.js';
import { podTemplateOf } from './pods.js';
import { selects } from './selector.js';

export const labelsOfPods = (workload: KubeObject | undefined): Labels =>
  (workload && podTemplateOf(workload)?.metadata?.labels) ?? {};

export function serviceSelects(service: Service | undefined, labels: Labels | undefined): boolean {
  const matchLabels = service?.spec?.selector;
  return Object.keys(matchLabels ?? {}).length > 0 && selects({ matchLabels }, labels);
}

export type Labels = Record<string, string>;
