// A plan for hundreds of members or databases is read on one or two screens.
import { expect, test } from 'vitest';
import { formatPlan } from '../../src/report/format-plan.js';
import { upgradeJob } from '../helpers/databases.js';
import { CHECK, LEAVE, ONE_BY_ONE } from '../helpers/members.js';
import { COPY, store } from '../helpers/moves.js';
import { boundClaim, planFrom } from '../helpers/planning.js';

type Shape = (name: string, replicas: number) => object[];

const KEEPING = { spec: { persistentVolumeClaimRetentionPolicy: null } };
const edited =
  (options: object = {}): Shape =>
  (name, replicas) => [store(name, { replicas, ...options }, KEEPING)];
const upgraded: Shape = (name, replicas) => [
  ...edited({ image: 'postgres:17' })(name, replicas),
  upgradeJob(
    {
      claims: ['data'],
      annotations: { 'gateplan/while-stopped': `StatefulSet/${name}`, 'gateplan/per-replica': 'true' },
    },
    { metadata: { name: `upgrade-${name}` } },
  ),
];

const CHANGES: [string, Shape][] = [
  ['a growth', edited({ size: '20Gi' })],
  ['a new image', edited({ image: 'postgres:16.2' })],
  ['a roll', edited({ image: 'postgres:16.2', annotations: ONE_BY_ONE })],
  ['a copy', edited({ size: '1Gi', annotations: COPY })],
  ['an upgrade', upgraded],
];

async function textOf(names: string[], replicas: number, shape: Shape, more: object[] = []): Promise<string> {
  const claims = names.flatMap((name) => Array.from({ length: replicas }, (_, at) => `data-${name}-${at}`));
  const others = claims.flatMap((claim) => {
    const volumeName = `pvc-${crypto.randomUUID()}`;
    const volume = { apiVersion: 'v1', kind: 'PersistentVolume', metadata: { name: volumeName } };
    return [boundClaim(claim, '10Gi', { spec: { volumeName } }), volume];
  });
  const [applied, git] = [edited(), shape].map((one) => [...names.flatMap((name) => one(name, replicas)), ...more]);
  const storageClass = { apiVersion: 'storage.k8s.io/v1', kind: 'StorageClass', metadata: { name: 'immediate' } };
  const target = await planFrom({ applied, git, others: [...others, { ...storageClass, allowVolumeExpansion: true }] });
  expect(target.steps.length).toBeGreaterThan(0);
  return formatPlan({ source: {}, targets: [target] } as any);
}

/** Each PVC keeps its own row in the Data section. */
const linesOf = (text: string) => text.replace(/^Data\n( .*\n)*/m, '').split('\n').length;

const LEAVING: [string, Shape, object[]] = ['a scale-down', (name) => edited()(name, 1), [LEAVE]];
const CHECKED: [string, Shape, object[]] = ['a checked roll', CHANGES[2][1], [CHECK]];

test.each([...CHANGES, LEAVING, CHECKED])('%s of 200 members', async (_name, shape, more = []) => {
  const text = await textOf(['db'], 200, shape, more as object[]);
  expect(linesOf(text)).toBeLessThan(130);
});

test.each(CHANGES)('%s of 300 databases', async (_name, shape) => {
  const text = await textOf(
    Array.from({ length: 300 }, (_, at) => `shop${at.toString(26).replace(/\d/g, (digit) => 'qrstuvwxyz'[digit])}`),
    1,
    shape,
  );
  expect(linesOf(text)).toBeLessThan(250);
});
