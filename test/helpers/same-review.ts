import type { ExpectStatic } from 'vitest';
import { columnsOf } from '../../src/base/codes.js';
import type { Scenario } from '../lab/scenario.js';

/** Both ways: `--base` lacks no finding that needs no cluster, and stops nothing that the cluster's plan lets pass. */
export async function expectSameReview(
  s: Scenario,
  expect: ExpectStatic,
  base: string,
  about: string,
  target = s.target,
) {
  const [live, offline] = await Promise.all(
    [[], ['--base', base]].map(async (flags) => {
      const { stdout, stderr } = await s.run(['plan', ...target, '--format', 'json', ...flags]);
      const findings = JSON.parse(stdout || '{}').targets?.flatMap((one) => one.findings) ?? [
        { severity: 'error', code: /\[([a-z-]+)]/.exec(stderr)?.[1] },
      ];
      const shown = findings.filter(({ code }) => !columnsOf(code).needsCluster && code !== 'no-cluster');
      return new Map<string, string>(
        shown.map(({ severity, code, object, message }) => [
          `${severity} ${code} ${object?.kind}/${object?.name}`,
          message,
        ]),
      );
    }),
  );
  const onlyIn = (one: Map<string, string>, other: Map<string, string>) =>
    [...one].filter(([key]) => !other.has(key)).map((entry) => entry.join(': '));
  expect
    .soft({ missed: onlyIn(live, offline), raised: onlyIn(offline, live) }, about)
    .toEqual({ missed: [], raised: [] });
}
