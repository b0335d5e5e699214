// A StatefulSet's claim templates are one atomic field, so what git leaves out of one goes.

import { diffFields } from '../../kube/field-diff.js';
import type { Json } from '../../kube/json.js';
import { isKind, itemsOf, Kinds, type Workload } from '../../kube/kinds.js';
import type { KubeObject } from '../../kube/object.js';
import { type Path, valueAt, withValueAt } from '../../kube/path.js';

export const CLAIM_TEMPLATES: Path = ['spec', 'volumeClaimTemplates'];

const FILLED_IN: Path[] = [['apiVersion'], ['kind'], ['status'], ['metadata', 'creationTimestamp']];
const VOLUME_MODE: Path = ['spec', 'volumeMode'];

/** The set's claim templates without what the server fills in. */
export function claimTemplatesOf(set: Workload): object[] {
  return itemsOf(set.spec?.volumeClaimTemplates).map((template) => {
    const defaults = valueAt(template, VOLUME_MODE) === 'Filesystem' ? [VOLUME_MODE] : [];
    return [...FILLED_IN, ...defaults].reduce((rest, path) => withValueAt(rest, path, undefined), template);
  });
}

/** `predicted`, without the fields of its claim templates that the manifest has dropped. */
export function withClaimTemplatesOf(manifest: Workload, predicted: KubeObject): KubeObject {
  if (!isKind(manifest, Kinds.StatefulSet)) return predicted;
  const written = (set: Workload): Json => withValueAt({}, CLAIM_TEMPLATES, claimTemplatesOf(set) as Json);
  const dropped = diffFields(written(predicted), written(manifest)).filter(({ after }) => after === undefined);
  return dropped.reduce((rest, { path }) => withValueAt(rest, path, undefined), predicted);
}
