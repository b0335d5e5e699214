import { join } from 'node:path';
import {
  annotated,
  exited,
  expectNothingLeft,
  objectWrites,
  rightsOf,
  startApply,
  trellises,
} from '../../helpers/custom-resources.js';
import { applyCleanly, changesOf, planOf } from '../../helpers/expectations.js';
import { refuse, startFaultProxy } from '../../lab/fault-proxy.js';
import { claim, configMap, deployment, merge, namespace } from '../../lab/manifests.js';
import { type Scenario, test } from '../../lab/scenario.js';

const FINALIZED = { metadata: { finalizers: ['orchard.example/compost'] } };
const UNFINALIZED = { metadata: { finalizers: null } };
const stays = configMap('stays');

function otherNamespace(s: Scenario) {
  const name = s.unique('annex');
  s.defer(() => s.api.delete('Namespace', name));
  return { name, inside: { metadata: { namespace: name } } };
}

test.concurrent('case 22: a resource is really gone before its operator, and that before its rights', async ({
  s,
  expect,
}) => {
  const { install, kind, named } = trellises(s);
  await install();
  const rights = rightsOf(s, 'operator', [{ apiGroups: [''], resources: ['pods'], verbs: ['get'] }]);
  await s.commit({
    'deploy/stays.yaml': stays,
    'deploy/all.yaml': [...rights, deployment('operator'), named('vine', {}, FINALIZED)],
  });
  await applyCleanly(s);
  await s.commit({ 'deploy/all.yaml': null });
  s.resetAudit();
  expect(exited(3, await s.apply())).toMatch(/Risk \[unexamined] \S+Trellis\/vine/);
  s.target.push('--allow', 'unexamined');
  expect(exited(5, await s.apply('--timeout', '1s'))).toMatch(/timed out.*finalizers? .*orchard\.example\/compost/);
  expect((await s.get(kind, 'vine'))?.metadata.finalizers).toContain('orchard.example/compost');

  const run = startApply(s);
  await run.sees(/held by the finalizer/);
  expect(new Set(await objectWrites(s))).toEqual(new Set(['delete trellises/vine']));
  s.resetAudit();
  await s.api.patch(kind, 'vine', UNFINALIZED);
  exited(0, await run.finished);
  const [first, ...rest] = await objectWrites(s);
  expect([first, ...rest.sort()]).toEqual([
    'delete deployments/operator',
    'delete rolebindings/operator',
    'delete roles/operator',
  ]);
  await expectNothingLeft(s);
});

test.concurrent('case 22: a wanted object that is being deleted is neither unchanged nor ready', async ({
  s,
  expect,
}) => {
  await s.commit({ 'deploy/all.yaml': configMap('dials', {}, FINALIZED) });
  await applyCleanly(s);
  await s.api.delete('ConfigMap', 'dials');
  expect(changesOf(await planOf(s))).toEqual(['replace ConfigMap/dials']);
  const run = startApply(s);
  await run.sees(/held by the finalizer/);
  const dying = await s.api.patch('ConfigMap', 'dials', UNFINALIZED);
  exited(0, await run.finished);
  expect([undefined, dying.metadata.uid]).not.toContain((await s.get('ConfigMap', 'dials'))?.metadata.uid);
  await expectNothingLeft(s);
});

test.concurrent('case 32: a missing source is an error, and an empty one needs consent', async ({ s, expect }) => {
  const three = (prefix: string) => [1, 2, 3].map((number) => configMap(`${prefix}-${number}`));
  s.target.splice(1, 1, 'deploy/a', 'deploy/b');
  await s.commit({ 'deploy/a/all.yaml': three('a'), 'deploy/b/all.yaml': three('b') });
  await applyCleanly(s);
  s.resetAudit();
  expect(exited(1, await s.apply('-f', 'deploy/c', '--allow', 'empty'))).toContain('deploy/c');
  await s.commit({ 'deploy/b/all.yaml': '# moved\n' });
  expect(exited(3, await s.apply())).toContain('The source deploy/b holds no object, and 3 objects would be deleted');
  await s.commit({ 'deploy/a/all.yaml': null, 'deploy/a/.gitkeep': '' });
  expect(exited(3, await s.apply())).toMatch(/no object at all, and 6 objects would be deleted.*--allow empty/s);
  expect(await s.writes()).toEqual([]);
  await applyCleanly(s, '--allow', 'empty');
  expect(await objectWrites(s)).toHaveLength(6);
});

