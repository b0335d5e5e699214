// One control cluster and three members, all real API servers, with a stand-in for KubeBlocks.

import { describe } from 'vitest';
import { printed } from '../../helpers/expectations.js';
import { capacitiesInMembers, deployOverMembers, members, spreadMysql } from '../../helpers/kubeblocks.js';
import { applyUntil, exited, savePlan } from '../../helpers/recovery.js';
import { loseRequest, refuse, startFaultProxy } from '../../lab/fault-proxy.js';
import { writeKubeconfig } from '../../lab/kubeconfig.js';
import { newKubeconfigPath } from '../../lab/lab.js';
import { configMap, deployment } from '../../lab/manifests.js';
import { CLUSTER, OPS_REQUEST, startKubeBlocks } from '../../lab/operators/kubeblocks.js';
import { testOnPrivateLab } from '../../lab/scenario.js';

const test = testOnPrivateLab({ members: 3 });

const request = (name: string, spec: object) => ({
  apiVersion: 'operations.kubeblocks.io/v1alpha1',
  kind: 'OpsRequest',
  metadata: { name },
  spec: { clusterName: 'kb', ...spec },
});

async function running(s, switches, first = spreadMysql('10Gi')) {
  await startKubeBlocks(s, { members, ...switches });
  await deployOverMembers(s, first);
  const result = await s.run(['apply', '--yes']);
  if (result.code !== 0) throw new Error(printed(result));
}

