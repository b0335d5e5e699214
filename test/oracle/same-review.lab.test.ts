// On a cluster that is as the base commit describes, `plan --base` is the same review as `plan`.
import fc from 'fast-check';
import { exited } from '../helpers/recovery.js';
import { expectSameReview } from '../helpers/same-review.js';
import { IS_FULL_RUN } from '../lab/sample.js';
import { test } from '../lab/scenario.js';
import { type Application, FIRST_COMMIT, manifestsOf } from './application.js';
import { EDITS, type EditName, edited } from './edits.js';

const { GATEPLAN_ORACLE_SEED = '1', GATEPLAN_ORACLE_BASES = IS_FULL_RUN ? '12' : '1' } = process.env;
const NAMES = Object.keys(EDITS) as EditName[];
const editsOf = (seed: number, maxLength: number, numRuns: number) =>
  fc.sample(fc.array(fc.constantFrom(...NAMES), { minLength: 2, maxLength }), { seed, numRuns });

test.concurrent.for(Array.from({ length: Number(GATEPLAN_ORACLE_BASES) }, (_, index) => index))(
  'every edit of base %i, alone and with others',
  { timeout: 900_000 },
  async (index, { s, expect }) => {
    const seed = Number(GATEPLAN_ORACLE_SEED) + index;
    const names = {
      namespace: s.namespace,
      elsewhere: `${s.namespace}-b`,
      volume: s.unique('archive'),
      group: `${s.unique('vault')}.example`,
    };
    s.defer(() => s.api.delete('CustomResourceDefinition', `backups.${names.group}`));
    s.defer(() => s.api.delete('PersistentVolume', names.volume));
    s.defer(() => s.api.delete('Namespace', names.elsewhere));
    const commit = (app: Application) => s.commit({ 'deploy/all.yaml': manifestsOf(app, names) });
    await s.lab.enableSnapshots();

    // Not every set of edits can be installed.
    let [app, base] = [FIRST_COMMIT, ''];
    for (const edits of index === 0 ? [['upgrade with a Job' as const]] : editsOf(seed, 8, 20)) {
      app = edits.reduce(edited, FIRST_COMMIT);
      base = await commit(app);
      const { code, stdout } = await s.plan();
      if (code === 0 && !stdout.includes('[missing-need]') && !app.upgradeJob?.exitCode) break;
    }
    exited(0, await s.apply());
    for (const edits of [...NAMES.map((name) => [name]), ...editsOf(seed, 3, 20)]) {
      await commit(edits.reduce(edited, app));
      await expectSameReview(s, expect, base, edits.join(' + '));
    }
  },
);
