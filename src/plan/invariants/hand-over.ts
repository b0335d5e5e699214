// Beside a reconciler, gateplan writes only while that is paused, and hands back only once all else is done.
import type { Problem } from '../../base/problem.js';
import { ownerOf } from '../../kube/marks.js';
import { keyOf } from '../../kube/object.js';
import type { Step, TargetPlan } from '../model.js';
import { breachAt } from './breach.js';
import type { StepGraph } from './graph.js';

export function unsafeHandOvers({ reconciler, changes }: TargetPlan, graph: StepGraph): Problem[] {
  const doing = (part: Step['handOver']): Step[] => graph.steps.filter(({ handOver }) => handOver === part);
  const own = reconciler ? doing(undefined).filter(({ action }) => action) : [];
  const [pauses, ends] = [doing('pause'), [...doing('push'), ...doing('resume')]];
  const updaters = new Map(
    changes.flatMap(({ object, action, application }) =>
      application && action === 'update' && keyOf(object) !== keyOf(application)
        ? [[keyOf(object), keyOf(application)]]
        : [],
    ),
  );
  const faultOf = (step: Step): string | undefined => {
    const { object, action } = step;
    const application = object && updaters.get(keyOf(object));
    if (application && !pauses.some((pause) => pause.object && keyOf(pause.object) === application))
      return 'changes an object whose application is not paused';
    if (!pauses.every((pause) => pause.gate?.essential && graph.follows(step, pause, 'open')))
      return 'writes before the reconciler has paused';
    if (!ends.every((end) => graph.follows(end, step, 'open')))
      return 'may still be at work when the reconciler takes over';
    return action && 'manifest' in action && action.manifest && ownerOf(action.manifest)
      ? "marks a reconciler's object as the target's own"
      : undefined;
  };
  return [
    ...own.flatMap((step) => [faultOf(step) ?? []].flat().map((complaint) => breachAt(step, complaint))),
    ...doing('resume')
      .filter(
        (resume) => ![...doing('push'), ...doing('fetch')].every((earlier) => graph.follows(resume, earlier, 'open')),
      )
      .map((resume) => breachAt(resume, 'resumes a reconciler that may not have the commit')),
    ...doing('confirm')
      .filter(({ action, before, after }) => action ?? before ?? after)
      .map((step) => breachAt(step, 'is left out of the digest as a wait, and does more')),
  ];
}
