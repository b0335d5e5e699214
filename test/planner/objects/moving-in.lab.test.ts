// Helm is the real one. kapp, Argo CD and Flux cannot run here, so their objects are made by stand-ins: one write each,
// with the tool's marks and field manager.

import { deploy, uidsOf } from '../../helpers/databases.js';
import { applyCleanly, changesOf, findingsOf, planOf, printed } from '../../helpers/expectations.js';
import {
  configMap,
  crd,
  deployment,
  instanceOf,
  job,
  merge,
  secret,
  service,
  statefulSet,
} from '../../lab/manifests.js';
import { chart, useSources } from '../../lab/renderers.js';
import { sampled } from '../../lab/sample.js';
import { test } from '../../lab/scenario.js';

const isUp = (s, kind, name) => s.eventually(async () => (await s.get(kind, name)).status.readyReplicas === 1);
const stepsOf = ({ targets }) => targets[0].steps.map(({ id }) => id.replace(/ .*\//, ' '));

test.concurrent.for(sampled([3, 4]))(
  'case 7: taking over from Helm %i restarts no pod, runs no hook, and lets a key go',
  async (version, { s, expect }) => {
    const { helm } = await useSources(s, [{ helm: { chart: 'press', release: 'cider' } }], { helm: version });
    const hook = job('schema', { annotations: { 'helm.sh/hook': 'pre-install,pre-upgrade' } });
    await s.commit(
      chart('press', {
        'api.yaml': [deployment('api'), hook],
        'dials.yaml': configMap('dials', { speed: '1', oldflag: '1' }),
      }),
    );
    await helm('install', 'cider', 'press', '--wait');
    const pods = await uidsOf(s, 'Pod');
    expect(await s.run(['status'])).toMatchObject({ code: 0 });
    expect(await s.plan()).toMatchObject({
      code: 3,
      stdout: expect.stringMatching(/the Helm release cider[\s\S]*Never run helm uninstall/),
    });

    await applyCleanly(s, '--allow', 'takeover');
    expect(await uidsOf(s, 'Pod')).toEqual(pods);
    await s.commit({ 'press/templates/dials.yaml': configMap('dials', { speed: '1' }) });
    await applyCleanly(s);
    expect((await s.get('ConfigMap', 'dials')).data).toEqual({ speed: '1' });
  },
);

const kappLabels = { 'kapp.k14s.io/app': '1700000000', 'kapp.k14s.io/association': 'v1.abc' };
function asKappWould(object) {
  const metadata = { labels: kappLabels };
  const scope = { 'kapp.k14s.io/app': kappLabels['kapp.k14s.io/app'] };
  if (object.kind === 'Service') return merge(object, { metadata, spec: { selector: scope } });
  const volumeClaimTemplates = object.spec.volumeClaimTemplates.map((one) => merge(one, { metadata }));
  return merge(object, {
    metadata,
    spec: { selector: { matchLabels: scope }, template: { metadata }, volumeClaimTemplates },
  });
}
const marked = (metadata) => (object) => merge(object, { metadata });

test.concurrent.for([
  ['kapp', 'kapp', asKappWould, 'Never run kapp delete'],
  [
    'Argo CD 3',
    'argocd-controller',
    marked({ annotations: { 'argocd.argoproj.io/tracking-id': 'shop:apps/StatefulSet:x/db' } }),
    '--cascade=false',
  ],
  [
    'Argo CD 2',
    'argocd-controller',
    marked({ labels: { 'app.kubernetes.io/instance': 'shop' } }),
    'the Argo CD application shop',
  ],
  ['Flux', 'kustomize-controller', marked({ labels: { 'kustomize.toolkit.fluxcd.io/name': 'shop' } }), 'flux suspend'],
])(
  'taking over from %s restarts no pod, and says what to switch off',
  async ([, manager, mark, advice], { s, expect }) => {
    const objects = (size) => [statefulSet('db', { storage: { data: size } }), service('db')];
    for (const object of objects('1Gi')) {
      if (manager === 'kustomize-controller') await s.api.apply(mark(object), { manager });
      else
        await s.api.http.json('POST', `${await s.api.path(object.kind)}?fieldManager=${manager}`, {
          body: mark(object),
        });
    }
    await isUp(s, 'StatefulSet', 'db');
    const pods = await uidsOf(s, 'Pod');
    await deploy(s, ...objects('1Gi'));
    expect(await s.run(['status', ...s.target])).toMatchObject({ code: 0 });
    expect(await s.plan()).toMatchObject({ code: 3, stdout: expect.stringContaining(advice) });
    await applyCleanly(s, '--allow', 'takeover');
    await deploy(s, ...objects('2Gi'));
    await applyCleanly(s);
    expect(await uidsOf(s, 'Pod')).toEqual(pods);
  },
);

test.concurrent('sync waves, Argo CD hooks and depends-on order the steps, and the deletes in reverse', async ({
  s,
  expect,
}) => {
  const inWave = (name, wave) =>
    deployment(name, { annotations: { 'argocd.argoproj.io/sync-wave': wave }, lab: { 'start-ms': 300 } });
  const hook = (phase) =>
    job(
      '',
      { annotations: { 'argocd.argoproj.io/hook': phase } },
      { metadata: { name: null, generateName: `${phase.toLowerCase()}-` } },
    );
  const tail = deployment('tail', {
    annotations: { 'config.kubernetes.io/depends-on': `apps/namespaces/${s.namespace}/Deployment/middle` },
  });
  await deploy(
    s,
    inWave('late', '10'),
    inWave('early', '-1'),
    inWave('middle', '0'),
    tail,
    hook('PreSync'),
    hook('PostSync'),
    hook('SyncFail'),
  );
  const pods = await s.recordPods();
  await applyCleanly(s);
  const order = async (wanted) =>
    (await pods.history()).flatMap(({ type, name }) => (type === wanted ? name.split('-')[0] : []));
  expect(await order('added')).toEqual(['presync', 'early', 'middle', 'tail', 'late', 'postsync']);

  await deploy(s, configMap('rest'));
  await applyCleanly(s);
  expect((await order('deleted')).filter((name) => !name.endsWith('sync'))).toEqual([
    'late',
    'tail',
    'middle',
    'early',
  ]);
});

test.concurrent('ignore rules govern the diff and the write; the control has none', async ({ s, expect }) => {
  const api = (mode) => deployment('api', { container: { env: [{ name: 'MODE', value: mode }] } });
  await useSources(s, [{ path: 'deploy' }]);
  await deploy(s, api('a'), configMap('dials', { tuned: '1', 'a.b': '1', other: '1' }));
  await applyCleanly(s);
  await s.kubectl(['set', 'image', 'deployment/api', 'main=app:9']);
  await s.api.patch('ConfigMap', 'dials', { data: { tuned: '2' } }, undefined, { manager: 'tuner' });
  await s.api.patch('ConfigMap', 'dials', { data: { 'a.b': '2' } });
  expect(changesOf(await planOf(s))).toEqual(['update ConfigMap/dials', 'update Deployment/api']);

  const ignore = [
    { kind: 'Deployment', paths: ['spec.template.spec.containers[*].image'] },
    { managers: ['tuner'] },
    { name: 'dials', paths: ['/data/a.b'] },
  ];
  await useSources(s, [{ path: 'deploy' }], { target: { ignore } });
  await s.commit();
  expect(changesOf(await planOf(s))).toEqual([]);
  await deploy(s, api('b'), configMap('dials', { tuned: '1', 'a.b': '1', other: '3' }));
  await applyCleanly(s);
  expect((await s.get('Deployment', 'api')).spec.template.spec.containers[0]).toMatchObject({
    image: 'app:9',
    env: [{ value: 'b' }],
  });
  expect((await s.get('ConfigMap', 'dials')).data).toEqual({ tuned: '2', 'a.b': '2', other: '3' });
});

test.concurrent('a changed Secret names who will not notice, and restarts who asks, even after a failure between', async ({
  s,
  expect,
}) => {
  const reader = (name, annotations) =>
    deployment(name, { annotations, container: { envFrom: [{ secretRef: { name: 'key' } }] } });
  const asking = { 'gateplan/restart-on-change': 'true' };
  const objects = (word, more = {}) => [
    secret('key', { word }),
    reader('deaf', {}),
    reader('api', { ...asking, ...more }),
  ];
  await deploy(s, ...objects('first'));
  await applyCleanly(s);
  const before = Object.keys(await uidsOf(s, 'Pod'));

  const failing = job('check', { lab: { 'exit-code': 1 }, annotations: { 'gateplan/after': 'Secret/key' } });
  await deploy(s, ...objects('second', { 'gateplan/after': 'Job/check' }), failing);
  const failed = await s.apply();
  expect(failed, printed(failed)).toMatchObject({
    code: 5,
    stdout: expect.stringMatching(/\[config-unnoticed\].*\n.*The pods of \S+Deployment\/deaf are not/),
  });

  await deploy(s, ...objects('second'));
  expect(stepsOf(await planOf(s))).toEqual(['restart api', 'delete check']);
  await applyCleanly(s);
  const after = Object.keys(await uidsOf(s, 'Pod'));
  expect(after.filter((name) => before.includes(name))).toEqual([expect.stringMatching(/^deaf/)]);
  expect(after).toHaveLength(2);
});

test.concurrent('a custom resource is checked against a CRD that arrives with it', async ({ s, expect }) => {
  const properties = {
    height: { type: 'integer', minimum: 1 },
    wood: { type: 'string', enum: ['oak', 'ash'], default: 'oak' },
    port: { 'x-kubernetes-int-or-string': true },
    label: { type: 'string', pattern: '(?i)^[a-z]+$' },
  };
  const schema = { type: 'object', properties: { spec: { type: 'object', required: ['height', 'wood'], properties } } };
  const definition = crd(`${s.unique('orchard')}.example`, 'Trellis', { status: false, schema });
  await deploy(s, definition, instanceOf(definition, 'vine', { hieght: 2, wood: 'tin' }));
  const plan = await planOf(s);
  expect(findingsOf(plan)).toEqual(['blocker invalid-object Trellis/vine']);
  expect(plan.targets[0].findings[0].message).toBe(
    'The CRD will refuse the object: spec.height is required; spec.hieght is not a field of its schema; spec.wood must be one of oak, ash.',
  );

  await deploy(s, definition, instanceOf(definition, 'vine', { height: 2, port: 'http', label: 'TALL' }));
  await applyCleanly(s);
});

const inContainer = (container) => deployment('one', { replicas: 0, container });
const SWAPS = {
  variable: [{ value: 'x' }, { valueFrom: { fieldRef: { fieldPath: 'metadata.name' } } }].map((source) =>
    inContainer({ env: [{ name: 'P', ...source }] }),
  ),
  probe: ['httpGet', 'tcpSocket'].map((handler) => inContainer({ livenessProbe: { [handler]: { port: 80 } } })),
  port: [80, 8080].map((port) => service('one', { spec: { ports: [{ name: 'http', port }] } })),
};

test.concurrent.for(['--server-side=false', '--server-side'])(
  'a commit that swaps exclusive fields is adopted from kubectl %s',
  async (flag, { s, expect }) => {
    const all = (at: number) => Object.entries(SWAPS).map(([name, pair]) => merge(pair[at], { metadata: { name } }));
    await s.commit({ 'deploy/all.yaml': all(0) });
    await s.kubectl(['apply', '-f', 'deploy', flag]);
    await s.commit({ 'deploy/all.yaml': all(1) });
    const besideTheOld = ['apply', '-f', 'deploy', '--server-side', '--field-manager=other', '--dry-run=server'];
    expect((await s.kubectl(besideTheOld)).stderr.match(/is invalid/g)).toHaveLength(3);
    await applyCleanly(s);
    expect((await s.get('Deployment', 'probe')).spec.template.spec.containers[0].livenessProbe.httpGet).toBeUndefined();
    expect((await s.get('Service', 'port')).spec.ports).toMatchObject([{ port: 8080 }]);
  },
);

test.concurrent.for([
  { 'kustomize.toolkit.fluxcd.io/ssa': 'IfNotPresent' },
  { 'kapp.k14s.io/update-strategy': 'skip' },
  { 'example.test/control': 'no mark' },
])('what a controller filled in stays, if it is marked create-only: %o', async (annotations, { s, expect }) => {
  await s.commit({ 'deploy/all.yaml': configMap('token', { word: 'placeholder' }, { metadata: { annotations } }) });
  await applyCleanly(s);
  await s.api.patch('ConfigMap', 'token', { data: { word: 'filled' } });
  const isMarked = !('example.test/control' in annotations);
  expect(findingsOf(await planOf(s)).includes('note create-only ConfigMap/token')).toBe(isMarked);
  await applyCleanly(s);
  expect((await s.get('ConfigMap', 'token')).data.word).toBe(isMarked ? 'filled' : 'placeholder');
});

test.concurrent('an object that is marked to be ignored is neither created nor deleted', async ({ s, expect }) => {
  const ignored = { metadata: { annotations: { 'kustomize.toolkit.fluxcd.io/ssa': 'Ignore' } } };
  await s.commit({ 'deploy/all.yaml': [configMap('dials'), configMap('old')] });
  await applyCleanly(s);
  await s.commit({
    'deploy/all.yaml': [configMap('dials'), configMap('old', {}, ignored), configMap('new', {}, ignored)],
  });
  expect(printed(await applyCleanly(s))).toContain('[ignored]');
  expect([(await s.get('ConfigMap', 'old')).data, await s.get('ConfigMap', 'new')]).toEqual([
    { key: 'value' },
    undefined,
  ]);
});
