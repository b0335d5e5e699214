import { describe, expect, onTestFinished, test } from 'vitest';
import { refOf } from '../../src/kube/object.js';
import { rig } from '../helpers/clients.js';

const configMap = (name, data = {}) => ({
  apiVersion: 'v1',
  kind: 'ConfigMap',
  metadata: { name, labels: { mine: 'yes' } },
  data,
});
const mine = (namespace) => ({ apiVersion: 'v1', kind: 'ConfigMap', namespace, labelSelector: 'mine in (yes)' });
const names = (objects) => objects.map((object) => object.metadata.name);
const eventually = (read) => expect.poll(read, { timeout: 30_000 });
const isDiscovery = (request) => request.url === '/apis';

function definition(group, served = ['v1']) {
  const schema = { openAPIV3Schema: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true } };
  const versions = ['v1', 'v2'].map((name) => ({
    name,
    schema,
    served: served.includes(name),
    storage: name === 'v1',
  }));
  return {
    apiVersion: 'apiextensions.k8s.io/v1',
    kind: 'CustomResourceDefinition',
    metadata: { name: `trellises.${group}` },
    spec: { group, scope: 'Namespaced', names: { kind: 'Trellis', plural: 'trellises' }, versions },
  };
}

function record(cluster, selection) {
  const events: any[] = [];
  const stop = new AbortController();
  onTestFinished(() => stop.abort());
  cluster.watch(selection, (event) => events.push(event), stop.signal);
  const told = () =>
    events.map(({ type, object, objects }) => [type, ...names(objects ?? (object ? [object] : []))].join(' '));
  return { events, told };
}

describe('objects', () => {
  test("a NetworkPolicy's `from`, an int64 and any text arrive unchanged", async () => {
    const { cluster } = await rig();
    const spec = { podSelector: {}, ingress: [{ from: [{ podSelector: { matchLabels: { app: 'api' } } }] }] };
    const policy = { apiVersion: 'networking.k8s.io/v1', kind: 'NetworkPolicy', metadata: { name: 'db' }, spec };
    await cluster.apply(policy);
    expect((await cluster.get(refOf(policy)))?.spec).toMatchObject(spec);

    const pod = { terminationGracePeriodSeconds: 2n ** 53n + 1n, containers: [{ name: 'a', image: 'a' }] };
    const template = { apiVersion: 'v1', kind: 'PodTemplate', metadata: { name: 'a' }, template: { spec: pod } };
    expect(await cluster.apply(template)).toMatchObject(template);

    const data = { text: 'é🌳 a\u0085b\u007f\u2028\ufeff\uffff\u0001\t\\/' };
    expect((await cluster.apply(configMap('text', data))).data).toEqual(data);
  });

  test('names are escaped, dry runs store nothing, and preconditions hold', async () => {
    const { cluster } = await rig();
    const role = { apiVersion: 'rbac.authorization.k8s.io/v1', kind: 'Role', metadata: { name: 'a:b c?d#é' } };
    const ref = refOf(role);
    await cluster.apply(role, { dryRun: true });
    expect(await cluster.get(ref)).toBeUndefined();
    const created = await cluster.apply(role);
    await cluster.patch(ref, { metadata: { labels: { a: 'b' } } });
    await expect(cluster.update(created)).rejects.toMatchObject({ status: 409, reason: 'Conflict' });
    await expect(cluster.delete(ref, { propagation: 'Background', uid: 'other' })).rejects.toMatchObject({
      status: 409,
    });
    await cluster.delete(ref, { propagation: 'Background', dryRun: true });
    expect((await cluster.get(ref))?.metadata.name).toBe(ref.name);
    for (const _ of ['present', 'gone']) await cluster.delete(ref, { propagation: 'Background' });
    expect(await cluster.get(ref)).toBeUndefined();
  });

  test('a repeated list key is sent once, and warnings are passed on', async () => {
    const { cluster } = await rig();
    const env = ['a', 'b'].map((value) => ({ name: 'MODE', value }));
    const spec = { containers: [{ name: 'a', image: 'a', env }] };
    const template = { apiVersion: 'v1', kind: 'PodTemplate', metadata: { name: 'a' }, template: { spec } };
    let sent = 0;
    await expect(cluster.apply(template, { beforeSend: () => sent++ })).rejects.toThrow('duplicate entries');
    expect(sent).toBe(1);
    const warnings: string[] = [];
    await cluster.create(template, { onWarning: (warning) => warnings.push(warning) });
    expect(warnings).toEqual([expect.stringContaining('"MODE"')]);
  });

  test('large pages come compressed, and an expired token repeats no object', async () => {
    let expire = false;
    const encodings = new Set();
    const { cluster, behind, namespace } = await rig();
    const all = ['a', 'b', 'c', 'd', 'e'];
    for (const name of all) await cluster.apply(configMap(name, { text: 'x'.repeat(100_000) }));
    const client = await behind(({ request, response, forward }) => {
      if (expire && request.url.includes('continue=')) return response.writeHead(410).end();
      forward((answer) => {
        if (request.url.includes('configmaps')) encodings.add(answer.headers['content-encoding']);
        answer.pipe(response);
      });
    });
    const read = async () => {
      const pages: string[] = [];
      for await (const page of client.pages(mine(namespace), { pageSize: 2 })) pages.push(names(page).join(''));
      return pages;
    };
    expect(await read()).toEqual(['ab', 'cd', 'e']);
    expire = true;
    expect(await read()).toEqual(['ab', 'cde']);
    expect(encodings).toContain('gzip');
    expect((await client.list(mine(namespace)))[0]).toMatchObject({ apiVersion: 'v1', kind: 'ConfigMap' });
  });
});

