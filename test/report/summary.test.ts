// What the summary of a plan says first, what it says once, and what it never folds.
import { describe, expect, test } from 'vitest';
import { diffFields } from '../../src/kube/field-diff.js';
import { formatPlan } from '../../src/report/format-plan.js';
import { highlightsOf } from '../../src/report/highlights/highlights.js';
import { db, sampleTarget, sealedPlan } from '../helpers/plan-sample.js';
import { crd, deployment, merge, service } from '../lab/manifests.js';

const calm = { changes: [], steps: [], findings: [], consequences: [] };
const show = (overrides = {}, options = {}) => formatPlan(sealedPlan(sampleTarget({ ...calm, ...overrides })), options);
const times = (text: string, part: string) => text.split(part).length - 1;
const map = (index: number) => ({ apiVersion: 'v1', kind: 'ConfigMap', namespace: 'shop', name: `map-${index}` });
const many = <T>(length: number, make: (object: ReturnType<typeof map>, index: number) => T) =>
  Array.from({ length }, (_, index) => make(map(index), index));
const update = (object, ...fields) => ({ action: 'update', object, checked: 'server', fields });
const LABEL = { path: ['metadata', 'labels', 'chart'], before: 'shop-1', after: 'shop-2' };

/** `sawCluster`: with no cluster, a plan has only the fields that differ. */
function changeBetween(before, after, sawCluster = true) {
  const { apiVersion, kind, metadata } = after ?? before;
  const object = { apiVersion, kind, name: metadata.name };
  const fields = after ? diffFields(before ?? { apiVersion, kind, metadata: { name: metadata.name } }, after) : [];
  const live = before && after && sawCluster ? { uid: 'u', resourceVersion: '1', view: before } : undefined;
  return { action: !before ? 'create' : after ? 'update' : 'delete', object, checked: 'server', fields, live };
}

describe.for([true, false])('with a cluster: %s', (sawCluster) => {
  const rbac = (kind: string, more: object) => ({
    apiVersion: 'rbac.authorization.k8s.io/v1',
    kind,
    metadata: { name: 'api' },
    ...more,
  });
  const role = (...rules: [string[], string[]][]) =>
    rbac('Role', { rules: rules.map(([verbs, resources]) => ({ apiGroups: [''], verbs, resources })) });
  const binding = (...names: string[]) =>
    rbac('RoleBinding', {
      roleRef: { kind: 'Role', name: 'api' },
      subjects: names.map((name) => ({ kind: 'User', name })),
    });
  const api = (options = {}, spec = {}) =>
    deployment('api', { image: 'api:1', ...options }, { spec: { template: { spec } } });
  const limited = (memory: string) => api({ container: { resources: { limits: { memory } } } });
  const ingress = (...hosts: string[]) => ({
    apiVersion: 'networking.k8s.io/v1',
    kind: 'Ingress',
    metadata: { name: 'api' },
    spec: { rules: hosts.map((host) => ({ host, http: { paths: [{ path: '/' }] } })) },
  });
  const policy = { apiVersion: 'networking.k8s.io/v1', kind: 'NetworkPolicy', metadata: { name: 'api' } };

  test.for([
    [api(), api({ image: 'api:2' }), /^Image api:1 → 2$/],
    [api(), api({ image: 'mirror:5000/api:1' }), /^Image api:1 → mirror:5000\/api:1$/],
    [undefined, api(), /^Image api:1$/],
    [api({ replicas: 3 }), api({ replicas: 0 }), /^Replicas 3 → 0$/],
    [limited('1Gi'), limited('2Gi'), /^Resources \S+: memory limit 1Gi → 2Gi$/],
    [api(), api({}, { hostNetwork: true }), /^Permissions its pods get hostNetwork$/],
    [
      role([['get'], ['pods']]),
      role([['get'], ['pods', 'a', 'b', 'c', 'd', 'secrets']]),
      /^Permissions may read secrets, a and 3 more$/,
    ],
    [role([['*'], ['pods']]), role([['delete'], ['pods']]), /^$/],
    [role(), role([['*'], ['*']]), /^Permissions may do anything with everything in the core API$/],
    [binding('ops'), binding('ops', 'dev'), /^Permissions gives (Role\/api|its role) to User\/dev$/],
    [binding('ops', 'dev'), binding('ops'), /^$/],
    [service('api'), service('api', { spec: { type: 'LoadBalancer' } }), /^Exposed .* on a load balancer$/],
    [ingress('a.example'), ingress('a.example', 'b.example'), /^Exposed b.example\/$/],
    [policy, undefined, /^Exposed is deleted/],
    [api(), merge(api(), { metadata: { labels: { team: 'shop' } } }), /^$/],
    [undefined, merge(ingress(), { spec: { rules: 'no list' } }), /^$/],
  ] as const)('highlight %#', ([before, after, expected]) => {
    const target = sampleTarget({ ...calm, changes: [changeBetween(before, after, sawCluster)] as any });
    expect(
      highlightsOf(target, false)
        .map(({ label, message }) => `${label} ${message}`)
        .join('\n'),
    ).toMatch(expected);
  });

  test("a CRD's change says which versions and fields come and go", () => {
    const version = (name: string, properties: object) => ({
      name,
      schema: { openAPIV3Schema: { type: 'object', properties: { spec: { type: 'object', properties } } } },
    });
    const of = (...versions: object[]) => merge(crd('shop.example', 'Till'), { spec: { versions } });
    const text = { type: 'string' };
    const before = of(version('v1alpha1', {}), version('v1', { kept: text, old: text, size: text }));
    const after = of(
      version('v1', {
        kept: { ...text, description: 'Reworded.' },
        size: { type: 'integer' },
        tls: { type: 'object', properties: { key: text } },
      }),
      version('v2', {}),
    );
    const changes = [changeBetween(before, after, sawCluster)];
    expect(
      show({ changes })
        .match(/^ {6}.*/gm)
        ?.map((line) => line.trim()),
    ).toEqual([
      '- version v1alpha1',
      '- in v1: spec.old',
      '+ in v1: spec.tls',
      '(in v1: another type for spec.size (string → integer))',
      '+ version v2',
    ]);
    expect(show({ changes }, { full: true })).toContain('Reworded.');
  });
});

