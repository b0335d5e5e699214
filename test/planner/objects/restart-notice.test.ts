import { expect, test } from 'vitest';
import { planFrom, stepsIn } from '../../helpers/planning.js';
import { deployment, statefulSet } from '../../lab/manifests.js';

const rolling = (rollingUpdate: object) => ({ type: 'RollingUpdate', rollingUpdate });

test.each([
  ['a set of one', statefulSet, { replicas: 1 }, 'downtime', 'restarts its only pod'],
  ['a set of three', statefulSet, { replicas: 3 }, 'restart', 'restarts its pods, one at a time'],
  [
    'two at once',
    statefulSet,
    { replicas: 3, updateStrategy: rolling({ maxUnavailable: 2 }) },
    'restart',
    'up to 2 at a time',
  ],
  [
    'all at once',
    statefulSet,
    { replicas: 3, updateStrategy: rolling({ maxUnavailable: '100%' }) },
    'downtime',
    'stops all',
  ],
  ['a Deployment that surges', deployment, { replicas: 1 }, 'restart', 'rolls out new pods'],
  [
    'one that may not',
    deployment,
    { replicas: 1, strategy: rolling({ maxSurge: 0, maxUnavailable: 1 }) },
    'downtime',
    'stops all',
  ],
])('a new image for %s is pulled first if it is downtime', async (_name, make, spec, type, words) => {
  const at = (image: string) => [make('web', { image }, { spec })];
  const plan = await planFrom({ applied: at('web:1'), git: at('web:2') });
  expect(plan.consequences).toMatchObject([{ type, message: expect.stringContaining(words) }]);
  expect(stepsIn(plan).some((step) => step.startsWith('pull'))).toBe(type === 'downtime');
});
