// Plans an example once for each kind that the planner reads, with that kind unreadable.
import type { ExpectStatic } from 'vitest';
import { checksOf, type Plan } from '../../src/plan/model.js';
import { refuse, startFaultProxy } from '../lab/fault-proxy.js';
import type { Scenario } from '../lab/scenario.js';

/** All that keeps a plan safe: what it says, and each step with what that checks. */
function safeguardsOf({ targets }: Plan): string[] {
  return targets.flatMap(({ findings, consequences, data = [], steps }) => [
    ...findings.flatMap(({ risk, object }) => (risk ? `risk ${risk} ${object?.name}` : [])),
    ...consequences.map(({ type, object }) => `${type} ${object.name}`),
    ...data.map(({ fate, object }) => `${fate} ${object.name}`),
    ...steps.flatMap(({ id, precondition, guard, gate }) => {
      const step = id.replace(/(gateplan-new-\S+-)[0-9a-f]{8}\b/, '$1');
      return [step, ...[precondition, guard, gate].flatMap(checksOf).map(({ type }) => `${step}: ${type}`)];
    }),
  ]);
}

export async function expectNoBlindPass(s: Scenario, expect: ExpectStatic): Promise<void> {
  const proxy = await startFaultProxy(s);
  const plan = () => s.run(['plan', '--format', 'json'], { kubeconfig: proxy.kubeconfig });
  const whole = safeguardsOf(JSON.parse((await plan()).stdout));
  const kinds = new Set(proxy.requests.flatMap(({ method, resource }) => (method === 'GET' && resource) || []));
  expect(kinds.size).toBeGreaterThan(2);
  for (const resource of kinds) {
    proxy.reset();
    proxy.on({ method: 'GET', resource }, refuse(403));
    const { code, stdout, stderr } = await plan();
    expect.soft(stderr, `without ${resource}`).not.toContain('[unexpected]');
    const left = code === 0 ? safeguardsOf(JSON.parse(stdout)) : whole;
    expect
      .soft(
        whole.filter((one) => !left.includes(one)),
        `passes without ${resource}, and lacks`,
      )
      .toEqual([]);
  }
}
