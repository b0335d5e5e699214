// Earlier releases knew of a failed Job only in the target's state. Today's command moves that onto the PVC before the state goes.

import { join } from 'node:path';
import { describe } from 'vitest';
import { database, deploy, upgradeJob } from '../helpers/databases.js';
import { movedFrom } from '../helpers/moves.js';
import { exited } from '../helpers/recovery.js';
import { CONSENT, install, listed, login, runningOn, server, snapshot } from '../helpers/restore-points.js';
import { buildRelease, isInHistory, RELEASE_1, RELEASE_2 } from '../lab/earlier-release.js';
import { test } from '../lab/scenario.js';

const db = (version: number) => database({ replicas: 1, image: `store:${version}` });

describe.skipIf(![RELEASE_1, RELEASE_2].every(isInHistory))('the marks of earlier releases', () => {
  test.concurrent.for([RELEASE_1, RELEASE_2])('of %s outlive a removal', async (release, { s, expect }) => {
    const cli = await buildRelease(release, join(s.home, release));
    const earlier = () => s.start(['apply', ...s.target, '--yes'], { cli, input: '' }).finished;
    const second = upgradeJob({ lab: { 'exit-code': 1 } }, { metadata: { name: 'second' }, spec: { backoffLimit: 0 } });
    for (const objects of [[db(1)], [db(2), upgradeJob()]]) {
      await deploy(s, ...objects);
      exited(0, await earlier());
    }
    await deploy(s, db(3), second);
    exited(5, await earlier());

    exited(0, await s.run(['remove', ...s.target, '--yes', '--allow', 'empty']));
    expect((await s.get('PersistentVolumeClaim', 'data-db-0')).metadata.annotations).toMatchObject({
      'receipts.gateplan/upgrade': 'v1 succeeded',
      'started.gateplan/upgrade': 'v1 store:1',
      'started.gateplan/second': 'v1 store:2',
    });
    await deploy(s, db(2));
    expect(exited(3, await s.plan())).toMatch(/\[data-loss\].*Job\/second has not succeeded/s);
  });

  test.concurrent.for([RELEASE_1, RELEASE_2])(
    'of %s on a snapshot make a restore point, which follows a rename',
    async (release, { s, expect }) => {
      const cli = await buildRelease(release, join(s.home, release));
      await s.lab.enableSnapshots();
      const upgrade = upgradeJob({ annotations: { 'gateplan/snapshot': 'true' } });
      for (const objects of [[server()], [server('db', { image: 'postgres:17' }), upgrade]]) {
        await deploy(s, login('first-pa55word'), ...objects);
        exited(0, await s.start(['apply', ...s.target, '--yes'], { cli, input: '' }).finished);
      }
      await install(
        s,
        login('first-pa55word'),
        server('pg', { image: 'postgres:17', annotations: movedFrom('StatefulSet/db') }),
      );

      expect(await listed(s)).toEqual(['restore-point before-upgrade']);
      expect(exited(0, await snapshot(s, 'restore', 'before-upgrade', ...CONSENT))).toContain('has no Secret');
      expect(await runningOn(s, 'pg-0')).toMatchObject({ image: 'postgres:16', from: 'data-db-0-before-upgrade' });
    },
  );
});
