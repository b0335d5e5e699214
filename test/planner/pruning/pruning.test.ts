import { describe, expect, test } from 'vitest';
import { findingsIn, planFrom } from '../../helpers/planning.js';
import { configMap, statefulSet } from '../../lab/manifests.js';

describe('a held StatefulSet that has left both git and the cluster', () => {
  const git = [configMap('settings')];
  const situation = { git, applied: [...git, statefulSet('db')], holds: { db: [] }, gone: ['db'] };
  const pod = (name: string) => ({ apiVersion: 'v1', kind: 'Pod', metadata: { name }, spec: { containers: [] } });

  test('blocks while its pods run on, or cannot be seen', async () => {
    for (const more of [{ others: [pod('db-0')] }, { forbidden: ['Pod'] }])
      expect(findingsIn(await planFrom({ ...situation, ...more }))).toContain('blocker held-removed db');
  });

  test('is forgotten once it has none, as after a rename that was killed at its end', async () => {
    expect(findingsIn(await planFrom({ ...situation, others: [pod('db-new-0')] }))).toEqual([]);
  });
});