describe('discovery', () => {
  test('a kind is absent, then defined, then moves to another version', async () => {
    const { behind, open, namespace } = await rig();
    let discoveries = 0;
    const cluster = await behind(({ request, forward }) => {
      if (isDiscovery(request)) discoveries++;
      forward();
    });
    const group = `${namespace}.example`;
    const trellis = { apiVersion: `${group}/v1`, kind: 'Trellis', metadata: { name: 'a' } };
    const found = await Promise.all(Array.from({ length: 200 }, () => cluster.get(refOf(trellis))));
    expect([new Set(found), discoveries]).toEqual([new Set([undefined]), 1]);
    await expect(cluster.apply(trellis)).rejects.toMatchObject({ status: 404, reason: 'UnknownKind' });
    const { told } = record(await open(), { ...refOf(trellis), namespace });
    await eventually(told).toEqual(['listed']);

    await cluster.apply(definition(group));
    await cluster.apply(trellis);
    await eventually(() => told().at(-1)).toMatch(/^(listed|changed) a$/);

    await cluster.apply(definition(group, ['v2']));
    await eventually(async () => (await cluster.get(refOf(trellis)))?.apiVersion ?? expect.unreachable()).toBe(
      `${group}/v2`,
    );
    await cluster.delete(refOf(definition(group)), { propagation: 'Background' });
    await eventually(() => cluster.list(refOf(trellis))).toEqual([]);
  });

  test('a group that fails is unknown, not absent', async () => {
    const { behind } = await rig();
    const stale = { metadata: { name: 'batch' }, versions: [{ version: 'v1', freshness: 'Stale' }] };
    const cluster = await behind(({ request, response, forward }) => {
      if (isDiscovery(request)) response.end(JSON.stringify({ kind: 'APIGroupDiscoveryList', items: [stale] }));
      else forward();
    });
    expect((await cluster.discover()).unavailable).toContain('batch/v1');
    const job = { apiVersion: 'batch/v1', kind: 'Job', name: 'a' };
    await expect(cluster.get(job)).rejects.toMatchObject({ status: 503 });
    await expect(cluster.list(job)).rejects.toMatchObject({ status: 503 });
  });

  test('a server with no aggregated discovery is named as too old', async () => {
    const { behind } = await rig();
    const discovery = behind(({ request, forward }) => {
      request.headers.accept = 'application/json';
      forward();
    }).then((cluster) => cluster.discover());
    await expect(discovery).rejects.toThrow('which Kubernetes has from 1.30');
  });
});