describe.concurrent('KubeBlocks', () => {
  test('the control grows one of three claims and reads Ready; gateplan then finds and grows the rest', async ({
    s,
    expect,
  }) => {
    await running(s, { leavesClaimsBehind: true });
    await deployOverMembers(s, spreadMysql('11Gi'));
    await s.kubectl(['apply', '--server-side', '--force-conflicts', '-f', 'deploy']);
    await s.eventually(async () => (await capacitiesInMembers(s)).includes('11Gi'));
    expect(await s.kubectl(['wait', '--for=condition=Ready', `${CLUSTER}/kb`])).toMatchObject({ code: 0 });
    expect(await capacitiesInMembers(s)).toEqual(['11Gi', '10Gi', '10Gi']);

    expect(await s.run(['status'])).toMatchObject({ code: 5, stdout: expect.stringContaining('volumes grown 1/3') });
    expect(await s.run(['apply', '--yes'])).toMatchObject({ code: 0 });
    expect(await capacitiesInMembers(s)).toEqual(['11Gi', '11Gi', '11Gi']);
  });

  test('every claim is a step, by claim and cluster, and all three reach 11Gi', async ({ s, expect }) => {
    await running(s, { leavesClaimsBehind: true });
    await deployOverMembers(s, spreadMysql('11Gi'));
    const plan = await s.run(['plan', '--out', 'plan.json']);
    expect(plan.code, printed(plan)).toBe(0);
    for (const [ordinal, name] of Object.keys(members).entries())
      expect(plan.stdout).toContain(`data-kb-mysql-${ordinal} in ${name} to grow to 11Gi`);

    const result = await s.run(['apply', 'plan.json']);
    expect(result.code, printed(result)).toBe(0);
    expect(result.stderr).toContain('volumes grown 3/3');
    expect(await capacitiesInMembers(s)).toEqual(['11Gi', '11Gi', '11Gi']);
    expect(await s.run(['plan', '--refresh', '--detailed-exitcode'])).toMatchObject({ code: 0 });
  });

  test('an operator that stays stalled fails the apply, though its volumes have grown', async ({ s, expect }) => {
    await running(s, { leavesClaimsBehind: true, staysStalled: true });
    await deployOverMembers(s, spreadMysql('11Gi'));
    await s.run(['plan', '--out', 'plan.json']);
    await applyUntil(s, ['apply', 'plan.json'], /waiting.*Wait for the operator/);
    const { code, stdout } = await s.run(['apply', 'plan.json', '--timeout', '1s']);
    expect({ code, stdout }).toEqual({ code: 5, stdout: expect.stringContaining('The volumes have grown, but') });
    expect(await capacitiesInMembers(s)).toEqual(['11Gi', '11Gi', '11Gi']);
    expect(await s.run(['apply', '--yes', '--timeout', '1s'])).toMatchObject({
      code: 5,
      stdout: expect.stringContaining('the operator has not converged'),
    });
  });

  test('a class that cannot expand in one member blocks the plan', async ({ s, expect }) => {
    const name = s.unique('disk');
    for (const context of Object.values(members)) {
      const { api } = s.lab.member(context);
      const standard = await api.get('StorageClass', 'immediate');
      await api.create({ ...standard, metadata: { name }, allowVolumeExpansion: context !== 'member2' });
    }
    await running(s, {}, spreadMysql('10Gi', name));
    await deployOverMembers(s, spreadMysql('11Gi', name));
    const { code, stdout } = await s.run(['plan']);
    expect(code).toBe(3);
    expect(stdout.match(/The PVC (.*) cannot grow/g)).toContain('The PVC data-kb-mysql-1 in west cannot grow');
    expect(stdout).not.toMatch(/in (east|north) cannot grow/);
  });

  test('a member that cannot be reached blocks a plan, and never opens a gate', async ({ s, expect }) => {
    await running(s, {});
    await deployOverMembers(s, spreadMysql('11Gi'));
    await s.run(['plan', '--out', 'plan.json']);
    const proxy = await startFaultProxy(s);
    const outage = proxy.on({ context: 'member3' }, loseRequest);
    expect(await s.run(['plan'], proxy)).toMatchObject({
      code: 3,
      stdout: expect.stringContaining('member cluster north cannot be read'),
    });

    outage.remove();
    proxy.on({ context: 'member3', resource: 'pods' }, refuse(403));
    const result = await s.run(['apply', 'plan.json', '--timeout', '3s'], proxy);
    expect(result, printed(result)).toMatchObject({
      code: 5,
      stdout: expect.stringMatching(/Sees: .*north: cannot watch/),
    });
  });

  test('an OpsRequest runs once, gated on its phase and on its claims', async ({ s, expect }) => {
    await startKubeBlocks(s, { members });
    await s.api.create(spreadMysql('10Gi'));
    await s.eventually(async () => (await s.get(CLUSTER, 'kb')).status.phase === 'Running');
    const volumeExpansion = [{ componentName: 'mysql', volumeClaimTemplates: [{ name: 'data', storage: '11Gi' }] }];
    const grow = request('grow', { type: 'VolumeExpansion', volumeExpansion });
    await deployOverMembers(s, grow);
    const result = await s.run(['apply', '--yes']);
    expect(result.code, printed(result)).toBe(0);
    expect(await capacitiesInMembers(s)).toEqual(['11Gi', '11Gi', '11Gi']);

    await s.api.delete(OPS_REQUEST, 'grow');
    await deployOverMembers(s, grow, request('odd', { type: 'Teleport' }));
    expect(await s.run(['apply', '--yes'])).toMatchObject({
      code: 5,
      stdout: expect.stringContaining('no support for Teleport'),
    });
    expect(await s.get(OPS_REQUEST, 'grow')).toBeUndefined();
    expect(await s.run(['plan'])).toMatchObject({ code: 3, stdout: expect.stringContaining('[ops-failed]') });
  });
});

