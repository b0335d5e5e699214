// The Helm workload: releases of the Online Boutique chart with a generated Secret, each in a namespace of its own.
import { cpSync } from 'node:fs';
import { join } from 'node:path';
import type { Scenario } from '../lab/create-scenario.js';
import { namespace } from '../lab/manifests.js';
import { startProcess } from '../lab/process.js';
import { useSources } from '../lab/renderers.js';
import { costOf, inTurn, onNewLab } from './measure.js';
import { type Row, race } from './rows.js';

const SECRET =
  'apiVersion: v1\nkind: Secret\nmetadata: {name: session}\ndata: {key: {{ randAlphaNum 32 | b64enc }} }\n';
/** As a pipeline has it. kubectl exits with 1 for a difference, which the Secret always is. */
const PEER = `for name in "$@"; do
  helm template "$name" chart -n "$name" -f "values/$name.yaml" |
    "$0" diff --server-side --force-conflicts --concurrency=16 -n "$name" -f - >/dev/null
  [ $? = 1 ] || exit 2
done`;

/** Applies them, and then commits a new image for the first. Returns their names. */
export async function installReleases(s: Scenario, amount: number): Promise<string[]> {
  const data = process.env.GATEPLAN_TEST_DATA;
  if (!data)
    throw new Error('This case needs the chart of Online Boutique. docs/lab.md says what GATEPLAN_TEST_DATA holds.');
  const names = Array.from({ length: amount }, (_, index) => `shop-${index}`);
  const valuesOf = (tag: string) => ({ images: { tag }, frontend: { externalService: false } });
  cpSync(join(data, 'online-boutique/helm-chart'), join(s.dir, 'chart'), { recursive: true });
  const releases = names.map((name) => ({
    helm: { chart: 'chart', release: name, namespace: name, values: [`values/${name}.yaml`] },
  }));
  await useSources(s, [{ path: 'namespaces.yaml' }, ...releases]);
  await s.commit({
    'namespaces.yaml': names.map((name) => namespace(name)),
    'chart/templates/session.yaml': SECRET,
    ...Object.fromEntries(names.map((name) => [`values/${name}.yaml`, valuesOf('v1')])),
  });
  await costOf(s, () => s.start(['apply', '--yes', '--no-wait']));
  // Their pods would take the processor from both contenders.
  const isSettled = ({ status }) => status?.readyReplicas > 0;
  await s.eventually(async () => (await s.lab.api.list('Deployment')).every(isSettled), {
    timeoutMs: 600_000,
    intervalMs: 2000,
  });
  await s.commit({ [`values/${names[0]}.yaml`]: valuesOf('v2') });
  return names;
}

export const planReleases = (s: Scenario) => costOf(s, () => s.start(['plan', '--detailed-exitcode']), 2);

export function raceReleases(): Promise<Row[]> {
  return onNewLab(async (s) => {
    const names = await installReleases(s, 20);
    const env = { ...s.env, HOME: s.home, TMPDIR: s.home, KUBECONFIG: s.kubeconfig };
    const peer = () =>
      startProcess('sh', ['-c', PEER, s.lab.descriptor.programs.kubectl, ...names], { cwd: s.dir, env, input: '' });
    return [
      race('Plan, 20 Helm releases, one changed', await inTurn([() => planReleases(s), () => costOf(s, peer)]), 5),
    ];
  });
}
