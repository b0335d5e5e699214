// What cannot change in place is replaced, with consent, and never over a typo.
import { describePath } from '../../../src/kube/path.js';
import { applyCleanly, changesOf, findingsOf, planOf } from '../../helpers/expectations.js';
import { configMap, deployment, job, namespace, service } from '../../lab/manifests.js';
import { test } from '../../lab/scenario.js';

const RBAC = 'rbac.authorization.k8s.io';
const selector = { matchLabels: { tier: 'front' } };

/** Its old pods and new ones must not run side by side. */
const strategy = { type: 'Recreate' };

function binding(role: string) {
  const roleRef = { apiGroup: RBAC, kind: 'ClusterRole', name: role };
  const subjects = [{ kind: 'ServiceAccount', name: 'default' }];
  return { apiVersion: `${RBAC}/v1`, kind: 'RoleBinding', metadata: { name: 'pickers' }, roleRef, subjects };
}

test.concurrent('case 29: every immutable change is found at once, and waits for consent', async ({ s, expect }) => {
  const headless = service('web', { spec: { clusterIP: 'None' } });
  await s.commit({
    'deploy/app.yaml': [
      job('reshape'),
      deployment('web', {}, { spec: { strategy } }),
      headless,
      binding('view'),
      configMap('dials'),
    ],
  });
  await applyCleanly(s);
  await s.commit({
    'deploy/app.yaml': [
      job('reshape', { image: 'app:2' }),
      deployment('web', {}, { spec: { strategy, selector, template: { metadata: { labels: selector.matchLabels } } } }),
      service('web'),
      binding('edit'),
      configMap('dials', { key: 'other' }),
    ],
  });

  const plan = await planOf(s);
  const replaced = ['Deployment/web', 'Job/reshape', 'RoleBinding/pickers', 'Service/web'];
  expect(changesOf(plan).sort()).toEqual([...replaced.map((one) => `replace ${one}`), 'update ConfigMap/dials']);
  expect(findingsOf(plan)).toEqual(replaced.map((one) => `risk replace ${one}`));
  const culprits = plan.targets[0]?.changes.flatMap(({ fields }) => fields.filter(({ immutable }) => immutable));
  expect(culprits?.map(({ path }) => describePath(path))).toEqual(
    expect.arrayContaining([
      'spec.template.spec.containers[main].image',
      'spec.selector.matchLabels.tier',
      'spec.clusterIP',
      'roleRef.name',
    ]),
  );
  s.resetAudit();
  expect((await s.apply('--allow', 'replace:Deployment/web')).code).toBe(3);
  expect(await s.writes()).toEqual([]);

  await applyCleanly(s, '--allow', 'replace');
  expect((await s.get('Service', 'web'))?.spec.clusterIP).toMatch(/^\d/);
  expect((await s.get('RoleBinding', 'pickers'))?.roleRef.name).toBe('edit');
});

test.concurrent('case 31: a typo deletes nothing, even where replacement is allowed', async ({ s, expect }) => {
  const name = s.unique('orchard');
  s.defer(() => s.api.delete('Namespace', name));
  await s.commit({ 'deploy/app.yaml': [namespace(name), deployment('web')] });
  await applyCleanly(s);

  await s.commit({
    'deploy/app.yaml': [
      namespace(name, { metadata: { annotations: { 'bad key!': 'x' } } }),
      deployment('web', {}, { spec: { selector } }),
    ],
  });
  const allow = ['--allow', 'replace', '--allow', 'data-loss'];
  expect(findingsOf(await planOf(s, ...allow)).filter((finding) => !finding.startsWith('note'))).toEqual([
    `blocker invalid-object Namespace/${name}`,
    'blocker invalid-object Deployment/web',
  ]);
  s.resetAudit();
  expect(await s.apply(...allow)).toMatchObject({
    code: 3,
    stdout: expect.stringMatching(/does not match template[\s\S]*bad key!/),
  });
  expect(await s.writes()).toEqual([]);
});
