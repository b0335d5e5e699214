// A list that may not be read is never taken for an empty one, and is spoken of only where the plan rests on it.
import { describe, expect, test } from 'vitest';
import { assumedDiscovery } from '../../../src/planner/compare-commits.js';
import { Catalog } from '../../../src/planner/desired/catalog.js';
import { resolveManifests } from '../../../src/planner/desired/desired.js';
import { assumeApplied } from '../../../src/planner/facts/assumed-cluster.js';
import { Unreadable } from '../../../src/planner/facts/cluster-reader.js';
import { planTarget } from '../../../src/planner/plan-target.js';
import { database, upgradeJob } from '../../helpers/databases.js';
import { boundClaim, findingsIn, keyFor, planFrom, type Situation, TARGET } from '../../helpers/planning.js';
import * as m from '../../lab/manifests.js';

/** A situation, and what the plan then says that it could not check. */
type Case = [string, Situation, string[]];

function without(kind: string, cases: Case[]) {
  describe(`with no right to list ${kind}s`, () => {
    test.each(cases)('%s', async (_name, situation, expected) => {
      const [full, limited] = [await planFrom(situation), await planFrom({ ...situation, forbidden: [kind] })];
      const unchecked = ({ findings }: typeof full) =>
        findings
          .filter(({ code }) => code === 'unexamined')
          .map(({ object, message }) => `${object?.name}: ${message}`);
      expect(unchecked(full)).toEqual([]);
      expect(unchecked(limited)).toEqual(
        expected.map((line) => `${line.replace(': ', ': gateplan could not check ')}: forbidden`),
      );
      expect(limited.consequences).toEqual(expect.arrayContaining(full.consequences));
    });
  });
}

const edit = (applied: object, git: object, more: Partial<Situation> = {}): Situation => ({
  applied: [applied],
  git: [git],
  ...more,
});

without('PersistentVolume', [
  [
    'a stopped set starts with no claims',
    edit(database({ replicas: 0 }), database({ replicas: 2 })),
    ['db: whether a volume has data of data-db-0 and data-db-1'],
  ],
  [
    'a stopped set starts on its claim',
    edit(database({ replicas: 0 }), database({ replicas: 1 }), { others: [boundClaim('data-db-0')] }),
    [],
  ],
  ['a stopped set stays stopped', edit(database({ replicas: 0 }), database({ replicas: 0 })), []],
  ['a running set gets a new member', edit(database(), database({ replicas: 4 })), []],
  ['a first install', { git: [database()] }, []],
]);

without('ResourceQuota', [
  ['several claims grow', edit(database(), database({ size: '20Gi' })), ['db: that the quotas have room for its PVCs']],
  ['one claim grows', edit(boundClaim('files'), boundClaim('files', '20Gi')), []],
  ['no claim grows', edit(database(), database({ replicas: 2 })), []],
]);

const reselected = edit(m.service('web'), m.service('web', { spec: { selector: { app: 'api' } } }), {
  others: [m.pod('api')],
});

without('Pod', [
  ['a Service selects pods that git does not describe', reselected, ['web: that its selector will match a pod']],
  ['a Service selects pods of git', { ...reselected, git: [...reselected.git, m.deployment('api')] }, []],
  ['a Service keeps its selector', edit(m.service('web'), m.service('web')), []],
]);

without('CronJob', [
  [
    'a Job needs the claims to itself',
    { applied: [database()], git: [database({ version: 17 }), upgradeJob()] },
    ['db: who else mounts its PVCs'],
  ],
]);

test('a Service is not said to select nothing where pods cannot be listed', async () => {
  expect(findingsIn(await planFrom({ ...reselected, forbidden: ['Pod'] }))).toEqual(['risk unexamined web']);
});

