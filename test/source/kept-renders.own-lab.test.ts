// A plan runs Helm only for the releases that have changed, and still equals the plan that renders them all.
// A new kind in the cluster counts as a change, so these have a lab on which no other test installs one.
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { gunzipSync } from 'node:zlib';
import { expect } from 'vitest';
import { applyCleanly, changesOf, planOf } from '../helpers/expectations.js';
import { configMap, crd, deployment, secret } from '../lab/manifests.js';
import { chart, useSources } from '../lab/renderers.js';
import { type Scenario, testOnPrivateLab } from '../lab/scenario.js';

const test = testOnPrivateLab();
const CANARY = 'Canary-quince-731';
const NAME = '{{ .Release.Name }}';
const TEMPLATES = {
  'app.yaml': JSON.stringify(deployment(NAME, { image: 'app:{{ .Values.tag }}' })),
  'settings.yaml': JSON.stringify(configMap(NAME, { mode: 'safe' })),
  'keys.yaml': JSON.stringify(secret(NAME, { given: '{{ .Values.password }}', generated: '{{ randAlphaNum 24 }}' })),
};
const valuesOf = (more = {}) => ({ tag: 1, password: CANARY, ...more });

/** Installs the releases `a` and `b`. Returns a way to plan, which also gives the releases that Helm rendered. */
async function install(s: Scenario, templates: object = {}, source: object = {}) {
  await useSources(
    s,
    ['a', 'b'].map((release) => ({ helm: { chart: 'shop', release, values: [`${release}.yaml`], ...source } })),
  );
  const [bin, log] = [join(s.home, 'bin'), join(s.home, 'helm.log')];
  mkdirSync(bin);
  writeFileSync(join(bin, 'helm'), `#!/bin/sh\necho "$@" >>${log}\nPATH=${s.env.PATH} exec helm "$@"\n`, {
    mode: 0o755,
  });
  s.env.PATH = bin + delimiter + s.env.PATH;
  await s.commit({ ...chart('shop', { ...TEMPLATES, ...templates }), 'a.yaml': valuesOf(), 'b.yaml': valuesOf() });
  await applyCleanly(s);
  return async () => {
    writeFileSync(log, '');
    const fast = await planOf(s);
    const rendered = [
      ...new Set([...readFileSync(log, 'utf8').matchAll(/^template .* -- (\w+)/gm)].map(([, name]) => name)),
    ].sort();
    const full = await planOf(s, '--refresh');
    const said = ({ targets: [{ digest, findings, consequences, data, unchanged }] }) => ({
      digest,
      findings,
      consequences,
      data,
      unchanged,
    });
    expect(said(fast)).toEqual(said(full));
    return { rendered, changes: changesOf(fast) };
  };
}

test.concurrent('only a release that has changed, in git or in the cluster, is rendered', async ({ s, expect }) => {
  const plan = await install(s);
  expect(await plan()).toEqual({ rendered: [], changes: [] });

  const edits: [() => Promise<unknown>, string][] = [
    [() => s.commit({ 'b.yaml': valuesOf({ tag: 2 }) }), 'update Deployment/b'],
    [() => s.commit({ 'a.yaml': valuesOf({ password: `${CANARY}-2` }) }), 'update Secret/a'],
    [() => s.api.patch('ConfigMap', 'a', { data: { mode: 'by hand' } }), 'update ConfigMap/a'],
    [() => s.api.patch('Secret', 'b', { stringData: { given: 'by-hand-9' } }), 'update Secret/b'],
    [() => s.api.patch('Secret', 'b', { data: { generated: null } }), 'update Secret/b'],
    [() => s.api.delete('Secret', 'a'), 'create Secret/a'],
  ];
  for (const [edit, change] of edits) {
    await edit();
    expect(await plan()).toEqual({ rendered: [change.slice(-1)], changes: [change] });
    expect((await s.apply()).code).toBe(0);
  }
  expect((await s.api.list('Secret')).map(({ data }) => atob(data.generated).length)).toEqual([24, 24]);
  expect(await plan()).toEqual({ rendered: [], changes: [] });

  await s.commit({ 'shop/templates/settings.yaml': TEMPLATES['settings.yaml'].replace('safe', 'fast') });
  expect((await plan()).rendered).toEqual(['a', 'b']);
});

test.concurrent('what is kept has no secret value, and no fast hash of one', async ({ s, expect }) => {
  await install(s);
  const { binaryData } = await s.get('ConfigMap', 'gateplan-app');
  const kept = gunzipSync(Buffer.from(binaryData.renders, 'base64')).toString();
  const { data } = await s.get('Secret', 'a');
  const values = [CANARY, atob(data.generated), data.given, data.generated];
  expect(values.filter((value) => kept.includes(value))).toEqual([]);
  expect(JSON.parse(kept).renders.map(({ fingerprint }) => fingerprint.split(':')[0])).toEqual(['scrypt', 'scrypt']);
});

test.concurrent('a chart that asks the cluster is always rendered', async ({ s, expect }) => {
  const asked = `{{ $found := lookup "v1" "ConfigMap" .Release.Namespace "outside" }}
${JSON.stringify(configMap(`${NAME}-asked`, { found: '{{ not (empty $found) }}' }))}`;
  const plan = await install(s, { 'asked.yaml': asked });
  await s.api.create(configMap('outside'));
  expect(await plan()).toEqual({
    rendered: ['a', 'b'],
    changes: ['update ConfigMap/a-asked', 'update ConfigMap/b-asked'],
  });
});

test('a new kind in the cluster has every release rendered, since a chart may ask for it', async ({ s }) => {
  const asking = `{{ if .Capabilities.APIVersions.Has "example.com/v1" }}${JSON.stringify(configMap(`${NAME}-widgets`))}{{ end }}`;
  const plan = await install(s, { 'asking.yaml': asking });
  await s.api.create(crd('example.com', 'Widget'));
  await s.eventually(async () => (await s.kubectl(['api-versions'])).stdout.includes('example.com/v1'));
  expect(await plan()).toEqual({
    rendered: ['a', 'b'],
    changes: ['create ConfigMap/a-widgets', 'create ConfigMap/b-widgets'],
  });
});
