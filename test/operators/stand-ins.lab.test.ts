// Each stand-in plays the stories that its operator played, and must go through every state that the operator did.

import { describe, expect } from 'vitest';
import { startOperator } from '../helpers/postgres-clusters.js';
import { FOREVER } from '../helpers/recovery.js';
import { startFlux } from '../lab/operators/flux.js';
import { startKubeBlocks } from '../lab/operators/kubeblocks.js';
import { startPrometheus } from '../lab/operators/prometheus.js';
import { test } from '../lab/scenario.js';
import { historiesOf, leftOut, record } from './history.js';
import * as cloudNativePg from './stories/cloudnative-pg.js';
import * as flux from './stories/flux.js';
import * as kubeBlocks from './stories/kubeblocks.js';
import * as prometheus from './stories/prometheus.js';

const SWITCHES = { '1.29.0-rc1': { race: true }, '1.29.1': {}, '1.30.0': { takesImageBack: true } };

async function startWithLevers(s, version: string): Promise<cloudNativePg.Levers> {
  const operator = await startOperator(s, SWITCHES[version]);
  const stopIn = (ms: number) => s.api.patch('Pod', 'pg-1', { metadata: { annotations: { 'lab/stop-ms': `${ms}` } } });
  return {
    holdServerOpen: () => stopIn(FOREVER).then(() => () => operator.catchUp().then(() => stopIn(0))),
    async breakUpgrade() {
      operator.failingUpgrade = true;
    },
    async contestBootstrap() {
      operator.wedge = true;
      return () => s.eventually(() => !operator.wedge).then(operator.catchUp);
    },
  };
}

async function shortcomings(s, operator: string, { lens, stories }, story: string, levers?) {
  const real = historiesOf(operator)[story];
  expect(real, 'the real operator has not played this story').toBeDefined();
  return leftOut(real, await record(s, lens, stories[story], levers));
}

describe.concurrent.for(Object.entries(cloudNativePg.versions))('CloudNativePG %s', ([version, stories]) => {
  test.for(stories)('%s', async (story, { s, expect }) => {
    const levers = await startWithLevers(s, version);
    expect(await shortcomings(s, `cloudnative-pg-${version}`, cloudNativePg, story, levers)).toEqual([]);
  });
});

test.concurrent.for(Object.keys(kubeBlocks.stories))('KubeBlocks: %s', async (story, { s, expect }) => {
  await startKubeBlocks(s);
  expect(await shortcomings(s, `kubeblocks-${kubeBlocks.VERSION}`, kubeBlocks, story)).toEqual([]);
});

test.concurrent.for(Object.keys(prometheus.stories))('Prometheus: %s', async (story, { s, expect }) => {
  await startPrometheus(s);
  expect(await shortcomings(s, `prometheus-${prometheus.VERSION}`, prometheus, story)).toEqual([]);
});

test.concurrent.for(Object.keys(flux.stories))('Flux: %s', async (story, { s, expect }) => {
  await startFlux(s);
  expect(await shortcomings(s, `flux-${flux.VERSION}`, flux, story)).toEqual([]);
});

test.concurrent.for([
  ['1.29.0-rc1', 'an upgrade with a connection open', /does not go through .*terminating","jobs":"major-upgrade"/],
  ['1.29.1', 'a revert while hibernated', /wake: it ends in .*pg-1 on 16/],
] as const)(
  'the control: a stand-in that is kinder than %s is caught',
  async ([version, story, fault], { s, expect }) => {
    const levers = await startWithLevers(s, '1.30.0');
    const faults = await shortcomings(s, `cloudnative-pg-${version}`, cloudNativePg, story, levers);
    expect(faults).toContainEqual(expect.stringMatching(fault));
  },
);