describe.for(['text', 'markdown'])('in %s', (format) => {
  test('a shared edit is said once, and the odd one out in full', () => {
    const odd = { path: ['data', 'mode'], before: 'safe', after: 'fast' };
    const changes = many(50, (object, index) => (index === 31 ? update(object, LABEL, odd) : update(object, LABEL)));
    expect(times(show({ changes }, { format }), '+ shop-2')).toBe(1);
    expect(show({ changes }, { format })).toMatch(/map-31.*\+ fast.*50 ConfigMaps in shop/s);
    expect(times(show({ changes }, { format, full: true }), '+ shop-2')).toBe(50);
  });

  test('no risk, delete or Data row is folded, and a shared way out is said once', () => {
    const output = show(
      {
        changes: many(40, (object) => ({ action: 'delete', object, checked: 'server', fields: [] })),
        data: many(40, (object) => ({ fate: 'grows', object, message: 'to 11Gi' })),
        findings: many(40, (object) => [
          { severity: 'risk', allowed: true, code: 'takeover', object, message: 'Theirs.', next: 'Switch it off.' },
          { severity: 'warning', code: 'claims-differ', object, message: 'Another class.', next: 'Move it.' },
          { severity: 'warning', code: 'hand-edit', object, message: 'By hand.' },
        ]).flat(),
      },
      { format },
    );
    // The verdict has "delete" too. In Markdown so has the headline, and twenty allowed risks share a line.
    const own =
      format === 'text'
        ? { delete: 41, 'Allowed risk': 40, 'Switch it off.': 1, 'hand-edit': 1 }
        : { delete: 42, 'Allowed risk': 2, 'By hand.': 1 };
    const expected = { ...own, 'to 11Gi': 40, 'Another class.': 40, 'Move it.': 40 };
    expect(Object.fromEntries(Object.keys(expected).map((part) => [part, times(output, part)]))).toEqual(expected);
    expect(
      new Set(
        output
          .match(/Allowed risk.*/g)
          .join()
          .match(/map-\d+/g),
      ).size,
    ).toBe(40);
    expect(output).toContain('The same for 39 others');
  });

  test('a quiet finding shows only in full', () => {
    const findings = [{ severity: 'note', code: 'ignored', object: db, message: 'Never applied.', quiet: true }];
    expect([false, true].map((full) => times(show({ findings }, { format, full }), 'Never applied.'))).toEqual([0, 1]);
  });
});

test('new objects are grouped by kind, but for a Job that works on stopped data', () => {
  const annotations = { 'gateplan/while-stopped': 'StatefulSet/db' };
  const job = {
    apiVersion: 'batch/v1',
    kind: 'Job',
    metadata: { name: 'upgrade', annotations },
    spec: { args: ['pg_upgrade'] },
  };
  const changes = [job, ...['a', 'b', 'c', 'd'].map((name) => service(name))].map((one) =>
    changeBetween(undefined, one),
  );
  expect(show({ changes })).toMatch(/- pg_upgrade\n\n {2}\+ create 4 Services {2}a, b, c and d\n/);
});

test.for([true, false])('one risk among 5,000 changed objects is on the last screen (allowed: %s)', (allowed) => {
  const changes = many(5000, (object, index) => update(object, { path: ['data', `key-${index}`], after: 'new' }));
  const findings = [
    ...many(5000, (object) => ({
      severity: 'risk',
      allowed,
      code: 'takeover',
      object,
      message: 'Theirs. '.repeat(40),
    })),
    { severity: 'risk', allowed, code: 'data-loss', object: db, message: 'Deleting it destroys its data.' },
  ];
  const rows = show({ changes, findings }, { terminal: true }).match(/.{1,80}|(?<=\n)\n/g);
  expect(rows.slice(-24).join('\n')).toContain('[data-loss] shop/StatefulSet/db: Deleting it destroys its data.');
  expect(rows.at(-1)).toMatch(/plan: 5000 to update, 12 unchanged\.$/i);
});

test('on a terminal the verdict comes last, unless it is all there is', () => {
  expect(formatPlan(sealedPlan(sampleTarget()), { terminal: true })).toMatch(
    /\n\nPlan: 1 to create, .* It destroys data and causes downtime\.\n$/,
  );
  expect(show({}, { terminal: true })).toBe(show());
});

test('the page has the highlights that the summary only counts', () => {
  const changes = many(20, ({ name }, index) =>
    changeBetween(deployment(name, { image: 'app:0' }), deployment(name, { image: `app:${index + 1}` })),
  );
  expect(show({ changes })).not.toContain('app:0 → 20');
  expect(show({ changes }, { format: 'html' })).toContain('app:0 → 20');
});
