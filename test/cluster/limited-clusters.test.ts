import { configMap, deployment, secret, service } from '../lab/manifests.js';
import { test, testOnPrivateLab } from '../lab/scenario.js';
import { applyCleanly, changesOf, planOf } from './expectations.js';
import { exited, grant, objectWrites, trellises } from './orchard.js';

// A dead APIService stalls garbage collection and the deletion of every namespace.
const alone = testOnPrivateLab();

alone.concurrent('case 42: a dead API stops only what needs it, and is never read as absent', async ({ s, expect }) => {
  const { group, install, named } = trellises(s);
  await install();
  const unrelated = ['-f', 'other', '--name', 'other', '-n', s.namespace];
  await s.commit({
    'deploy/stays.yaml': configMap('stays'),
    'deploy/vine.yaml': named('vine'),
    'other/all.yaml': configMap('dials'),
  });
  await applyCleanly(s);

  const name = `v1.${group}`;
  const backend = { name: 'nobody', namespace: s.namespace, port: 80 };
  await s.api.create(service('nobody'));
  await s.api.patch('APIService', name, {
    metadata: { labels: { 'kube-aggregator.kubernetes.io/automanaged': null } },
    spec: { service: backend, insecureSkipTLSVerify: true },
  });
  await s.eventually(() =>
    s.api.http.json('GET', `/apis/${group}/v1`).then(
      () => false,
      (error) => /503/.test(String(error)),
    ),
  );

  exited(0, await s.run(['apply', ...unrelated, '--yes']));
  s.resetAudit();
  expect(exited(1, await s.apply())).toContain(group);
  await s.commit({ 'deploy/vine.yaml': null });
  expect(exited(1, await s.apply())).toContain(group);
  expect(await s.writes()).toEqual([]);

  // The server registers the CRD's group again by itself.
  await s.api.delete('APIService', name);
  await s.eventually(() => s.api.http.json('GET', `/apis/${group}/v1`));
  await s.eventually(async () => exited(0, await s.plan()).includes('vine'));
  expect(changesOf(await planOf(s))).toEqual(['delete Trellis/vine']);
});

const everything = { apiGroups: ['*'], resources: ['*'] };

test.concurrent('case 42: a Role in one namespace is enough to plan, lock, apply and prune', async ({ s, expect }) => {
  const { install, named } = trellises(s);
  await Promise.all([install(), grant(s, 'tenant', [{ ...everything, verbs: ['*'] }])]);
  const kubeconfig = await s.kubeconfigFor('tenant');
  const apply = async () => exited(0, await s.run(['apply', ...s.target, '--yes'], { kubeconfig }));
  await s.commit({ 'deploy/stays.yaml': secret('key'), 'deploy/all.yaml': [deployment('press'), named('vine')] });
  await apply();
  await s.commit({ 'deploy/all.yaml': deployment('press', { image: 'app:2' }) });
  await apply();
  expect(await objectWrites(s)).toContain('delete trellises/vine');
  exited(0, await s.run(['plan', ...s.target, '--detailed-exitcode'], { kubeconfig }));
});

test.concurrent('case 42: a reader gets a labelled plan, and a 403 is never read as absent', async ({ s, expect }) => {
  await s.commit({ 'deploy/all.yaml': [deployment('press'), service('press')] });
  await applyCleanly(s);
  await grant(s, 'reader', [{ ...everything, verbs: ['get', 'list', 'watch'] }]);
  const kubeconfig = await s.kubeconfigFor('reader');
  const run = (...args: string[]) => s.run([...args, ...s.target], { kubeconfig });
  await s.commit({ 'deploy/all.yaml': [deployment('press', { image: 'app:2' }), service('press')] });
  const output = exited(0, await run('plan'));
  expect(output).toContain('app:2');
  expect(output).toContain('may not dry-run');
  expect(exited(1, await run('apply', '--yes'))).toMatch(/patch|create|update/);

  await grant(s, 'blind', [{ apiGroups: ['', 'coordination.k8s.io'], resources: ['*'], verbs: ['*'] }]);
  const refused = exited(1, await s.run(['plan', ...s.target], { kubeconfig: await s.kubeconfigFor('blind') }));
  expect(refused).toMatch(/(get|list).*deployments/);
});
