// The library. The command line and the Action are thin callers of these.
export { apply } from './commands/apply.js';
export type { ApplyOptions, CommonOptions, Host, PlanOptions, SourceOptions } from './commands/options.js';
export { plan } from './commands/plan.js';
export { resume } from './commands/resume.js';
export { unlock } from './commands/unlock.js';
export { verify } from './commands/verify.js';
export type { Json } from './kube/json.js';
export type { KubeObject, ObjectRef } from './kube/object.js';
export { ExitCode, GateplanError, type Problem } from './kube/problem.js';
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
export type { ApplyResult, Unlocked, Verification } from './plan/results.js';
export { formatPlan } from './report/format-plan.js';