/** `planFrom` cannot describe a member's open turn, or the claims that a hold has recorded. */
describe('after an apply that was killed, with no right to list PersistentVolumes', () => {
  const key = keyFor('StatefulSet', 'db');

  async function findingsAfter({ claim, isInTurn }: { claim?: object; isInTurn?: boolean }) {
    const catalog = new Catalog(assumedDiscovery([database()]), []);
    const { desired } = resolveManifests([{ object: database(), origin: { file: 'all.yaml' } }], catalog, TARGET);
    const { reader, state } = assumeApplied(desired);
    const object = reader.live(desired.get(key).ref);
    const claims = isInTurn ? undefined : ['data-db-2'];
    state.holds.set(key, { object, original: object, jobs: [], claims, since: '2026-01-01T00:00:00Z' });
    if (isInTurn) state.receipts.set(`${key} member 2`, { spec: 'old-pod', outcome: 'started' });
    const list = async (kind, namespace) => {
      if (kind.kind === 'PersistentVolume') return new Unreadable('forbidden');
      const found = (await reader.list(kind, namespace)) as any[];
      return found.flatMap((one) => (one.metadata.name !== 'data-db-2' ? one : claim ? m.merge(one, claim) : []));
    };
    const { findings } = await planTarget({
      target: TARGET,
      desired,
      state,
      catalog,
      reader: { ...reader, list },
      unselected: new Map(),
      skippedHooks: new Set(),
      scope: 'whole',
      allow: [],
      allowedInConfig: [],
      profiles: [],
      imageRules: [],
      ignore: [],
      emptySources: [],
      refresh: false,
    });
    return findings.filter(({ code }) => code !== 'held').map(({ code, message }) => `${code}: ${message}`);
  }

  const madeAt = (creationTimestamp: string) => ({ metadata: { creationTimestamp } });

  test.each([
    ['has a new claim', madeAt('2026-01-01T00:05:00Z')],
    ['has no claim', undefined],
  ])('a member that %s in its turn may have been emptied', async (_name, claim) => {
    expect(await findingsAfter({ claim, isInTurn: true })).toEqual([
      'unexamined: gateplan could not check whether a rebuild has emptied data-db-2: forbidden',
    ]);
  });

  test('a member that has kept its claim in its turn raises no alarm', async () => {
    expect(await findingsAfter({ claim: madeAt('2025-01-01T00:00:00Z'), isInTurn: true })).toEqual([]);
  });

  test('a held claim that is gone is still a risk', async () => {
    expect(await findingsAfter({})).toEqual([
      expect.stringMatching(/^data-loss: The PVC data-db-2 was deleted/),
      'unexamined: gateplan could not check whether a volume has data of data-db-2: forbidden',
    ]);
  });
});

test('a stopped set whose claims cannot be listed is not said to have lost them', async () => {
  const situation = edit(database({ replicas: 0 }), database({ replicas: 1 }), { others: [boundClaim('data-db-0')] });
  const released = {
    spec: { claimRef: { namespace: 'shop', name: 'data-db-0' }, persistentVolumeReclaimPolicy: 'Retain' },
  };
  situation.others.push({ apiVersion: 'v1', kind: 'PersistentVolume', metadata: { name: 'disk' }, ...released });
  const findings = findingsIn(await planFrom({ ...situation, forbidden: ['PersistentVolumeClaim'] }));
  expect(findings).toContain('blocker unreadable db');
  expect(findings).not.toContain('risk stranded-data db');
});

test('advice to delete a claim retains its volume, if that may share a folder', async () => {
  const marked = { metadata: { annotations: { 'members.gateplan/decommissioned': 'v1 succeeded' } } };
  const others = [boundClaim('data-db-3', '10Gi', { ...marked, spec: { volumeName: 'disk' } })];
  const adviceOf = async (forbidden: string[]) =>
    (await planFrom(edit(database(), database({ replicas: 4 }), { others, forbidden }))).findings[0].next;
  expect(await adviceOf(['PersistentVolume'])).toMatch(/disk.*Retain.*\nkubectl delete pvc data-db-3/);
  expect(await adviceOf([])).not.toContain('Retain');
});
