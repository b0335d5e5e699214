import { createHash } from 'node:crypto';
import { canonicalJson } from '../kube/json.js';
import { keyOf } from '../kube/object.js';
import {
  type Check,
  type Gate,
  PLAN_FORMAT,
  PLAN_VERSION,
  type Plan,
  type Ref,
  type Step,
  type TargetPlan,
} from './model.js';

export function sha256(value: unknown): string {
  return createHash('sha256').update(canonicalJson(value)).digest('hex');
}

/**
 * Names what a reviewer approves. It leaves out the time, the commit, paths, resource versions and all that a dry
 * run works out, so that one change has one digest before and after its merge, whoever plans it. From version 2
 * it also leaves out all prose, so that rewording refuses nobody's merge.
 */
export function digestOf(target: Omit<TargetPlan, 'digest'>): string {
  const hash = createHash('sha256');
  const add = (part: unknown): void => void hash.update(`${canonicalJson(part)}\n`);
  const { name, namespace, basis, secrets, version, only } = target;
  const clusters = Object.entries(target.clusters).map(([alias, { id }]) => [alias, id]);
  const { changes, steps, findings } = target.reconciler ? whatGateplanDoes(target) : target;
  add({
    version,
    name,
    namespace,
    basis,
    secrets,
    only,
    deployBranch: target.deployBranch,
    clusters: Object.fromEntries(clusters),
  });
  for (const { action, object, cluster, fields, live } of changes) {
    // A field with no prior value is either in the manifest, which the steps hold, or one that the server fills in.
    const prior = fields.filter((field) => field.before !== undefined).map(({ path, before }) => ({ path, before }));
    add({ action, object, cluster, uid: live?.uid, prior });
  }
  for (const step of steps) add(version === undefined ? step : withoutProse(step));
  for (const { on, steps } of target.fallbacks ?? []) add({ on, steps: steps.map(withoutProse) });
  for (const { risk, object } of findings) if (risk) add({ risk, object });
  return `sha256:${hash.digest('hex')}`;
}

type Covered = Pick<TargetPlan, 'changes' | 'steps' | 'findings'>;

/** Unless it waits for a branch, a reconciler may have made any part of its own changes between a merge and its plan. */
function whatGateplanDoes({ changes, steps, findings, deployBranch, basis }: Omit<TargetPlan, 'digest'>): Covered {
  const waits = new Set(steps.flatMap(({ id, handOver, action }) => (handOver === 'confirm' && !action ? id : [])));
  const written = new Set(
    steps.flatMap(({ object, action, handOver }) => (object && action && !handOver ? keyOf(object) : [])),
  );
  const isCovered = ({ object }: { object?: Ref }): boolean =>
    Boolean(deployBranch) || basis === 'commit' || written.has(object ? keyOf(object) : '');
  return {
    changes: changes.filter(isCovered),
    steps: steps
      .filter(({ id }) => !waits.has(id))
      .map((step) => ({ ...step, needs: step.needs.filter((need) => !waits.has(need.step)) }))
      .sort((left, right) => (left.id < right.id ? -1 : 1)),
    findings: findings.filter(isCovered),
  };
}

function withoutProse({
  title: _title,
  wayOut: _wayOut,
  operation: _operation,
  procedure: _procedure,
  bookkeeping: _bookkeeping,
  needs,
  turn,
  precondition,
  postponedUnless,
  doneIf,
  guard,
  gate,
  ...step
}: Step): object {
  return {
    ...step,
    needs: needs.map(({ step, until }) => ({ step, until })),
    turn: turn && gateWithoutProse(turn),
    precondition: precondition && gateWithoutProse(precondition),
    postponedUnless: postponedUnless && gateWithoutProse(postponedUnless),
    doneIf: doneIf && gateWithoutProse(doneIf),
    guard: guard && gateWithoutProse(guard),
    gate: gate && gateWithoutProse(gate),
  };
}

function gateWithoutProse({ wants: _wants, wayOut: _wayOut, check, ...gate }: Gate): object {
  const { intact: _intact, ...queries } = gate.queries;
  return { ...gate, queries, check: checkWithoutProse(check) };
}

function checkWithoutProse(check: Check): object {
  if (check.type === 'all') return { ...check, checks: check.checks.map(checkWithoutProse) };
  // Which members a set has is an autoscaler's to say, and which of them are ready is status.
  if (check.type === 'intact' || check.type === 'undegraded') return { type: check.type };
  if (check.type !== 'profile') return check;
  const rules = check.rules.map((rule) => ({ ...rule, why: undefined, meanwhile: undefined }));
  // `before` is status.
  return { ...check, progress: undefined, before: undefined, rules };
}

/** A whole plan of these targets. One that an earlier release made keeps its version, and so its digest. */
export function sealed(source: Plan['source'], targets: TargetPlan[], createdAt = new Date().toISOString()): Plan {
  const versions = targets.map(({ version = 1 as const }) => version);
  const whole: Plan = {
    format: PLAN_FORMAT,
    version: versions.sort().at(-1) ?? PLAN_VERSION,
    createdAt,
    checksum: '',
    source,
    targets,
  };
  return { ...whole, checksum: checksumOf(whole) };
}

export function checksumOf(plan: Omit<Plan, 'checksum'>): string {
  return `sha256:${sha256({ ...plan, checksum: undefined })}`;
}
