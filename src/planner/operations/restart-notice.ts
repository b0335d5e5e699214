import { isKind, Kinds, WORKLOAD_KINDS, type Workload } from '../../kube/kinds.js';
import { startsWith } from '../../kube/path.js';
import type { Comparison } from '../compare/compare.js';
import { REPLICAS } from '../compare/kept-fields.js';
import type { Desired } from '../desired.js';
import type { Context } from '../draft.js';

/** Tells the reviewer what an update does to a workload's running pods. */
export function announceRestart(context: Context, desired: Desired, { live, fields, replaces }: Comparison): void {
  const [{ draft }, { ref }] = [context, desired];
  const count = (live as Workload).spec?.replicas;
  if (replaces || count === 0 || !isKind(ref, ...WORKLOAD_KINDS)) return;
  if (fields.some(({ path, after }) => startsWith(path, REPLICAS) && after === 0)) {
    draft.consequence('downtime', ref, 'is scaled to 0');
    return;
  }
  if (fields.some(({ path }) => startsWith(path, ['spec', 'template']))) announceRollout(context, desired, live);
}

/** The same, for any change to its pod template. */
export function announceRollout({ draft }: Context, { ref, manifest }: Desired, live: Workload): void {
  const count = live.spec?.replicas;
  const { strategy, updateStrategy, paused } = (manifest as Workload).spec ?? {};
  const partition = updateStrategy?.rollingUpdate?.partition;
  if (paused || updateStrategy?.type === 'OnDelete' || isKind(ref, Kinds.ReplicaSet)) {
    draft.note(
      'pods-not-restarted',
      { ref },
      `Its pods keep the old template until ${paused ? 'it is resumed' : 'someone deletes them'}.`,
    );
  } else if (partition) {
    draft.consequence(
      'restart',
      ref,
      `restarts its pods from ordinal ${partition} up; the others keep the old template`,
    );
  } else if (strategy?.type === 'Recreate') {
    draft.consequence('downtime', ref, 'stops all its pods before it starts new ones');
  } else if (isKind(ref, Kinds.StatefulSet)) {
    draft.consequence(
      count === 1 ? 'downtime' : 'restart',
      ref,
      count === 1 ? 'restarts its only pod' : 'restarts its pods, one at a time',
    );
  } else {
    draft.consequence('restart', ref, 'rolls out new pods');
  }
}
