// From version 3: an apply writes nothing that the plan's changes do not show, and destroys no claim that it leaves behind.

import type { Problem } from '../../base/problem.js';
import { listOf } from '../../base/wording.js';
import { mergePatched, uncoveredPaths } from '../../kube/field-diff.js';
import { QUEUE_LABEL, SUSPEND } from '../../kube/jobs.js';
import { isKind, Kinds } from '../../kube/kinds.js';
import { keyOf } from '../../kube/object.js';
import { viewOf } from '../../kube/object-view.js';
import { describePath, overlaps, type Path, valueAt, withValueAt } from '../../kube/path.js';
import { maskedLike } from '../masked-like.js';
import { type Change, MAIN_CLUSTER, type Step, type TargetPlan, type WriteAction } from '../model.js';
import { breachAt } from './breach.js';
import { inCluster, type StepGraph } from './graph.js';

const WHEN_SCALED = ['spec', 'persistentVolumeClaimRetentionPolicy', 'whenScaled'];
/** These start a Job and let it expire, each at a step of its own. */
const OF_A_RUN: Path[] = [SUSPEND, ['spec', 'ttlSecondsAfterFinished'], ['metadata', 'labels', QUEUE_LABEL]];

export function unshownWrites({ changes, steps }: TargetPlan): Problem[] {
  const changeOf = new Map(
    changes.map((change) => [inCluster(change.cluster ?? MAIN_CLUSTER, keyOf(change.object)), change]),
  );
  return steps.flatMap((step) => {
    const { action, object, cluster } = step;
    if (!object || !action || !('manifest' in action) || !action.manifest || action.generated || action.probe)
      return [];
    const change = changeOf.get(inCluster(cluster, keyOf(object)));
    if (!change) return breachAt(step, 'writes an object that the plan does not show as changed');
    const unshown = action.type === 'apply' ? unshownFields(action, change) : [];
    return unshown.length > 0
      ? breachAt(step, `writes ${listOf(unshown.map(describePath))}, which the plan does not show`)
      : [];
  });
}

function unshownFields({ manifest, overlay, keepLive = [] }: WriteAction, change: Change): Path[] {
  const { object, live, fields, overridden = [] } = change;
  if (!manifest || !live?.view || change.action === 'replace') return [];
  const shown = fields.reduce((view, { path, after }) => withValueAt(view, path, after), live.view);
  const written = { ...viewOf(mergePatched(manifest, overlay)), apiVersion: shown.apiVersion };
  const excused = [...keepLive, ...overridden, ...(isKind(object, Kinds.Job) ? OF_A_RUN : [])];
  return uncoveredPaths(shown, maskedLike(written, shown)).filter(
    (path) => !excused.some((one) => overlaps(one, path)),
  );
}

/** A step that lowers a count by itself does so under the policy that the set has then, and not under git's. */
export function destroyedLeftovers({ changes, data = [] }: TargetPlan, graph: StepGraph): Problem[] {
  const left = data.flatMap(({ fate, object }) => (fate === 'left-behind' ? object : []));
  return changes.flatMap(({ object: set, live }) => {
    if (valueAt(live?.view, WHEN_SCALED) !== 'Delete') return [];
    const claim = left.find(
      ({ namespace, name }) => namespace === set.namespace && name.replace(/\d+$/, '').endsWith(`-${set.name}-`),
    );
    const steps = claim ? graph.stepsOn(MAIN_CLUSTER, keyOf(set)) : [];
    const sets = ({ action }: Step, path: Path): unknown =>
      action?.type === 'patch' ? valueAt(action.patch, path) : undefined;
    const retains = steps.filter((step) => sets(step, WHEN_SCALED) === 'Retain');
    return steps
      .filter((step) => Number(sets(step, ['spec', 'replicas'])) < Number(valueAt(live?.view, ['spec', 'replicas'])))
      .filter((step) => !retains.some((retain) => graph.follows(step, retain, 'open')))
      .map((step) => breachAt(step, `destroys ${claim?.name}, which the plan says is left behind`));
  });
}