describe('retries', () => {
  test('nothing surfaces when 30% of requests fail', async () => {
    const { behind, namespace } = await rig();
    let seed = 7;
    let faults = 0;
    const cluster = await behind(({ response, forward }) => {
      seed = (seed * 48271) % 2147483647;
      if (seed % 100 >= 30) return forward();
      const status = [429, 500, 503, 0][faults++ % 4];
      if (status) response.writeHead(status).end('try later');
      else response.destroy();
    });
    await Promise.all(Array.from({ length: 200 }, (_, index) => cluster.apply(configMap(`c${index}`))));
    expect(await cluster.list(mine(namespace))).toHaveLength(200);
    expect(faults).toBeGreaterThan(50);
  });

  test('an urgent request passes a full queue, and an outage that lasts fails all that is queued', async () => {
    const { behind } = await rig();
    const held: any[] = [];
    let down = false;
    const alter = ({ request, response, forward }) => {
      if (down) response.destroy();
      else if (request.url.includes('/slow')) held.push(response);
      else forward();
    };
    const cluster = await behind(alter, { concurrency: 2, timing: { outageMs: 300 } });
    const slow = Promise.allSettled(Array.from({ length: 2000 }, () => cluster.get(refOf(configMap('slow')))));
    await eventually(() => held.length).toBe(2);
    await cluster.apply(configMap('lease'), { urgent: true });
    down = true;
    for (const response of held) response.destroy();
    const codes = (await slow).map((result: any) => result.reason.problems[0].code);
    expect([new Set(codes), held.length]).toEqual([new Set(['cluster-unreachable']), 2]);
  });
});

describe('watches', () => {
  async function watched(options = {}) {
    const { cluster, behind, namespace } = await rig();
    const wire: any = { mode: 'up' };
    const client = await behind(({ request, response, forward }) => {
      if (wire.mode === 'down') return response.destroy();
      if (!request.url.includes('watch=true')) return forward();
      if (wire.mode === 'expire') {
        wire.mode = 'up';
        return response.end('{"type":"ERROR","object":{"kind":"Status","code":410,"reason":"Expired"}}\n');
      }
      forward((answer) => {
        wire.response = response;
        answer.on('end', () => wire.mode === 'dead' || response.end());
        answer.on('data', (bytes) => {
          if (wire.mode !== 'dead') for (const byte of bytes) response.write(Buffer.of(byte));
        });
      });
    }, options);
    const recording = record(client, mine(namespace));
    await eventually(() => wire.response).toBeDefined();
    return { cluster, wire, ...recording };
  }

  test('resume after a cut without listing again, from bytes that come one by one', async () => {
    const { cluster, wire, events, told } = await watched();
    await cluster.apply(configMap('a', { text: 'é🌳' }));
    await eventually(told).toEqual(['listed', 'changed a']);
    expect(events[1].object.data.text).toBe('é🌳');
    wire.response.destroy();
    await cluster.delete(refOf(configMap('a')), { propagation: 'Background' });
    await eventually(told).toEqual(['listed', 'changed a', 'deleted a']);
  });

  test.each(['expire', 'down', 'dead'])('are interrupted by "%s", and list again', async (mode) => {
    const { cluster, wire, told } = await watched({ timing: { watchSeconds: mode === 'dead' ? 1 : 60 } });
    wire.mode = mode;
    if (mode !== 'dead') wire.response.destroy();
    await eventually(() => told().slice(0, 2)).toEqual(['listed', 'interrupted']);
    wire.mode = 'up';
    await cluster.apply(configMap('a'));
    await eventually(() => told().slice(2).join()).toMatch(/^listed( a|,changed a)$/);
  });

  test('report a 403, and never an empty list', async () => {
    const { open, admin, namespace } = await rig();
    const { events } = record(await open({ user: { ...admin.user, as: 'nobody' } }), mine(namespace));
    await eventually(() => events.length).toBeGreaterThan(1);
    for (const event of events) expect(event).toMatchObject({ type: 'interrupted', error: { status: 403 } });
  });
});
