import { hookOf } from '../../kube/hooks.js';
import { isKind, Kinds } from '../../kube/kinds.js';
import { createOnlyMarkOf } from '../../kube/marks.js';
import type { Desired } from './desired.js';

/** Why an object is never updated, if it is not. A Job has its own rules for running once. */
export function reasonToCreateOnly({ ref, manifest }: Desired): string | undefined {
  if (isKind(ref, Kinds.Job)) return undefined;
  const mark = createOnlyMarkOf(manifest);
  if (mark) return `The object is marked ${mark}`;
  const hook = hookOf(manifest);
  return hook?.install && !hook.upgrade ? 'The object is a hook for the install only' : undefined;
}
