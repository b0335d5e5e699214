import type { ApplyOptions } from '../commands/options.js';
import { ExitCode, GateplanError } from '../kube/problem.js';
import type { ApplyEvent } from '../plan/events.js';
import { blocks, hasWork, isBlocked, type Plan } from '../plan/model.js';
import { inertJson } from '../plan/plan-file.js';
import type { ApplyResult } from '../plan/results.js';
import { formatPlan } from '../report/format-plan.js';
import { formatApplyResult } from '../report/text/apply-result.js';
import { applyCommand } from './command-line.js';
import { confirmPlan, stageConfirmer } from './confirm.js';
import { failureOf, usageError } from './failure.js';
import { type ApplyFlags, commonOptions, planOptions, SOURCE_FLAGS } from './flags.js';
import { wantsColor, warningHost } from './output.js';
import { readPlan } from './plan-files.js';
import { openProgressDisplay } from './progress-display.js';
import { interruptibly } from './signals.js';

type Work = (options: ApplyOptions) => Promise<ApplyResult>;
type StreamedEvent =
  ApplyEvent | { type: 'plan'; plan: Plan } | ({ type: 'error' } & Pick<GateplanError, 'exitCode' | 'problems'>);

export function runApply(file: string | undefined, flags: ApplyFlags): Promise<void> {
  return run(flags, applyCommand(file, flags), async () => {
    if (file !== undefined) return applying(await savedPlan(file, flags));
    const options = planOptions(flags);
    if (flags.resume) {
      const { resume } = await import('../commands/resume.js');
      return (more) => resume({ ...options, ...more });
    }
    const { plan } = await import('../commands/plan.js');
    return approved(await plan({ ...options, host: await warningHost() }), flags);
  });
}

export function planAndApply(makePlan: () => Promise<Plan>, flags: ApplyFlags, continueWith: string): Promise<void> {
  return run(flags, continueWith, async () => approved(await makePlan(), flags));
}

/** `choose` gives no work if the plan is blocked, and has said so itself. */
async function run(flags: ApplyFlags, continueWith: string, choose: () => Promise<Work | undefined>): Promise<void> {
  try {
    if (flags.timeout === 0) throw usageError('--timeout must be more than 0.', 'To skip readiness, use --no-wait.');
    const work = await choose();
    process.exitCode = work ? await carryOut(work, flags, continueWith) : ExitCode.blocked;
  } catch (error) {
    const { exitCode, problems } = failureOf(error);
    if (flags.format === 'json') stream({ type: 'error', exitCode, problems });
    throw error;
  }
}

function applying(plan: Plan): Work {
  return async (options) => (await import('../commands/apply.js')).apply(plan, options);
}

function savedPlan(file: string, flags: ApplyFlags): Promise<Plan> {
  if (flags.resume) {
    throw usageError('--resume cannot be used with a saved plan.', 'Leave it out: applying a plan again resumes it.');
  }
  const extra = [...SOURCE_FLAGS, 'allow' as const, 'refresh' as const].find((name) => flags[name] !== undefined);
  if (extra) {
    const next = `Leave it out, or make a new plan with "gateplan plan --${extra} ...".`;
    throw usageError(`--${extra} cannot be used with a saved plan, which is applied exactly as it was made.`, next);
  }
  return readPlan(file);
}

async function approved(plan: Plan, flags: ApplyFlags): Promise<Work | undefined> {
  const mustAsk = !flags.yes && hasWork(plan);
  if (flags.format === 'json') {
    stream({ type: 'plan', plan });
    const reasons = plan.targets.flatMap((target) => target.findings.filter(blocks));
    if (reasons.length > 0) throw new GateplanError(reasons, ExitCode.blocked);
    if (mustAsk) process.stderr.write(formatPlan(plan, { color: wantsColor(process.stderr) }));
  } else {
    process.stdout.write(formatPlan(plan, { color: wantsColor(process.stdout) }));
    if (isBlocked(plan)) return undefined;
  }
  if (mustAsk) await confirmPlan(plan);
  if (flags.format === 'text' && hasWork(plan)) process.stderr.write('\n');
  return applying(plan);
}

async function carryOut(work: Work, flags: ApplyFlags, continueWith: string): Promise<ExitCode> {
  const isJson = flags.format === 'json';
  const display = await openProgressDisplay();
  const { warn } = await warningHost(display.write);
  const optionsFor = (signal: AbortSignal): ApplyOptions => ({
    ...commonOptions(flags),
    wait: flags.wait,
    timeoutSeconds: flags.timeout,
    lockTimeoutSeconds: flags.lockTimeout,
    signal,
    host: {
      warn,
      tell: isJson ? stream : display.tell,
      confirmStage: flags.step ? stageConfirmer(display, signal) : undefined,
    },
  });
  const stopping = `\nStopping, and freeing the lock. Interrupt again to quit at once. Continue later with:\n  ${continueWith}\n`;
  const result = await interruptibly(
    (signal) => work(optionsFor(signal)),
    () => display.write(stopping),
  ).finally(display.close);

  const output = isJson ? process.stderr : process.stdout;
  if (!isJson && result.targets.some((target) => target.steps.length > 0)) process.stderr.write('\n');
  output.write(formatApplyResult(result, { color: wantsColor(output), continueWith }));
  return result.exitCode;
}

function stream(event: StreamedEvent): void {
  process.stdout.write(`${inertJson(event)}\n`);
}
