// Other projects' manifests, from GATEPLAN_TEST_DATA. They choose their own namespaces, so they have a lab to themselves.

import { cpSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe } from 'vitest';
import { applyCleanly, changesOf, findingsOf, planOf, printed } from '../helpers/expectations.js';
import { postgres } from '../helpers/postgres-clusters.js';
import { useSources } from '../lab/renderers.js';
import { IS_FULL_RUN, sampled } from '../lab/sample.js';
import { createScenario, startPrivateLab, testOnPrivateLab } from '../lab/scenario.js';

const data = process.env.GATEPLAN_TEST_DATA;
const test = testOnPrivateLab();

async function take(s, folder, source) {
  cpSync(join(data, folder), join(s.dir, 'theirs'), { recursive: true });
  const renderers = await useSources(s, [source]);
  await s.commit();
  return renderers;
}

async function podTemplates(s, namespace = s.namespace) {
  const workloads = [...(await s.api.list('Deployment', namespace)), ...(await s.api.list('DaemonSet', namespace))];
  return workloads.map(({ spec }) => spec.template);
}

async function expectQuietAdoption(s, expect, namespace, ...args) {
  const before = await podTemplates(s, namespace);
  expect(before.length).toBeGreaterThan(5);
  const { changes, consequences } = (await planOf(s, ...args.filter((arg) => arg !== '--no-wait'))).targets[0];
  expect([[...new Set(changes.map(({ action }) => action))], consequences]).toEqual([['adopt'], []]);
  await applyCleanly(s, ...args);
  expect(await podTemplates(s, namespace)).toEqual(before);
}

/** The next release: every version that a file names goes up. */
async function expectQuietUpgrade(s, expect) {
  const VERSION = /^(\s*(?:- )?(?:image|appVersion|version|[\w./-]+\/version): .*?\d+\.\d+\.)\d+/gm;
  const files = readdirSync(join(s.dir, 'theirs'), { recursive: true, encoding: 'utf8' });
  for (const file of files.filter((name) => name.endsWith('.yaml')).map((name) => join(s.dir, 'theirs', name)))
    writeFileSync(
      file,
      readFileSync(file, 'utf8').replace(VERSION, (_all, start) => `${start}99`),
    );
  await s.commit();
  const plan = await planOf(s);
  expect(changesOf(plan).filter((change) => change.startsWith('update')).length).toBeGreaterThan(3);
  expect(findingsOf(plan).filter((finding) => /^(risk|blocker)/.test(finding))).toEqual([]);
}

const asChart = { helm: { chart: 'theirs', release: 'boutique' } };

describe.skipIf(!data)('real repositories (skipped without GATEPLAN_TEST_DATA)', () => {
  test.for(
    sampled([
      ['a chart', 'helm-chart', asChart],
      ['a kustomization', 'kustomize', { path: 'theirs' }],
    ]),
  )(
    'Online Boutique, as %s, applies in one run, and its upgrade raises no risk',
    async ([, folder, source], { s, expect }) => {
      await take(s, `online-boutique/${folder}`, source);
      // The lab has no cloud to give its LoadBalancer an address.
      const address = { loadBalancer: { ingress: [{ ip: '192.0.2.1' }] } };
      await Promise.all([
        applyCleanly(s),
        s.eventually(() => s.api.patchStatus('Service', 'frontend-external', address), { intervalMs: 250 }),
      ]);
      const deployments = await s.api.list('Deployment');
      expect(deployments.map(({ status }) => status.readyReplicas)).toEqual(Array(12).fill(1));
      await expectQuietUpgrade(s, expect);
    },
  );

  test.runIf(IS_FULL_RUN)(
    'CloudNativePG’s CRDs install, and upgrade under a Cluster with no risk',
    async ({ s, expect }) => {
      await take(s, 'cloudnative-pg', { path: 'theirs' });
      await applyCleanly(s);
      await s.api.create(postgres(16));
      await expectQuietUpgrade(s, expect);
    },
  );

  test('Online Boutique is adopted from Helm with no pod template changed', async ({ s, expect }) => {
    const { helm } = await take(s, 'online-boutique/helm-chart', asChart);
    await helm('install', 'boutique', 'theirs');
    await expectQuietAdoption(s, expect, s.namespace, '--allow', 'takeover', '--no-wait');
  });

  test('Online Boutique is adopted from kubectl with no pod template changed', async ({ s, expect }) => {
    await take(s, 'online-boutique/kustomize', { path: 'theirs' });
    expect(await s.kubectl(['apply', '-k', 'theirs'])).toMatchObject({ code: 0 });
    await expectQuietAdoption(s, expect, s.namespace, '--no-wait');
  });
});

describe.skipIf(!data)('kube-prometheus (skipped without GATEPLAN_TEST_DATA)', { timeout: 400_000 }, () => {
  test('applies to an empty cluster in one run, and its dead APIService is named', async ({ s, expect }) => {
    await take(s, 'kube-prometheus/manifests', { path: 'theirs' });
    const [install] = (await applyCleanly(s, '--no-wait')).stdout.split(/(?<=^Digest:.*)$/m);
    expect(install.split('\n').length).toBeLessThanOrEqual(120);
    expect(findingsOf(await planOf(s))).toContain('warning unhealthy APIService/v1beta1.metrics.k8s.io');

    const resources = readdirSync(join(s.dir, 'theirs'), { recursive: true, encoding: 'utf8' }).filter((name) =>
      name.endsWith('.yaml'),
    );
    s.write({
      'theirs/kustomization.yaml': { resources, labels: [{ pairs: { team: 'platform' }, includeTemplates: true }] },
    });
    const { stdout: labelled } = await s.plan('--worktree');
    expect(labelled).toMatch(/^Plan: \d+ to update, 0 unchanged/);
    expect(labelled.trimEnd().split('\n').length).toBeLessThanOrEqual(60);
    s.write({ 'theirs/kustomization.yaml': null });

    await s.api.delete('APIService', 'v1beta1.metrics.k8s.io');
    const result = await s.apply('--timeout', '3s');
    expect(result, printed(result)).toMatchObject({
      code: 5,
      stdout: expect.stringMatching(
        /APIService\/v1beta1.metrics.k8s.io\n.*Wants: the APIService is available\n.*Sees: .*Available is False/,
      ),
    });
    if (IS_FULL_RUN) await expectQuietUpgrade(s, expect);
  });

  // Online Boutique shows the same, with no cluster to start and no CRDs of a megabyte.
  test.runIf(IS_FULL_RUN)(
    'is adopted from kubectl with no pod template changed',
    async ({ expect, onTestFinished }) => {
      const lab = await startPrivateLab({ simulate: false });
      onTestFinished(lab.stop);
      const s = await createScenario(lab);
      await take(s, 'kube-prometheus/manifests', { path: 'theirs' });
      // As its own instructions say: the CRDs are too large for a client-side apply.
      const kubectl = (...args) => lab.kubectl(args, { cwd: s.dir });
      expect(await kubectl('apply', '--server-side', '-f', 'theirs/setup')).toMatchObject({ code: 0 });
      await kubectl('wait', '--for=condition=Established', '--all', 'crd');
      expect(await kubectl('apply', '-f', 'theirs')).toMatchObject({ code: 0 });
      await expectQuietAdoption(s, expect, 'monitoring', '--no-wait');
    },
  );
});