test.concurrent('case 33: a Namespace or CRD that leaves git stays while git has objects of it', async ({
  s,
  expect,
}) => {
  const { name, inside } = otherNamespace(s);
  const { definition, named, kind } = trellises(s);
  await s.commit({
    'deploy/homes.yaml': [namespace(name), namespace(s.namespace)],
    'deploy/templates/crd.yaml': definition,
    'deploy/vine.yaml': named('vine', {}, inside),
  });
  await applyCleanly(s);
  await s.commit({ 'deploy/templates/crd.yaml': null, 'deploy/crds/crd.yaml': definition });
  expect(changesOf(await planOf(s))).toEqual([]);

  await s.commit({ 'deploy/homes.yaml': null, 'deploy/crds': null });
  const { stdout } = await applyCleanly(s);
  for (const reason of [
    'Git still has objects in it',
    'Git still has objects of its kind',
    "The object holds this target's state",
  ])
    expect(stdout).toContain(reason);
  expect((await objectWrites(s)).filter((write) => write.startsWith('delete'))).toEqual([]);
  expect(await s.api.get(kind, 'vine', name)).toBeDefined();
});

test.concurrent("case 33: deleting a CRD under another team's objects needs specific consent", async ({
  s,
  expect,
}) => {
  const { definition, named, kind } = trellises(s);
  await s.commit({ 'deploy/stays.yaml': stays, 'deploy/crd.yaml': definition });
  await applyCleanly(s);
  await s.eventually(() => s.api.create(named('theirs')));
  await s.commit({ 'deploy/crd.yaml': null });
  const consent = `data-loss:CustomResourceDefinition/${definition.metadata.name}`;
  const output = exited(3, await s.apply('--allow', 'data-loss:ConfigMap/stays', '--allow', 'empty'));
  expect(output).toMatch(/Trellis\/theirs\s+is destroyed/);
  expect(output).toContain(`--allow ${consent}`);

  const saved = join(s.home, 'plan.json');
  exited(0, await s.plan('--allow', consent, '--out', saved));
  await s.api.create(named('newer'));
  expect(exited(4, await s.run(['apply', saved]))).toContain('newer');
  expect(await s.api.list(kind)).toHaveLength(2);
  await applyCleanly(s, '--allow', consent);
  expect(await s.get('CustomResourceDefinition', definition.metadata.name)).toBeUndefined();
});

test.concurrent('deleting a namespace names the claims and foreign objects that go with it', async ({ s, expect }) => {
  const { name, inside } = otherNamespace(s);
  await s.commit({ 'deploy/stays.yaml': stays, 'deploy/annex.yaml': [namespace(name), configMap('ours', {}, inside)] });
  await applyCleanly(s);
  await Promise.all(
    [claim('cellar', {}, inside), configMap('theirs', {}, inside)].map((object) => s.api.create(object)),
  );
  await s.commit({ 'deploy/annex.yaml': null });
  s.resetAudit();
  expect(exited(3, await s.apply())).toContain('destroys PersistentVolumeClaim/cellar and ConfigMap/theirs.');
  expect(await s.writes()).toEqual([]);
  await applyCleanly(s, '--allow', `data-loss:Namespace/${name}`);
  expect(await s.get('Namespace', name)).toBeUndefined();
});

test.concurrent('the consent that a plan suggests covers one object, not its namesakes', async ({ s, expect }) => {
  const { name, inside } = otherNamespace(s);
  await s.commit({
    'deploy/stays.yaml': [stays, namespace(name)],
    'deploy/claims.yaml': [claim('cellar'), claim('cellar', {}, inside)],
  });
  await applyCleanly(s);
  await s.commit({ 'deploy/claims.yaml': null });
  const consentIn = (home: string) => `data-loss:${home}/PersistentVolumeClaim/cellar`;
  const output = exited(3, await s.plan('--allow', consentIn(name)));
  expect(output.match(/(?<=To accept this: --allow )\S+/g)).toEqual([consentIn(s.namespace)]);
});

