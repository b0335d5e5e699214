// Someone who runs gateplan, reads its JSON, and follows what it says.
import { join } from 'node:path';
import { kill, startFaultProxy } from '../lab/fault-proxy.js';
import type { Result } from '../lab/process.js';
import type { Scenario } from '../lab/scenario.js';
import type { ShownPlan } from './said.js';

/** Each of these would leave an application that cannot start, after which no other edit could be judged. */
const NEVER_ALLOWED = ['in-use', 'empty'];

/** A fault of gateplan's, as against one of the test's. */
export class Fault extends Error {}

export interface Proposal {
  plan?: ShownPlan;
  code: number | null;
  output: string;
}

export class User {
  /** Those that it has started to apply, since this was last emptied. */
  applied: ShownPlan[] = [];
  private readonly file: string;

  constructor(
    private readonly s: Scenario,
    private readonly target: string[],
  ) {
    this.file = join(s.home, 'plan.json');
  }

  plan(consents: boolean, ...more: string[]): Promise<Proposal> {
    return this.propose(['plan', '--out', this.file, ...more], consents);
  }

  discard(point: string): Promise<Result> {
    return this.s.run(['snapshot', 'discard', point, ...this.target, '--yes', '--allow', 'data-loss']);
  }

  async rollBack(consents: boolean, timeout: string): Promise<Proposal> {
    const proposal = await this.propose(['rollback', '--yes', '--timeout', timeout], consents);
    if (proposal.plan && proposal.code !== 3) this.applied.push(proposal.plan);
    return proposal;
  }

  /** Applies the plan that it has just made. With `killAt`, the process is killed after that many writes, if it makes them. */
  async apply({ plan }: Proposal, timeout: string, killAt?: number): Promise<Proposal> {
    const args = ['apply', this.file, '--timeout', timeout];
    const result = await (killAt ? runKilled(this.s, args, killAt, this.target) : this.s.run(args));
    if (plan) this.applied.push(plan);
    return outcomeOf(result);
  }

  /** Applies the plan that it has just made, with another way to the server. */
  async applyThrough({ plan }: Proposal, timeout: string, kubeconfig: string): Promise<Proposal> {
    const result = await this.s.run(['apply', this.file, '--timeout', timeout], { kubeconfig });
    if (plan) this.applied.push(plan);
    return outcomeOf(result);
  }

  async planAndApply(consents: boolean, timeout: string): Promise<Proposal> {
    const proposal = await this.plan(consents);
    return proposal.code === 0 ? this.apply(proposal, timeout) : proposal;
  }

  /** Runs it once more with the flags that its risks name, if it consents and nothing else is in the way. */
  private async propose(command: string[], consents: boolean): Promise<Proposal> {
    const first = await this.read(command);
    const obstacles = first.plan?.findings.filter(({ severity }) => ['risk', 'blocker'].includes(severity)) ?? [];
    const isAllowable = obstacles.every(({ severity, code }) => severity === 'risk' && !NEVER_ALLOWED.includes(code));
    if (first.code !== 3 || !consents || obstacles.length === 0 || !isAllowable) return first;
    const flags = obstacles.flatMap(({ next }) => next.match(/To accept this: (.*)/)[1].split(' '));
    const second = await this.read([...command, ...flags]);
    if (second.code === 3) throw new Fault(`no way out: it is still blocked with ${flags.join(' ')}\n${second.output}`);
    return second;
  }

  private async read(command: string[]): Promise<Proposal> {
    const { code, stdout, stderr } = await this.s.run([...command, ...this.target, '--format', 'json']);
    const json = command[0] === 'plan' ? JSON.parse(stdout || '{}') : JSON.parse(stdout.split('\n')[0]).plan;
    const plan = json?.targets?.[0];
    if (/unexpected|broken-invariant/.test(stdout + stderr)) throw new Fault(`crash: ${stderr}\n${describe(plan)}`);
    return { plan, code, output: `${describe(plan)}\n${stderr}` };
  }
}

function outcomeOf({ code, stdout, stderr }: Result): Proposal {
  if (/unexpected error/.test(stdout + stderr)) throw new Fault(`crash: ${stdout}${stderr}`);
  return { code, output: stdout + stderr };
}

export function describe(plan: ShownPlan | undefined): string {
  const { findings = [], consequences = [], data = [], steps = [] } = plan ?? {};
  return [
    ...findings.map(
      ({ severity, code, object, message, next }) =>
        `${severity} [${code}] ${object?.name ?? ''}: ${message}${severity === 'blocker' ? `\n${next}` : ''}`,
    ),
    ...consequences.map(({ type, object, message }) => `${type} ${object.name}: ${message}`),
    ...data.map(({ fate, object, message }) => `${fate} ${object.name}: ${message}`),
    ...steps.map(({ title }) => `step: ${title}`),
  ].join('\n');
}

/** Kills the command after this many writes, if it makes them, and then frees its lock. */
export async function runKilled(s: Scenario, args: string[], writeNumber: number, target: string[]): Promise<Result> {
  const proxy = await startFaultProxy(s);
  proxy.on(
    { writeNumber },
    kill('after', () => run.child),
  );
  const run = s.start(args, { kubeconfig: proxy.kubeconfig });
  const result = await run.finished;
  if (result.signal) await s.run(['unlock', ...target]);
  return result;
}
