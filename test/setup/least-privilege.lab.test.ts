import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { database, deploy, upgradeJob } from '../helpers/databases.js';
import { applyCleanly, changesOf, printed } from '../helpers/expectations.js';
import { configMap, deployment, secret } from '../lab/manifests.js';
import { type Scenario, test } from '../lab/scenario.js';

const role = (verbs) => ({
  apiVersion: 'rbac.authorization.k8s.io/v1',
  kind: 'Role',
  metadata: { name: 'reader' },
  rules: [{ apiGroups: [''], resources: ['endpoints'], verbs }],
});
const before = [
  database({ replicas: 1 }),
  deployment('api'),
  configMap('dials', { a: '1', b: '2' }),
  secret('key'),
  configMap('relic'),
  role(['get']),
];
const after = [
  database({ replicas: 1, version: 17, size: '11Gi' }),
  upgradeJob(),
  deployment('api', { image: 'app:2' }),
  configMap('dials', { a: '3' }),
  secret('key', { key: 'other' }),
  role(['get', 'list']),
];

async function planAs(s: Scenario, kubeconfig: string, ...flags: string[]) {
  const result = await s.run(['plan', ...s.target, '--format', 'json', ...flags], { kubeconfig });
  if (result.code !== 0) throw new Error(printed(result));
  return JSON.parse(result.stdout);
}

test.concurrent('the planner can plan and cannot write, and its digest is the applier’s', async ({ s, expect }) => {
  await deploy(s, ...before);
  await applyCleanly(s);
  await deploy(s, ...after);
  const install = async (part) => {
    const { stdout } = await s.run(['rbac', ...s.target, '--only', part]);
    s.defer(() => s.kubectl(['delete', '--wait=false', '-f', '-'], { input: stdout }));
    expect(await s.kubectl(['apply', '-f', '-'], { input: stdout })).toMatchObject({ code: 0 });
  };
  await install('planner');
  await install('applier');
  const [planner, applier] = [
    await s.kubeconfigFor('gateplan-app-planner'),
    await s.kubeconfigFor('gateplan-app-applier'),
  ];
  const write = async () =>
    (
      await s.kubectl([
        '--kubeconfig',
        planner,
        'label',
        '--overwrite',
        'configmap/kube-root-ca.crt',
        `probe=${Date.now()}`,
      ])
    ).stderr;

  // The control: the verbs that a dry run needs are enough for a real write.
  await s.eventually(async () => (await write()) === '');
  await install('guard');
  await s.eventually(async () => /may only make dry runs/.test(await write()));
  const removal = await s.kubectl([
    '--kubeconfig',
    planner,
    'delete',
    'validatingadmissionpolicybinding',
    `gateplan-app-planner.${s.namespace}`,
  ]);
  expect(removal.stderr).toMatch(/forbidden/i);

  const [reviewed, applied] = [await planAs(s, planner), await planAs(s, applier)];
  expect(reviewed.targets[0].digest).toBe(applied.targets[0].digest);
  expect(reviewed.targets[0].changes.find(({ object }) => object.name === 'api').checked).toBe('server');
  const file = join(s.home, 'plan.json');
  writeFileSync(file, JSON.stringify(reviewed));
  expect(await s.run(['apply', file], { kubeconfig: planner })).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('lack permissions'),
  });
  const result = await s.run(['apply', file], { kubeconfig: applier });
  expect(result.code, printed(result)).toBe(0);
  expect((await planAs(s, planner)).targets[0].steps).toEqual([]);
});

test.concurrent('with read-only credentials it compares locally, and says so', async ({ s, expect }) => {
  await deploy(s, ...before);
  await applyCleanly(s);
  await deploy(s, ...after);
  await s.api.create({
    ...role([]),
    metadata: { name: 'all' },
    rules: [{ apiGroups: ['*'], resources: ['*'], verbs: ['get', 'list'] }],
  });
  await s.kubectl(['create', 'rolebinding', 'all', '--role=all', `--serviceaccount=${s.namespace}:default`]);
  const kubeconfig = await s.kubeconfigFor('default');
  const [local, server] = [
    await s.eventually(() => planAs(s, kubeconfig, '--allow', 'unexamined').catch(() => undefined)),
    await planAs(s, s.kubeconfig),
  ];
  const fields = (plan) => plan.targets[0].changes.map(({ fields }) => fields);
  expect(fields(local)).toEqual(fields(server));
  expect((await s.run(['plan', ...s.target], { kubeconfig })).stdout).toMatch(/Risk \[unexamined].*may not dry-run/s);
});

test.concurrent('with no cluster, --base compares two commits, and never says "no changes"', async ({ s, expect }) => {
  await deploy(s, ...before);
  await deploy(s, ...after);
  const offline = (...args) => s.run(['plan', ...s.target, ...args], { kubeconfig: join(s.home, 'none') });
  const { stdout } = await offline('--base', 'HEAD~1', '--format', 'json', '--out', 'plan.json');
  expect(changesOf(JSON.parse(stdout))).toEqual(
    expect.arrayContaining(['delete ConfigMap/relic', 'create Job/upgrade', 'update Secret/key']),
  );
  expect(stdout).not.toContain(btoa('other'));
  expect(await s.run(['apply', 'plan.json'])).toMatchObject({ code: 3 });

  const same = await offline('--base', 'HEAD');
  expect(same).toMatchObject({ code: 0, stdout: expect.stringContaining('No live comparison was made') });
  expect(same.stdout).not.toMatch(/no changes/i);
  expect(await s.audit()).toEqual([]);
});