describe.concurrent('several targets', () => {
  const config = ({ namespace }) => ({
    targets: [
      {
        name: 'prod',
        context: 'member2',
        namespace,
        after: ['staging'],
        sources: [{ path: 'base' }, { path: 'prod' }],
      },
      { name: 'staging', context: 'member1', namespace, sources: [{ path: 'base' }] },
    ],
  });
  const needsKey = deployment('api', { container: { envFrom: [{ configMapRef: { name: 'key' } }] } });
  const provideKey = (s, context) => s.lab.member(context).api.in(s.namespace).create(configMap('key'));
  const writesTo = async (s, context) =>
    (await s.writes()).filter((write) => write.context === context && write.resource !== 'leases');

  test('staging passes and prod fails; the rerun leaves staging alone and finishes prod', async ({ s, expect }) => {
    await provideKey(s, 'member1');
    await s.commit({ 'gateplan.yaml': config(s), 'base/api.yaml': needsKey, 'prod/more.yaml': configMap('more') });
    await s.run(['plan', '--out', 'plan.json']);
    const apply = s.begin(['apply', 'plan.json']);
    const { api } = s.lab.member('member2');
    await s.eventually(() => api.get('Deployment', 'api', s.namespace));
    await api.patch('Deployment', 'api', { spec: { progressDeadlineSeconds: 1 } }, s.namespace);
    const first = await apply.finished;
    expect(first, printed(first)).toMatchObject({
      code: 5,
      stdout: expect.stringMatching(/Applied target staging[\s\S]*Target prod failed/),
    });

    await provideKey(s, 'member2');
    await s.eventually(async () =>
      (await api.get('Deployment', 'api', s.namespace)).status.conditions.every(({ status }) => status === 'True'),
    );
    s.resetAudit();
    const second = await s.run(['apply', 'plan.json']);
    expect(second, printed(second)).toMatchObject({
      code: 0,
      stdout: expect.stringMatching(/staging was already applied[\s\S]*Applied target prod/),
    });
    expect(await writesTo(s, 'member1')).toEqual([]);
    expect(await s.run(['plan', '--detailed-exitcode'])).toMatchObject({ code: 0 });
  });

  test('prod is not started when staging fails, nor alone on another machine', async ({ s, expect }) => {
    await s.commit({ 'gateplan.yaml': config(s), 'base/api.yaml': needsKey, 'prod/more.yaml': configMap('more') });
    expect(await s.run(['apply', '--yes', '--timeout', '1s'])).toMatchObject({
      code: 5,
      stdout: expect.stringContaining('Target prod was not started'),
    });
    expect(await s.run(['apply', '--yes', '--target', 'prod'])).toMatchObject({
      code: 3,
      stderr: expect.stringContaining('[not-promoted]'),
    });
    expect(await writesTo(s, 'member2')).toEqual([]);
  });

  test('targets lists those whose objects changed, in order, for a CI matrix', async ({ s, expect }) => {
    const changed = async () =>
      JSON.parse((await s.run(['targets', '--changed-since', 'HEAD~1', '--format', 'json'])).stdout);
    await s.commit({ 'gateplan.yaml': config(s), 'base/api.yaml': needsKey, 'prod/more.yaml': configMap('more') });
    await s.commit({ 'prod/more.yaml': configMap('other'), 'base/notes.md': 'No manifest.' });
    expect(await changed()).toEqual([{ name: 'prod', context: 'member2', namespace: s.namespace, after: ['staging'] }]);
    await s.commit({ 'base/api.yaml': deployment('api') });
    expect((await changed()).map(({ name }) => name)).toEqual(['staging', 'prod']);
    expect(await s.audit()).toEqual([]);
  });
});

test('a plan for another cluster is refused, although the context has the same name', async ({ s, expect }) => {
  const plan = await savePlan(s, { 'deploy/all.yaml': configMap('oak') });
  const login = { ...s.lab.member('member1').endpoint, context: 'main', token: s.user.token };
  const kubeconfig = writeKubeconfig(newKubeconfigPath(s.lab.dir), [login]);
  s.resetAudit();
  for (const command of ['apply', 'verify'])
    expect(exited(4, await s.run([command, plan], { kubeconfig }))).toContain('for another cluster');
  expect((await s.audit()).filter(({ verb }) => verb !== 'get')).toEqual([]);
});
