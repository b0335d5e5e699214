// Is what git describes healthy now? Every gate is judged, on objects of ours or of another tool alike.
import type { Suspect } from '../gates/verdict.js';
import { lastWriterOf } from '../kube/field-ownership.js';
import { isKind, Kinds } from '../kube/kinds.js';
import { OWNER_LABEL, SECRET_FIELDS } from '../kube/marks.js';
import { keyOf } from '../kube/object.js';
import { describePath, valueAt } from '../kube/path.js';
import type { Problem } from '../kube/problem.js';
import { listOf } from '../kube/wording.js';
import type { Change, Gate } from '../plan/model.js';
import type { Desired } from './desired.js';
import { type Context, Draft } from './draft.js';
import { readinessGate } from './gate-for.js';
import { judgeNow } from './observe.js';
import { isFinished } from './operations/job-standing.js';
import { type PlannerInput, planTarget } from './plan-target.js';

export interface Ailment extends Problem {
  suspects?: Suspect[];
}

export interface Health {
  ailments: Ailment[];
  /** Worth knowing, but no fault in what git describes. */
  remarks: Problem[];
}

/** What a plan finds that is true of the cluster, and not only of applying to it. */
const AILMENTS = ['held', 'terminating', 'unreadable'];
const REMARKS = ['hand-edit'];

export async function examine(input: PlannerInput): Promise<Health> {
  const { changes, steps, findings } = await planTarget(input);
  const context: Context = { ...input, draft: new Draft() };
  const changeOf = new Map(changes.filter(({ cluster }) => !cluster).map((change) => [keyOf(change.object), change]));
  const closed = async (
    code: string,
    subject: Pick<Desired, 'ref'> & Partial<Desired>,
    gate: Gate | undefined,
  ): Promise<Ailment[]> => {
    const verdict = gate && (await judgeNow(input.world, gate));
    if (!gate || !verdict || verdict.state === 'open') return [];
    return [
      {
        code,
        message: `Wants ${gate.wants}.\nSees ${verdict.sees}`,
        object: subject.ref,
        origin: subject.origin,
        suspects: verdict.suspects,
      },
    ];
  };

  const ofObjects = [...input.desired.values()].map(async (desired) => {
    const { key, ref, origin, directives } = desired;
    const hasRun = isFinished(input.ledger.receipts.get(key)) || directives.done;
    const change = changeOf.get(key);
    // A hook that we never ran is another tool's, or not due.
    if (directives.hook && !input.ledger.inventory.has(key) && !input.ledger.receipts.has(key)) return [];
    if (!input.world.live(ref)) {
      const isOwed = !hasRun && (change !== undefined || !isKind(ref, Kinds.Job));
      return isOwed ? [{ code: 'missing', message: 'It is not in the cluster.', object: ref, origin }] : [];
    }
    const gate = hasRun ? undefined : await readinessGate(context, desired, false);
    return [...(change ? driftOf(context, desired, change) : []), ...(await closed('not-ready', desired, gate))];
  });
  // The last gate on an object's claims is the one that accepts nothing less than their real size.
  const claimGates = new Map(
    steps.flatMap(({ object, gate }) =>
      object && gate?.check.type.startsWith('claim') ? [[keyOf(object), { object, gate }]] : [],
    ),
  );
  const ofClaims = [...claimGates].map(([key, { object, gate }]) =>
    closed('claims-lag', input.desired.get(key) ?? { ref: object }, gate),
  );

  const found = (codes: string[]): Problem[] =>
    findings
      .filter(({ code }) => codes.includes(code))
      .map(({ code, message, next, object, origin }) => ({ code, message, next, object, origin }));
  const leftOver = changes
    .filter(({ action }) => action === 'delete')
    .map(({ object }) => ({ code: 'left-git', message: 'It has left git, and the next apply deletes it.', object }));
  return {
    ailments: [...found(AILMENTS), ...(await Promise.all([...ofObjects, ...ofClaims])).flat()],
    remarks: [...found(REMARKS), ...leftOver],
  };
}

/** Only what git itself says counts: another tool's labels, and the lack of ours, are no drift. */
function driftOf({ world }: Context, { ref, origin, manifest }: Desired, { action, fields }: Change): Ailment[] {
  const live = world.live(ref);
  const differing = fields.filter(
    ({ path }) =>
      path.at(-1) !== OWNER_LABEL &&
      path.at(-1) !== SECRET_FIELDS &&
      (action === 'update' || valueAt(manifest, path) !== undefined),
  );
  if (!live || differing.length === 0) return [];
  const managers = [...new Set(differing.flatMap(({ takenFrom }) => takenFrom ?? []))];
  const cause =
    managers.length > 0 ? `last set by ${listOf(managers)}` : `and was last written by ${lastWriterOf(live)}`;
  return [
    {
      code: 'drift',
      message: `It differs from git in ${listOf(differing.map(({ path }) => describePath(path)))}, ${cause}.`,
      next: 'Apply, to make it as git says. Or, if the cluster is right, change git.',
      object: ref,
      origin,
    },
  ];
}