test.concurrent.for(['a new plan', 'a plan saved before'])(
  'case 34: a claim that moved to another target is forgotten by %s',
  async (how, { s, expect }) => {
    const south = ['-f', 'south', '--name', 'south', '-n', s.namespace];
    await s.commit({ 'deploy/stays.yaml': stays, 'deploy/cellar.yaml': claim('cellar') });
    await applyCleanly(s);
    await s.commit({ 'deploy/cellar.yaml': null, 'south/cellar.yaml': claim('cellar') });
    const saved = join(s.home, 'plan.json');
    if (how === 'a new plan') {
      expect(exited(3, await s.plan())).toContain('--allow data-loss:PersistentVolumeClaim/cellar');
      expect(exited(3, await s.run(['plan', ...south]))).toContain('--allow takeover:PersistentVolumeClaim/cellar');
    } else exited(0, await s.plan('--allow', 'data-loss', '--out', saved));

    expect(exited(0, await s.run(['apply', ...south, '--yes', '--allow', 'takeover']))).toMatch(/Adopt .*cellar/);
    s.resetAudit();
    expect(exited(0, await (how === 'a new plan' ? s.apply() : s.run(['apply', saved])))).toContain('south');
    expect(await objectWrites(s)).toEqual([]);
    expect((await s.get('PersistentVolumeClaim', 'cellar'))?.metadata).not.toHaveProperty('deletionTimestamp');
    expect(changesOf(await planOf(s))).toEqual([]);
  },
);

test.concurrent('case 35: a denied delete is planned again, and a 409 on the inventory is retried', async ({
  s,
  expect,
}) => {
  await s.commit({ 'deploy/stays.yaml': stays, 'deploy/relic.yaml': configMap('relic') });
  const proxy = await startFaultProxy(s);
  const apply = () => s.run(['apply', ...s.target, '--yes'], { kubeconfig: proxy.kubeconfig });
  const conflict = proxy.on(
    ({ write, method, resource, name }) =>
      write && method !== 'POST' && resource !== 'leases' && !!name?.startsWith('gateplan'),
    refuse(409),
    { times: 1 },
  );
  exited(0, await apply());
  expect(conflict.hits).toBe(1);

  await s.commit({ 'deploy/relic.yaml': null });
  proxy.on({ method: 'DELETE', name: 'relic', write: true }, refuse(403), { times: 1 });
  expect(exited(5, await apply())).toContain('forbidden');
  expect(changesOf(await planOf(s))).toEqual(['delete ConfigMap/relic']);
  await applyCleanly(s);
  expect(await s.get('ConfigMap', 'relic')).toBeUndefined();
});

test.concurrent("gateplan/keep and other tools' marks turn a delete into forgetting", async ({ s, expect }) => {
  const marks = Object.entries({
    'gateplan/keep': 'true',
    'helm.sh/resource-policy': 'keep',
    'argocd.argoproj.io/sync-options': 'Validate=false,Prune=false',
    'kustomize.toolkit.fluxcd.io/prune': 'disabled',
    'kapp.k14s.io/delete-strategy': 'orphan',
  });
  const marked = marks.map(([key, value], index) => merge(claim(`kept-${index}`), annotated({ [key]: value })));
  await s.commit({ 'deploy/stays.yaml': stays, 'deploy/all.yaml': [...marked, configMap('unmarked')] });
  await applyCleanly(s);
  await s.commit({ 'deploy/all.yaml': null });
  const { stdout } = await applyCleanly(s);
  for (const [key] of marks) expect(stdout).toContain(`The object is marked ${key}.`);
  expect((await objectWrites(s)).filter((write) => write.startsWith('delete'))).toEqual(['delete configmaps/unmarked']);
  const claims = await s.api.list('PersistentVolumeClaim');
  expect(claims.map(({ metadata }) => metadata.labels?.['gateplan/owner'])).toEqual(marks.map(() => undefined));
});
