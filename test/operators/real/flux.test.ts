// The real source-, kustomize- and helm-controller, with git served on loopback. The node is simulated.
import { storyOf, sweepBesideFlux, testBesideFlux } from '../../helpers/beside-flux.js';
import { capacitiesOf, uidsOf } from '../../helpers/databases.js';
import { applyCleanly, changesOf, planOf } from '../../helpers/expectations.js';
import { bootstrap, shop } from '../../helpers/flux.js';
import { installCrds } from '../../lab/operators/reconcile.js';
import { startPrivateLab, testOn } from '../../lab/scenario.js';
import { killSweep } from '../../lab/sweep.js';
import { asFlags, inScratch, launch, writeScratch } from '../../node/daemons.js';
import { record } from '../history.js';
import { lens, stories, VERSION } from '../stories/flux.js';
import { crdsOf, expectKnownHistory, partOf } from './suite.js';

const OPERATOR = `flux-${VERSION}`;
const ARTIFACTS = '127.0.0.1:9090';

const test = testOn(async () => {
  const lab = await startPrivateLab();
  await installCrds(lab.api, crdsOf(OPERATOR));
  writeScratch('artifacts/.keep', '');
  const storage = { 'storage-path': inScratch('artifacts'), 'storage-addr': ARTIFACTS, 'storage-adv-addr': ARTIFACTS };
  const controllers = Object.entries({ source: storage, kustomize: {}, helm: {} });
  for (const [index, [name, flags]] of controllers.entries()) {
    const probe = `127.0.0.1:${9440 + index}`;
    const program = [
      'env',
      `KUBECONFIG=${lab.kubeconfig}`,
      `TMPDIR=${inScratch()}`,
      partOf(OPERATOR, `${name}-controller`),
    ];
    await launch(
      `${name}-controller`,
      [...program, ...asFlags({ 'metrics-addr': 0, 'health-addr': probe, ...flags })],
      async () => (await fetch(`http://${probe}/readyz`)).ok,
    );
  }
  return lab;
});

const alreadyRunning = () => {};

test.concurrent.for(Object.keys(stories))('with git alone: %s', async (name, { s }) => {
  expectKnownHistory(OPERATOR, name, await record(s, lens, stories[name], undefined));
});

testBesideFlux(test, alreadyRunning);

test.concurrent('a client-side Helm release grows, is upgraded, and loses a field that the plan showed', async ({
  s,
  expect,
}) => {
  const spec = { install: { serverSideApply: false }, upgrade: { serverSideApply: 'disabled' } };
  const patch = JSON.stringify({
    apiVersion: 'apps/v1',
    kind: 'StatefulSet',
    metadata: { name: 'db', annotations: { team: 'shop' } },
    spec: { revisionHistoryLimit: 3 },
  });
  const withTeam = {
    ...spec,
    postRenderers: [{ kustomize: { patches: [{ patch, target: { kind: 'StatefulSet' } }] } }],
  };
  await bootstrap(s, shop(s, 'HelmRelease', { spec: withTeam }), alreadyRunning, { deployBranch: true });
  const helms = (await s.get('StatefulSet', 'db')).metadata.managedFields.find(
    ({ manager }) => manager === 'helm-controller',
  );
  expect([helms.operation, changesOf(await planOf(s))]).toEqual(['Update', []]);

  const [before, pods] = [await uidsOf(s, 'Pod'), await s.recordPods()];
  await s.commit(shop(s, 'HelmRelease', { spec: withTeam, size: '11Gi' }));
  await applyCleanly(s);
  expect([Object.values(await capacitiesOf(s)), await uidsOf(s, 'Pod')]).toEqual([['11Gi', '11Gi'], before]);

  await s.commit(shop(s, 'HelmRelease', { spec, size: '11Gi' }));
  const [{ changes }] = (await planOf(s)).targets;
  expect(changes.find(({ object }) => object.kind === 'StatefulSet').fields).toMatchObject([
    { path: ['metadata', 'annotations', 'team'], before: 'shop' },
    { path: ['spec', 'revisionHistoryLimit'], before: 3, after: 10 },
  ]);
  await applyCleanly(s);
  expect((await s.get('StatefulSet', 'db')).metadata.annotations).not.toHaveProperty('team');

  await s.commit(shop(s, 'HelmRelease', { spec, size: '11Gi', version: 17, upgrade: 0 }));
  await applyCleanly(s);
  expect(await storyOf(pods)).toEqual(['postgres:16', 'gone', 'Job', 'postgres:17']);
});

killSweep('an upgrade beside the real Flux', {
  ...sweepBesideFlux(alreadyRunning, 'HelmRelease', { version: 17, upgrade: 0 }),
  test,
});
killSweep('growth beside the real Flux', {
  ...sweepBesideFlux(alreadyRunning, 'Kustomization', { size: '11Gi' }),
  test,
});
