// Before a target is removed, or a release leaves it, its pre-delete hooks run. What they need is made for them, and goes again.
import { groupBy } from '../../base/grouping.js';
import { releaseKeyOf } from '../../base/manifest.js';
import { managersOf } from '../../kube/field-ownership.js';
import { isKind, Kinds } from '../../kube/kinds.js';
import { Annotation, keepMarkOf, OWNER_LABEL, ownerOf, SEQUENCE_MANAGER } from '../../kube/marks.js';
import { describeRef, type KubeObject, keyOf } from '../../kube/object.js';
import { isFinished, readReceipt } from '../../plan/receipts.js';
import type { Desired } from '../desired/desired.js';
import { Unreadable } from '../facts/cluster-reader.js';
import type { Facts } from '../facts/facts.js';
import { formerRefOf } from '../moves/declared.js';
import { refuseZeroRuns } from '../objects/job.js';
import { runOf } from '../objects/job-status.js';
import { runStep } from '../objects/template-runs.js';
import { writeOf } from '../objects/write.js';
import { gateOn } from '../procedure/gate-parts.js';
import { consequence, type ObjectPlan, operation } from '../procedure/object-plan.js';
import { inOrder, type Procedure, sideBySide, step } from '../procedure/procedure.js';

/** A release whose objects stay in git, or whose data goes on under another name, is not uninstalled. */
export function hooksBeforeDelete({
  former,
  scope,
  desired,
  state,
  reader,
  target,
}: Facts): ReadonlyMap<string, Desired> {
  if (!former || scope !== 'whole') return (scope === 'removal' && former?.deleteHooks) || new Map();
  const successors = [...desired.values()].flatMap((one) => (one.annotations.movedFrom ? keyOf(formerRefOf(one)) : []));
  const keyIn = ({ release }: Desired): string | [] => (release ? releaseKeyOf(release) : []);
  const inGit = new Set([...desired.values()].flatMap(keyIn));
  const ordinary = [...former.desired.values()].filter(
    ({ ref, annotations }) => !annotations.hook && !isKind(ref, Kinds.Namespace, Kinds.Crd),
  );
  const isDeleted = ({ key, ref }: Desired): boolean => {
    const live = reader.live(ref);
    return state.inventory.has(key) && live !== undefined && ownerOf(live) === target.owner && !keepMarkOf(live);
  };
  const leaving = [...groupBy(ordinary, keyIn)].flatMap(([release, members]) =>
    !inGit.has(release) &&
    members.some(isDeleted) &&
    !members.some(({ key }) => desired.has(key) || successors.includes(key))
      ? release
      : [],
  );
  return new Map(
    [...former.deleteHooks].filter(([, { release }]) => release && leaving.includes(releaseKeyOf(release))),
  );
}

export async function planDeleteHooks(facts: Facts): Promise<Map<string, ObjectPlan>> {
  const { state, changes, scope } = facts;
  const deleteHooks = hooksBeforeDelete(facts);
  const weightOf = ({ annotations }: Desired): number => annotations.hook?.weight ?? 0;
  const hooks = [...deleteHooks.values()].sort(
    (a, b) => weightOf(a) - weightOf(b) || (a.ref.name < b.ref.name ? -1 : 1),
  );
  const jobs = hooks.filter(({ ref }) => isKind(ref, Kinds.Job));
  const due = jobs.filter(
    ({ key, annotations }) => !annotations.done && !isFinished(readReceipt(state, 'pre-delete', key)),
  );
  // An object that is also a hook of the install is pruned like any other.
  const needs = hooks.filter((one) => !jobs.includes(one) && !state.inventory.has(one.key));
  const present = await Promise.all(needs.map(({ ref }) => facts.reader.get(ref)));
  const absent = needs.filter((_, index) => due.length > 0 && !present[index]);
  const made = needs.filter((one, index) => absent.includes(one) || isLeftByEarlierRun(present[index]));

  const procedure = inOrder([
    sideBySide(absent.map(create)),
    ...due.map((job) => run(job, scope)),
    sideBySide(made.map(remove)),
  ]);
  if (!procedure) return new Map();
  const following = [...changes.keys()].filter((key) => !facts.desired.has(key));
  const precedes = following.map((key) => ({ key, reason: 'the pre-delete hooks come first' }));
  const announced = due.map(({ ref }) => consequence('run', ref, 'runs before anything is deleted'));
  const parts = [...announced, ...due.map((job) => refuseZeroRuns(job)), { procedure: { ...procedure, precedes } }];
  return new Map([['pre-delete hooks', operation('Run the pre-delete hooks', 'gateplan-first', ...parts)]]);
}

/** Someone else's object of that name serves the hooks too, and stays. */
function isLeftByEarlierRun(live: KubeObject | Unreadable | undefined): boolean {
  if (!live || live instanceof Unreadable || ownerOf(live)) return false;
  return managersOf(live, ['metadata', 'annotations']).includes(SEQUENCE_MANAGER);
}

function create(hook: Desired): Procedure {
  const overlay = { metadata: { labels: { [OWNER_LABEL]: null } } };
  const action = writeOf('create', hook, { overlay, generated: true });
  return step('provide', hook.ref, { title: `Create ${describeRef(hook.ref)}, for the pre-delete hooks`, action });
}

function run(job: Desired, scope: Facts['scope']): Procedure {
  const cure = `fix the Job, or if its work is done, annotate it ${Annotation.done}: "true"`;
  return runStep('pre-delete', job, {
    title: `Run ${describeRef(job.ref)}, a pre-delete hook`,
    why: 'hooks run in order of weight',
    uses: undefined,
    once: true,
    completes: [{ ...runOf(job), is: 'pre-delete' }],
    wayOut:
      scope === 'removal'
        ? `Nothing has been deleted. In git, ${cure}. Then remove the target again.`
        : `Nothing has been deleted. Apply again to run it again. Or put the release back in git, ${cure}, apply, and take the release out again.`,
  });
}

function remove({ ref }: Desired): Procedure {
  return step('withdraw', ref, {
    title: `Delete ${describeRef(ref)}, which only the pre-delete hooks need`,
    why: 'they have run',
    action: { type: 'delete', propagation: 'Background' },
    gate: gateOn(ref, { type: 'gone' }, 'the object is gone', { essential: true }),
  });
}
