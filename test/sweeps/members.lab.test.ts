import { expect } from 'vitest';
import { deploy, recordedPasswords } from '../helpers/databases.js';
import {
  CHECK,
  LEAVE,
  PRIMARY,
  ROTATE,
  replicated,
  type StandIn,
  SWITCHOVER,
  startStandIn,
} from '../helpers/members.js';
import { volumeStates, volumesOf, wipedVolumes } from '../helpers/moves.js';
import { exited } from '../helpers/recovery.js';
import { secret } from '../lab/manifests.js';
import type { Scenario } from '../lab/scenario.js';
import { type Ending, killSweep, SWEEPS_ALL, type Sweep } from '../lab/sweep.js';

const standIns = new WeakMap<Scenario, StandIn>();

/** The primary changes between review and apply, and again after the kill. */
function sweepOf(
  before: object[],
  change: object[],
  check: (db: StandIn, ending: Ending, s: Scenario) => unknown,
  more: Partial<Sweep> = {},
): Sweep {
  const failOver = async (s: Scenario) => {
    const db = standIns.get(s);
    const pods = await s.api.list('Pod', undefined, { labelSelector: 'app=db' });
    const ready = pods.filter(
      ({ metadata, status }) => !metadata.deletionTimestamp && status.containerStatuses?.[0].ready,
    );
    // One that is being taken out of the database is not elected.
    const electable = ready
      .map(({ metadata }) => metadata.name)
      .filter((name) => name !== db.primary && !db.events.includes(`leave ${name}`));
    if (electable.length > 0) await db.failOver(electable.at(-1));
  };
  return {
    async before(s) {
      standIns.set(s, await startStandIn(s, 'db-0'));
      await deploy(s, ...before);
      exited(0, await s.apply());
    },
    change: (s) => deploy(s, ...change),
    reviewed: failOver,
    killed: failOver,
    watch: async (s) => (ending) => {
      const db = standIns.get(s);
      expect(db.events).not.toContain('election');
      return check(db, ending, s);
    },
    differs: /^Pod\//,
    ...more,
  };
}

function expectEachChecked({ events, mostDown }: StandIn): void {
  expect(mostDown).toBeLessThanOrEqual(1);
  const departures = events.flatMap((event, index) =>
    event.endsWith(' goes') ? { member: event.split(' ')[0], index } : [],
  );
  for (const { member, index } of departures) {
    const next = departures.find((other) => other.index > index && other.member !== member)?.index;
    expect(events.slice(index, next), `after ${member} went, in ${events}`).toContain(`check ${member}`);
  }
}

const JOBS = [CHECK, SWITCHOVER];
killSweep(
  'a roll',
  sweepOf([replicated(), ...JOBS], [replicated({ version: 2 }), ...JOBS], async (db, { recovery }, s) => {
    expectEachChecked(db);
    const pods = await s.api.list('Pod', undefined, { labelSelector: 'app=db' });
    expect(pods.map(({ spec }) => spec.containers[0].image)).toEqual(
      Array(3).fill(recovery === 'revert' ? 'app:1' : 'app:2'),
    );
    if (recovery !== 'revert') expect(db.events.filter((event) => event.endsWith('goes'))).toHaveLength(3);
  }),
);

const members = (replicas: number) => [replicated({ replicas }), LEAVE, SWITCHOVER];
killSweep(
  'a scale-down',
  sweepOf(members(4), members(2), ({ events }, { recovery, blocked }) => {
    const hasBegun = events.some((event) => event.startsWith('leave'));
    if (recovery === 'revert')
      return expect(blocked || !hasBegun, 'a member that has left is not taken back').toBe(true);
    const told = events.filter((event, index) => !event.startsWith('switch') && event !== events[index - 1]);
    expect(told).toEqual(['leave db-3', 'db-3 goes', 'leave db-2', 'db-2 goes']);
  }),
);

const env = [{ name: 'POSTGRES_PASSWORD', valueFrom: { secretKeyRef: { name: 'db', key: 'password' } } }];
const reader = replicated({
  replicas: 2,
  image: 'postgres:16',
  container: { env },
  annotations: { ...PRIMARY, 'gateplan/restart-on-change': 'true' },
});
const withPassword = (password: string) => [reader, secret('db', { password }), ROTATE, SWITCHOVER];
killSweep(
  'a rotation',
  sweepOf(withPassword('first-password'), withPassword('second-password'), async (db, { recovery, blocked }, s) => {
    const password = recovery === 'revert' ? 'first-password' : 'second-password';
    expect([blocked, db.password]).toEqual([false, password]);
    expect((await s.api.list('Secret')).map(({ data }) => atob(data.password))).toEqual([password]);
    expect(await recordedPasswords(s, password)).toEqual([password, password]);
  }),
);

if (SWEEPS_ALL) {
  const annotations = { ...PRIMARY, 'gateplan/move-data': 'rebuild' };
  const rebuild = sweepOf(
    [replicated({ replicas: 2, storageClass: 'folders' }), ...JOBS],
    [replicated({ replicas: 2, storageClass: 'folders', size: '5Gi', annotations }), ...JOBS],
    (db, { blocked }) => blocked || expectEachChecked(db),
  );
  killSweep('a rebuild', {
    ...rebuild,
    async watch(s) {
      const [originals, check] = [Object.values(await volumesOf(s)), await rebuild.watch(s)];
      return async (ending) => {
        for (const name of originals)
          expect(await s.get('PersistentVolume', name), 'a volume that had data').toBeDefined();
        expect(await wipedVolumes(s)).toEqual([]);
        expect((await volumeStates(s)).join(), 'a live folder that is labelled as kept').not.toContain('kept');
        await check(ending);
      };
    },
    endState: volumeStates,
  });
}
