// A plan dry-runs only what has moved since the last apply. That must never hide anything.

import fc from 'fast-check';
import { apply, plan } from '../../../src/index.js';
import { deploy } from '../../helpers/databases.js';
import { applyCleanly, changesOf, planOf } from '../../helpers/expectations.js';
import { configMap, crd, deployment, instanceOf, merge, secret, service } from '../../lab/manifests.js';
import { installCrds } from '../../lab/operators/reconcile.js';
import { IS_FULL_RUN, sampled } from '../../lab/sample.js';
import { test } from '../../lab/scenario.js';

/** Each kind, with the place of a map whose keys are edited. */
const shapes = (definition) => [
  { base: configMap('dials'), holding: (map) => ({ data: map }) },
  {
    base: secret('key'),
    holding: (map) => ({
      data: Object.fromEntries(Object.entries(map).map(([key, value]) => [key, value && btoa(value)])),
    }),
  },
  {
    base: deployment('api', { replicas: 0 }),
    holding: (map) => ({ spec: { template: { spec: { nodeSelector: map } } } }),
  },
  { base: service('api'), holding: (map) => ({ spec: { selector: map } }) },
  { base: configMap('notes'), holding: (map) => ({ metadata: { annotations: map } }) },
  { base: instanceOf(definition, 'vine'), holding: (map) => ({ spec: map }) },
];

const edit = fc.record({
  type: fc.constantFrom(
    'git sets',
    'git sets',
    'git drops',
    'hand sets',
    'hand sets',
    'hand applies',
    'hand deletes',
    'hand recreates',
  ),
  object: fc.nat(5),
  key: fc.constantFrom('a', 'b'),
  value: fc.constantFrom('one', 'two', null),
});
const round = fc.record({ edits: fc.array(edit, { minLength: 1, maxLength: 3 }), applies: fc.boolean() });

test.concurrent.for(sampled([1, 2]))(
  'after random edits in git and in the cluster, it equals the --refresh plan (seed %i)',
  async (seed, { s, expect }) => {
    const definition = crd(`${s.unique('orchard')}.example`, 'Trellis', { status: false });
    await installCrds(s.lab.api, [definition]);
    const objects = shapes(definition).map((shape) => ({
      ...shape,
      inGit: merge(shape.base, shape.holding({ a: 'one' })),
      isDropped: false,
    }));
    const options = {
      repo: s.dir,
      files: ['deploy'],
      name: 'app',
      namespace: s.namespace,
      kubeconfig: s.kubeconfig,
      worktree: true,
    };
    const shown = ({ targets: [{ changes, steps, findings, digest }] }) => ({
      changes: changes.map(({ live, ...change }) => change),
      steps,
      findings,
      digest,
    });
    const dryRuns = { fast: 0, full: 0 };

    async function carryOut({ type, object, key, value }) {
      const one = objects[object];
      const [kind, { name }] = [
        one.base.kind === 'Trellis' ? `Trellis.${definition.spec.group}` : one.base.kind,
        one.base.metadata,
      ];
      const change = one.holding({ [key]: value });
      if (type === 'git sets') one.inGit = merge(one.inGit, change);
      if (type === 'git drops') one.isDropped = !one.isDropped && object > 0;
      const live = type.startsWith('hand') && (await s.get(kind, name));
      if (!live) return;
      if (type === 'hand sets') await s.api.patch(kind, name, change, undefined, { manager: 'kubectl-edit' });
      if (type === 'hand applies') await s.api.apply(merge(one.base, change), { manager: 'tuner' });
      if (type === 'hand deletes' || type === 'hand recreates') await s.api.delete(kind, name);
      if (type === 'hand recreates')
        await s.api.create(
          merge(live, {
            metadata: { uid: null, resourceVersion: null, managedFields: null },
            spec: live.spec && { clusterIP: null, clusterIPs: null },
          }),
        );
    }
    async function counted(which, refresh) {
      s.resetAudit();
      const made = await plan({ ...options, refresh });
      dryRuns[which] += (await s.audit()).filter(({ dryRun }) => dryRun).length;
      return made;
    }

    for (const { edits, applies } of fc.sample(round, {
      seed,
      numRuns: Number(process.env.GATEPLAN_FUZZ_RUNS ?? (IS_FULL_RUN ? 30 : 15)),
    })) {
      for (const one of edits) await carryOut(one);
      s.write({ 'deploy/all.yaml': objects.flatMap(({ inGit, isDropped }) => (isDropped ? [] : inGit)) });
      const [fast, full] = [await counted('fast', false), await counted('full', true)];
      expect(shown(fast), JSON.stringify(edits)).toEqual(shown(full));
      if (applies) expect((await apply(fast, options)).exitCode).toBe(0);
    }
    expect(dryRuns.fast, 'the shortcut was taken').toBeLessThan(dryRuns.full * 0.75);
  },
);

test.concurrent('a small target lists nothing of its neighbours, and dry-runs nothing that stands still', async ({
  s,
  expect,
}) => {
  await deploy(
    s,
    ...Array.from({ length: 12 }, (_, index) => configMap(`dials-${index}`)),
    secret('key'),
    deployment('api'),
  );
  await s.plan('--out', 'plan.json');
  await s.run(['apply', 'plan.json']);
  s.resetAudit();
  expect(changesOf(await planOf(s))).toEqual([]);
  const requests = await s.audit();
  expect(requests.filter(({ dryRun }) => dryRun)).toEqual([]);
  const lists = requests.filter(({ verb }) => verb === 'list');
  expect(
    lists.map(({ namespace, resource, uri }) => [namespace, resource, uri.includes('labelSelector')]).sort(),
  ).toEqual([
    [s.namespace, 'configmaps', true],
    [s.namespace, 'horizontalpodautoscalers', false],
  ]);
});

test.concurrent('an apply refuses a misspelt field anywhere, with no second parse', async ({ s, expect }) => {
  const schema = {
    type: 'object',
    properties: { spec: { type: 'object', properties: { height: { type: 'integer' } } } },
  };
  const [strict, open] = [
    crd(`${s.unique('strict')}.example`, 'Vat', { schema }),
    crd(`${s.unique('open')}.example`, 'Vat'),
  ];
  await installCrds(s.lab.api, [strict, open]);
  const slips = [
    deployment('api', { container: { imagePullPolcy: 'Never' } }),
    configMap('dials', {}, { metadata: { lables: { a: 'b' } } }),
    instanceOf(strict, 'in-spec', { hieght: 1 }),
    instanceOf(open, 'in-metadata', {}, { metadata: { lables: { a: 'b' } } }),
    crd(`${s.unique('slip')}.example`, 'Vat', { schema: { type: 'object', requried: ['spec'] } }),
  ];
  await deploy(s, ...slips);
  const { findings } = (await planOf(s)).targets[0];
  expect(findings.map(({ code }) => code)).toEqual(slips.map(() => 'invalid-object'));
  await deploy(s, configMap('dials'));
  await applyCleanly(s);
});
