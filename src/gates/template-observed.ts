import type { Workload } from '../kube/kinds.js';
import type { KubeObject } from '../kube/object.js';
import { suspect, unobserved } from './observation.js';
import { failed, open, type Verdict, waiting } from './verdict.js';

/** Whether the next pod that a workload starts will have its current template. */
export function judgeTemplateObserved(object: KubeObject): Verdict {
  const { spec, status } = object as Workload;
  const lag = unobserved(object);
  if (lag) return lag;
  if (spec?.paused) return failed('it is paused, so it would start its old template', suspect(object));
  // The controller moves the current revision on once no pod of the old one is wanted.
  const partition = spec?.updateStrategy?.rollingUpdate?.partition ?? 0;
  if (partition > 0 && status?.currentRevision !== status?.updateRevision)
    return waiting(`partition ${partition} would start its old template`, suspect(object));
  return open('seen by the controller');
}
