// A hook that runs is a Job, whose outcome can be recorded.
import { hookOf } from '../../kube/hooks.js';
import { isKind, Kinds, type Pod } from '../../kube/kinds.js';
import type { KubeObject } from '../../kube/object.js';
import { type Path, withValueAt } from '../../kube/path.js';

/** The annotations that speak to a deploy tool. Any other may be meant for the pod, as a sidecar injector's is. */
const FOR_TOOLS = /^(helm\.sh|argocd\.argoproj\.io|gateplan)\//;

/** `placesOf` says where a field of the object is in the Job that it becomes. */
export function asHookJob(object: KubeObject): { object: KubeObject; placesOf(path: Path): Path[] } {
  const hook = isKind(object, Kinds.Pod, Kinds.Job) ? hookOf(object) : undefined;
  const isPod = hook !== undefined && isKind(object, Kinds.Pod);
  const job = isPod ? jobOf(object as Pod) : object;
  return {
    object: hook?.isDeletedOnSuccess ? withValueAt(job, ['spec', 'ttlSecondsAfterFinished'], 0) : job,
    placesOf(path: Path): Path[] {
      if (!isPod) return [path];
      const inTemplate = ['spec', 'template', ...path];
      return path[0] === 'spec' ? [inTemplate] : [path, inTemplate];
    },
  };
}

function jobOf({ metadata, spec }: Pod): KubeObject {
  const forPod = Object.entries(metadata.annotations ?? {}).filter(([name]) => !FOR_TOOLS.test(name));
  const retries = spec?.restartPolicy === 'OnFailure';
  const template = {
    metadata: { labels: metadata.labels, annotations: forPod.length > 0 ? Object.fromEntries(forPod) : undefined },
    spec: { ...spec, restartPolicy: retries ? 'OnFailure' : 'Never' },
  };
  return { ...Kinds.Job, metadata, spec: { backoffLimit: retries ? undefined : 0, template } };
}
