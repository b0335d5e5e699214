// Against a stand-in for the operator.
import { capacitiesOf, deploy, uidsOf } from '../../helpers/databases.js';
import { applyCleanly, printed } from '../../helpers/expectations.js';
import { prometheus } from '../../helpers/prometheus.js';
import { PROMETHEUS, startPrometheus } from '../../lab/operators/prometheus.js';
import { test } from '../../lab/scenario.js';

async function running(s, switches?) {
  await startPrometheus(s, switches);
  await deploy(s, prometheus('10Gi'));
  await applyCleanly(s);
  return uidsOf(s, 'Pod');
}

test.concurrent('the control: a plain apply of a larger size replaces every pod, and grows no claim', async ({
  s,
  expect,
}) => {
  const pods = Object.values(await running(s));
  await deploy(s, prometheus('11Gi'));
  await s.kubectl(['apply', '--server-side', '--force-conflicts', '-f', 'deploy']);
  await s.eventually(async () => Object.values(await uidsOf(s, 'Pod')).every((uid) => !pods.includes(uid)));
  expect(Object.values(await capacitiesOf(s))).toEqual(['10Gi', '10Gi']);
});

test.concurrent('its claims grow with no restart, under the roles that rbac prints', async ({ s, expect }) => {
  const pods = await running(s);
  await deploy(s, prometheus('11Gi'));
  const roles = await s.run(['rbac', ...s.target, '--only', 'applier']);
  await s.kubectl(['apply', '-f', '-'], { input: roles.stdout });
  await applyCleanly(s, '--kubeconfig', await s.kubeconfigFor('gateplan-app-applier'));
  expect(Object.values(await capacitiesOf(s))).toEqual(['11Gi', '11Gi']);
  expect(await uidsOf(s, 'Pod')).toEqual(pods);
  expect((await s.get(PROMETHEUS, 'main')).spec).not.toHaveProperty('paused');
});

test.concurrent('pods that never get ready fail the apply, though both conditions are true', async ({ s, expect }) => {
  await running(s, { staysGreen: true });
  await deploy(s, prometheus('10Gi', { podMetadata: { annotations: { 'lab/never-ready': 'true' } } }));
  const result = await s.apply('--timeout', '3s');
  expect(result.code, printed(result)).toBe(5);
  expect((await s.get(PROMETHEUS, 'main')).status.conditions).toMatchObject(
    Array(2).fill({ status: 'True', observedGeneration: 2 }),
  );
});
