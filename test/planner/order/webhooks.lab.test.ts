import { createServer } from 'node:https';
import { json } from 'node:stream/consumers';
import {
  exited,
  expectNothingLeft,
  HELD,
  objectWrites,
  podsOf,
  release,
  startApply,
  trellises,
} from '../../helpers/custom-resources.js';
import { applyCleanly } from '../../helpers/expectations.js';
import { webhook } from '../../helpers/webhook.js';
import type { KubeObject } from '../../lab/api.js';
import { configMap, deployment, service } from '../../lab/manifests.js';
import { listen } from '../../lab/ports.js';
import { type Scenario, test } from '../../lab/scenario.js';

type Answer = 'allow' | 'deny' | 'hang up';

/** The lab has no pod network, so the API server calls this on loopback. Dry runs are always allowed. */
async function serveWebhook(s: Scenario, answer: (call: number) => Answer) {
  const { cert, key } = s.lab.endpoint;
  const calls = { real: 0, dry: 0 };
  const server = createServer({ cert, key }, async (incoming, response) => {
    const { request, ...review } = (await json(incoming)) as KubeObject;
    const verdict = request.dryRun ? ++calls.dry && 'allow' : answer(++calls.real);
    if (verdict === 'hang up') return void response.destroy();
    const decision = { uid: request.uid, allowed: verdict === 'allow', status: { message: 'no vines on this wall' } };
    response.setHeader('content-type', 'application/json').end(JSON.stringify({ ...review, response: decision }));
  });
  const url = `https://127.0.0.1:${await listen(server)}/`;
  s.defer(() => server.close().closeAllConnections());
  return { calls, clientConfig: { url, caBundle: Buffer.from(cert).toString('base64') } };
}

async function commitGuardedVine(s: Scenario, answer: (call: number) => Answer) {
  const { install, group, named, kind } = trellises(s);
  const [{ calls, clientConfig }] = await Promise.all([serveWebhook(s, answer), install()]);
  await s.commit({ 'deploy/hook.yaml': webhook(s, group, clientConfig) });
  await applyCleanly(s);
  await s.commit({ 'deploy/vine.yaml': named('vine') });
  // The server starts to call a new webhook a moment after storing it.
  await s.eventually(async () => (await s.plan()) && calls.dry > 0);
  return { calls, kind };
}

test.concurrent('case 20: the backend, then the webhook, then what it checks', async ({ s, expect }) => {
  const { definition, group, named } = trellises(s);
  const hook = webhook(s, group, { service: { namespace: s.namespace, name: 'gate', port: 80 } });
  // Never true, so that the server does not dial a Service address, which leads nowhere in the lab.
  hook.webhooks[0].matchConditions = [{ name: 'never', expression: 'false' }];
  const backend = deployment('gate', { lab: { 'start-ms': HELD } });
  await s.commit({
    'deploy/all.yaml': [named('vine'), hook, service('gate'), backend, definition, configMap('dials')],
  });

  const run = startApply(s);
  await run.sees(/waiting for gate-/);
  expect((await objectWrites(s)).filter((write) => /webhook|vine/.test(write))).toEqual([]);
  await release(s, await podsOf(s, 'gate'), 'start');
  expect(exited(0, await run.finished)).toContain('1 ready endpoint');
  expect([...new Set(await objectWrites(s))].slice(-2)).toEqual([
    `write validatingwebhookconfigurations/${hook.metadata.name}`,
    'write trellises/vine',
  ]);
  await expectNothingLeft(s);
});

test.concurrent('case 20: a backend that hangs up at first is tried again', async ({ s, expect }) => {
  const { calls, kind } = await commitGuardedVine(s, (call) => (call <= 6 ? 'hang up' : 'allow'));
  await applyCleanly(s);
  expect(calls.real).toBe(7);
  expect(await s.get(kind, 'vine')).toBeDefined();
});

test.concurrent('case 20: a backend that never answers fails the step in the end', async ({ s, expect }) => {
  await commitGuardedVine(s, () => 'hang up');
  expect(exited(5, await s.apply())).toContain('failed calling webhook "gate.orchard.example"');
});

test.concurrent('case 20: a denial is not tried again', async ({ s, expect }) => {
  const { calls } = await commitGuardedVine(s, () => 'deny');
  expect(exited(5, await s.apply())).toContain('no vines on this wall');
  expect(calls.real).toBe(1);
});
