// What ten times as much of one thing costs a plan.

import { bootstrap, kustomization, shop } from '../helpers/flux.js';
import type { Scenario } from '../lab/create-scenario.js';
import { claim, configMap, statefulSet } from '../lab/manifests.js';
import { startFlux } from '../lab/operators/flux.js';
import { chart, useSources } from '../lab/renderers.js';
import { costOf, inTurn, onNewLab } from './measure.js';
import { grown, type Row } from './rows.js';

/** Deploys that many, and commits a change to all of them. */
type SetUp = (s: Scenario, names: string[]) => Promise<unknown>;

const apply = (s: Scenario) => costOf(s, () => s.start(['apply', ...s.target, '--yes']));
const each = (names: string[], file: (name: string) => [string, object]) => Object.fromEntries(names.map(file));

const SUBJECTS: [string, number, SetUp][] = [
  [
    'claims that grow',
    20,
    async (s, names) => {
      const files = (size: string) => ({
        'deploy/claims.yaml': names.map((name) => claim(name, { size, storageClass: 'immediate' })),
      });
      await s.commit(files('1Gi'));
      await apply(s);
      await s.commit(files('2Gi'));
    },
  ],
  [
    'replicas that grow and are rolled',
    10,
    async (s, { length: replicas }) => {
      const options = { replicas, annotations: { 'gateplan/roll': 'one-by-one' } };
      const set = (n: number) =>
        statefulSet(
          'db',
          { ...options, image: `app:${n}`, storage: { data: { size: `${n}Gi`, storageClass: 'immediate' } } },
          { spec: { podManagementPolicy: 'Parallel' } },
        );
      await s.commit({ 'deploy/db.yaml': set(1) });
      await apply(s);
      await s.commit({ 'deploy/db.yaml': set(2) });
    },
  ],
  [
    'Helm releases that change',
    10,
    async (s, names) => {
      const files = (mode: string) =>
        chart('chart', { 'settings.yaml': JSON.stringify(configMap('{{ .Release.Name }}', { mode })) });
      await useSources(
        s,
        names.map((release) => ({ helm: { chart: 'chart', release } })),
      );
      await s.commit(files('old'));
      await apply(s);
      await s.commit(files('new'));
    },
  ],
  [
    'Flux applications that change',
    10,
    async (s, names) => {
      const files = (mode: string) => each(names, (name) => [`${name}/settings.yaml`, configMap(name, { mode })]);
      const applications = each(names, (name) => [`cluster/${name}.yaml`, kustomization(s, name, `./${name}`)]);
      await bootstrap(s, { ...shop(s, 'Kustomization'), ...applications, ...files('old') }, startFlux);
      await s.commit(files('new'));
    },
  ],
];

export async function compareGrowth(): Promise<Row[]> {
  const rows: Row[] = [];
  for (const [what, amount, setUp] of SUBJECTS) {
    const planAt = (length: number) =>
      onNewLab(async (s) => {
        await setUp(
          s,
          Array.from({ length }, (_, index) => `one-${index}`),
        );
        const [cost] = await inTurn([() => costOf(s, () => s.start(['plan', ...s.target, '--detailed-exitcode']), 2)]);
        await s.close();
        return cost;
      });
    rows.push(
      grown(`Plan, ${amount * 10} ${what}, against ${amount}`, await planAt(amount), await planAt(amount * 10)),
    );
  }
  return rows;
}
