import type {
  Action,
  Check,
  Finding,
  Gate,
  Plan,
  Ref,
  Risk,
  Step,
  TargetPlan,
  WriteAction,
} from './model.generated.js';

export type * from './model.generated.js';

export const PLAN_FORMAT = 'gateplan/plan';
export const PLAN_VERSION = 3 as const;
export const MAIN_CLUSTER = 'main';
export const RISKS: Risk[] = [
  'data-loss',
  'replace',
  'takeover',
  'empty',
  'major-upgrade',
  'rerun',
  'repair',
  'stranded-data',
  'credentials',
  'in-use',
  'degraded',
  'selects-nothing',
  'unexamined',
];

export function blocks(finding: Finding): boolean {
  return finding.severity === 'blocker' || (finding.severity === 'risk' && !finding.allowed);
}

export function isBlocked(plan: Plan | TargetPlan): boolean {
  return 'targets' in plan ? plan.targets.some(isBlocked) : plan.findings.some(blocks);
}

/** A gate that never opened is work to do, even when no object differs. */
export function hasWork(plan: Plan | TargetPlan): boolean {
  return 'targets' in plan ? plan.targets.some(hasWork) : plan.changes.length + plan.steps.length > 0;
}

/** Each step's stage, from 1: one more than the latest stage that it needs. */
export function stagesOf(steps: Step[]): Map<string, number> {
  const stages = new Map<string, number>();
  for (const { id, needs } of steps) {
    stages.set(id, 1 + needs.reduce((latest, need) => Math.max(latest, stages.get(need.step) ?? 0), 0));
  }
  return stages;
}

export function checksOf(gate: Gate | undefined): Check[] {
  const flatten = (check: Check): Check[] => (check.type === 'all' ? check.checks.flatMap(flatten) : [check]);
  return gate ? flatten(gate.check) : [];
}

export function isProbe(action: Action | undefined): action is WriteAction & { probe: true } {
  return action?.type === 'create' && action.probe === true;
}

export function isOptional(action: Action | undefined): boolean {
  return action !== undefined && 'optional' in action && action.optional === true;
}

/** What a step with `volumeOf` calls that claim's volume. */
export function placeholderFor({ namespace, name }: Ref): string {
  return `new-volume-of.${namespace}.${name}`;
}

/** What a step with a `turn` calls its member's ordinal, and the uid of that member's old pod. */
export const CHOSEN = { ordinal: '<gateplan:ordinal>', uid: '<gateplan:uid>' };

/** What a step with `handOver` calls the plan's commit, and the time of its write. */
export const OF_THE_RUN = { commit: '<gateplan:commit>', now: '<gateplan:now>' };

/** The plan's steps, and then those that run only after a failure. */
export function allStepsOf({ steps, fallbacks = [] }: Pick<TargetPlan, 'steps' | 'fallbacks'>): Step[] {
  return [...steps, ...fallbacks.flatMap((fallback) => fallback.steps)];
}

/** Whether the action writes a restore point's Secret, which is never read first. */
export function savesSettings(action: Action | undefined): boolean {
  return action?.type === 'create' && action.saves !== undefined;
}

/** The pin of an API path at which a chart's `lookup` found nothing. */
export const ABSENT = 'absent';

/** In CEL, of a PVC: it has never had a volume, and so no data. */
export const UNBOUND = "spec.?volumeName.orValue('') == ''";
