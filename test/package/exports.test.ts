// What programs may rely on. A release may add to these lists, and never take from them.
import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import * as library from '../../src/index.js';

test('the library’s values', () => {
  expect(Object.keys(library).sort().join(' ')).toBe(
    'ExitCode GateplanError apply formatPlan hasWork history init isBlocked listSnapshots listTargets parsePlan plan planRemoval planRollback planSnapshot rbac resume serializePlan status unlock verify',
  );
  expect(library.ExitCode).toEqual({ ok: 0, error: 1, changes: 2, blocked: 3, stale: 4, failed: 5, locked: 6 });
});

test('the library’s types', () => {
  const entry = readFileSync(new URL('../../src/index.ts', import.meta.url), 'utf8');
  const names = [...entry.matchAll(/export (?:type )?\{([^}]*)}/g)].flatMap(
    ([, list]) => list.match(/\b[A-Z]\w+/g) ?? [],
  );
  expect(
    names
      .filter((name) => !(name in library))
      .sort()
      .join(' '),
  ).toBe(
    'ApplyEvent ApplyOptions ApplyResult Change CommonOptions Consequence Finding Gate Host InitOptions Initialised Json KeptData KubeObject ListedTarget ObjectRef Plan PlanOptions Problem Risk RollbackOptions SnapshotOptions SourceOptions Status StatusOptions Step StepResult TargetHistory TargetPlan TargetResult TargetRoles TargetSnapshots Unlocked Verification',
  );
});
