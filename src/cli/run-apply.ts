import { ExitCode, GateplanError } from '../base/problem.js';
import { planIn } from '../commands/plan.js';
import { resumeIn } from '../commands/resume.js';
import type { ApplyEvent } from '../plan/events.js';
import { blocks, hasWork, isBlocked, type Plan } from '../plan/model.js';
import { inertJson } from '../plan/plan-file.js';
import type { ApplyResult } from '../plan/results.js';
import { formatPlan } from '../report/format-plan.js';
import { formatApplyResult } from '../report/text/apply-result.js';
import { applyAll } from '../workspace/apply-plans.js';
import type { ApplyOptions } from '../workspace/options.js';
import { inWorkspace, type Workspace } from '../workspace/workspace.js';
import { applyCommand } from './command-line.js';
import { confirmPlan, stageConfirmer } from './confirm.js';
import { failureOf, usageError } from './failure.js';
import { type ApplyFlags, commonOptions, planOptions, SOURCE_FLAGS } from './flags.js';
import { viewFor, wantsColor, warningHost } from './output.js';
import { readPlan } from './plan-files.js';
import { openProgressDisplay } from './progress-display.js';
import { interruptibly } from './signals.js';
import type { Terminal } from './terminal.js';

type ApplyCall = (options: ApplyOptions) => Promise<ApplyResult>;
type StreamedEvent =
  ApplyEvent | { type: 'plan'; plan: Plan } | ({ type: 'error' } & Pick<GateplanError, 'exitCode' | 'problems'>);

export function runApply(terminal: Terminal, file: string | undefined, flags: ApplyFlags): Promise<void> {
  return run(terminal, flags, applyCommand(file, flags), async (workspace) => {
    if (file !== undefined) return applying(workspace, await savedPlan(terminal, file, flags));
    const options = planOptions(terminal, flags);
    if (flags.resume) return (more) => resumeIn(workspace, { ...options, ...more });
    const plan = await planIn(workspace, { ...options, host: await warningHost(terminal) });
    return (await isApproved(terminal, plan, flags)) ? applying(workspace, plan) : undefined;
  });
}

export function planAndApply(
  terminal: Terminal,
  makePlan: (workspace: Workspace) => Promise<Plan>,
  flags: ApplyFlags,
  continueWith: string,
): Promise<void> {
  return run(terminal, flags, continueWith, async (workspace) => {
    const plan = await makePlan(workspace);
    return (await isApproved(terminal, plan, flags)) ? applying(workspace, plan) : undefined;
  });
}

/** `choose` gives no work if the plan is blocked, and has said so itself. */
async function run(
  terminal: Terminal,
  flags: ApplyFlags,
  continueWith: string,
  choose: (workspace: Workspace) => Promise<ApplyCall | undefined>,
): Promise<void> {
  try {
    if (flags.timeout === 0) throw usageError('--timeout must be more than 0.', 'To skip readiness, use --no-wait.');
    terminal.exitCode = await inWorkspace(commonOptions(terminal, flags), async (workspace) => {
      const work = await choose(workspace);
      return work ? carryOut(terminal, work, flags, continueWith) : ExitCode.blocked;
    });
  } catch (error) {
    const { exitCode, problems } = failureOf(error);
    if (flags.format === 'json') stream(terminal, { type: 'error', exitCode, problems });
    throw error;
  }
}

function applying(workspace: Workspace, plan: Plan): ApplyCall {
  return (options) => applyAll(workspace, [plan], options);
}

function savedPlan(terminal: Terminal, file: string, flags: ApplyFlags): Promise<Plan> {
  if (flags.resume) {
    throw usageError('--resume cannot be used with a saved plan.', 'Leave it out: applying a plan again resumes it.');
  }
  const extra = ([...SOURCE_FLAGS, 'allow', 'refresh', 'only'] as const).find((name) => flags[name] !== undefined);
  if (extra) {
    const next = `Leave it out, or make a new plan with "gateplan plan --${extra} ...".`;
    throw usageError(`--${extra} cannot be used with a saved plan, which is applied exactly as it was made.`, next);
  }
  return readPlan(terminal, file);
}

async function isApproved(terminal: Terminal, plan: Plan, flags: ApplyFlags): Promise<boolean> {
  const mustAsk = !flags.yes && hasWork(plan);
  if (flags.format === 'json') {
    stream(terminal, { type: 'plan', plan });
    const reasons = plan.targets.flatMap((target) => target.findings.filter(blocks));
    if (reasons.length > 0) throw new GateplanError(reasons, ExitCode.blocked);
    if (mustAsk) terminal.stderr.write(formatPlan(plan, viewFor(terminal.stderr, terminal.env, flags)));
  } else {
    terminal.stdout.write(formatPlan(plan, viewFor(terminal.stdout, terminal.env, flags)));
    if (isBlocked(plan)) return false;
  }
  if (mustAsk) await confirmPlan(terminal, plan);
  if (flags.format === 'text' && hasWork(plan)) terminal.stderr.write('\n');
  return true;
}

async function carryOut(
  terminal: Terminal,
  work: ApplyCall,
  flags: ApplyFlags,
  continueWith: string,
): Promise<ExitCode> {
  const isJson = flags.format === 'json';
  const display = await openProgressDisplay(terminal);
  const { warn } = await warningHost(terminal, display.write);
  const optionsFor = (signal: AbortSignal): ApplyOptions => ({
    ...commonOptions(terminal, flags),
    wait: flags.wait,
    timeoutSeconds: flags.timeout,
    lockTimeoutSeconds: flags.lockTimeout,
    signal,
    host: {
      warn,
      tell: isJson ? (event) => stream(terminal, event) : display.tell,
      confirmStage: flags.step ? stageConfirmer(terminal, display, signal) : undefined,
    },
  });
  const stopping = `\nStopping, and freeing the lock. Interrupt again to quit at once. Continue later with:\n  ${continueWith}\n`;
  const result = await interruptibly(
    terminal,
    (signal) => work(optionsFor(signal)),
    () => display.write(stopping),
  ).finally(display.close);

  const output = isJson ? terminal.stderr : terminal.stdout;
  if (!isJson && result.targets.some((target) => target.steps.length > 0)) terminal.stderr.write('\n');
  output.write(formatApplyResult(result, { color: wantsColor(output, terminal.env), continueWith }));
  return result.exitCode;
}

function stream(terminal: Terminal, event: StreamedEvent): void {
  terminal.stdout.write(`${inertJson(event)}\n`);
}
