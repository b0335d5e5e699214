import { expect } from 'vitest';
import { deploy } from '../helpers/databases.js';
import { volumeStates, wipedVolumes } from '../helpers/moves.js';
import { exited } from '../helpers/recovery.js';
import {
  CONSENT,
  changePassword,
  FIRST,
  install,
  listed,
  login,
  SECOND,
  SNAPSHOTS,
  server,
  snapshot,
  take,
} from '../helpers/restore-points.js';
import type { Scenario } from '../lab/scenario.js';
import { killSweep, SWEEPS_ALL, type Sweep } from '../lab/sweep.js';

const LAB = { database: 'server', 'start-ms': 20 };
const db = (storageClass: string, options = {}) => server('db', { storageClass, lab: LAB, ...options });
const withWal = () => db('immediate', { storage: { data: '1Gi', wal: '1Gi' } });
const settingPassword = changePassword({ lab: { database: 'set-password' } });
const nothing = async () => {};

async function dataOf(s: Scenario) {
  const [running] = (await s.lab.visitDatabases(s.namespace)).servers;
  return running.data;
}

/** The server has every write, and a restore point that is called whole has those from before the command. */
function taking(workload: object): Sweep {
  return {
    before: (s) => install(s, workload, login(FIRST)),
    change: nothing,
    command: () => ['snapshot', 'take', 'StatefulSet/db', '--as', 'good'],
    alreadyDone: /Blocker \[snapshot-exists]/,
    kinds: [SNAPSHOTS],
    async watch(s) {
      const before = (await dataOf(s)).writes;
      return async ({ recovery }) => {
        const { writes } = await dataOf(s);
        expect(writes).toEqual(writes.map((_, at) => at + 1));
        const isWhole = (await listed(s)).includes('restore-point good');
        if (recovery !== 'revert') expect(isWhole).toBe(true);
        if (isWhole) exited(0, await snapshot(s, 'restore', 'good', ...CONSENT));
        expect((await dataOf(s)).writes).toEqual(expect.arrayContaining(before));
        expect(await wipedVolumes(s)).toEqual([]);
      };
    },
  };
}

/** After the command, git is applied again: that gives the restored data git's password and image. */
function restoring(storageClass: string): Sweep {
  return {
    async before(s) {
      await install(s, db(storageClass), login(FIRST));
      await take(s, 'good');
      await deploy(s, db(storageClass, { image: 'postgres:16.1' }), login(SECOND), settingPassword);
      exited(0, await s.apply());
    },
    change: nothing,
    command: () => ['snapshot', 'restore', 'good', ...CONSENT],
    async watch(s) {
      const latest = (await dataOf(s)).writes.at(-1);
      return async ({ recovery, blocked }) => {
        if (blocked) exited(0, await snapshot(s, 'restore', 'good', ...CONSENT));
        const { writes, password } = await dataOf(s);
        expect([writes[0], atob((await s.get('Secret', 'login')).data.password)]).toEqual([1, password]);
        if (recovery !== 'revert' || blocked) expect([writes.includes(latest), password]).toEqual([false, FIRST]);
        exited(0, await s.apply());
        expect((await dataOf(s)).password).toBe(SECOND);
        expect([await listed(s), await wipedVolumes(s)]).toEqual([expect.arrayContaining(['restore-point good']), []]);
      };
    },
  };
}

function discarding(storageClass: string, what: 'point' | 'volume'): Sweep {
  return {
    async before(s) {
      await install(s, db(storageClass, { replicas: what === 'point' ? 2 : 1 }), login(FIRST));
      await take(s, 'good');
      if (what === 'volume') exited(0, await snapshot(s, 'restore', 'good', ...CONSENT));
    },
    change: nothing,
    async command(s) {
      const [{ kept }] = JSON.parse((await snapshot(s, 'list', '--format', 'json')).stdout);
      return ['snapshot', 'discard', what === 'point' ? 'good' : kept.find(({ is }) => is === 'kept-volume').name];
    },
    alreadyDone: /has no restore point and no kept volume named/,
    recoveries: ['resume', 'fresh'],
    kinds: [SNAPSHOTS],
    watch: async (s) => () => s.eventually(async () => (await volumeStates(s)).every((one) => one.startsWith('Bound'))),
    endState: async (s) => [await listed(s), await volumeStates(s)],
  };
}

killSweep('taking copies', taking(db('plain')));
killSweep('a restore by command, from snapshots', restoring('immediate'));
if (SWEEPS_ALL) {
  killSweep('taking snapshots of two PVCs', taking(withWal()));
  killSweep('a restore by command, from copies', restoring('plain'));
  killSweep('discarding snapshots', discarding('immediate', 'point'));
  killSweep('discarding copies', discarding('plain', 'point'));
  killSweep('discarding a kept volume', discarding('immediate', 'volume'));
}
