// The library. The command line and the Action are thin callers of these.

export { ExitCode, GateplanError, type Problem } from './base/problem.js';
export { apply } from './commands/apply.js';
export { history } from './commands/history.js';
export { type Initialised, type InitOptions, init } from './commands/init.js';
export { type ListedTarget, listTargets } from './commands/list-targets.js';
export { plan } from './commands/plan.js';
export { rbac, type TargetRoles } from './commands/rbac.js';
export { planRemoval } from './commands/remove.js';
export { resume } from './commands/resume.js';
export { planRollback, type RollbackOptions } from './commands/rollback.js';
export { listSnapshots, planSnapshot, type SnapshotOptions } from './commands/snapshot.js';
export { type StatusOptions, status } from './commands/status.js';
export { unlock } from './commands/unlock.js';
export { verify } from './commands/verify.js';
export type { Json } from './kube/json.js';
export type { KubeObject, ObjectRef } from './kube/object.js';
export type { ApplyEvent, StepResult, TargetResult } from './plan/events.js';
export {
  type Change,
  type Consequence,
  type Finding,
  type Gate,
  hasWork,
  isBlocked,
  type Plan,
  type Risk,
  type Step,
  type TargetPlan,
} from './plan/model.js';
export { parsePlan, serializePlan } from './plan/plan-file.js';
export type {
  ApplyResult,
  KeptData,
  Status,
  TargetHistory,
  TargetSnapshots,
  Unlocked,
  Verification,
} from './plan/results.js';
export { formatPlan } from './report/format-plan.js';
export type { ApplyOptions, CommonOptions, Host, PlanOptions, SourceOptions } from './workspace/options.js';
