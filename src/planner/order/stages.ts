// Order in stages: Argo CD's sync waves, and the phases of hooks. Each stage is ready before the next one starts.
import { PHASES, type Phase } from '../../kube/hooks.js';
import { isKind, Kinds } from '../../kube/kinds.js';
import type { Step } from '../../plan/model.js';
import type { Desired } from '../desired.js';
import type { Context } from '../draft.js';
import { isHookJob, scopeOf } from '../operations/hooks.js';
import { addWait } from './declared.js';
import { follow } from './link.js';

/** Stages are sorted by `rank`, part by part. */
interface Stage {
  name: string;
  rank: (number | string)[];
}

export async function orderStages(context: Context): Promise<void> {
  const { desired, draft } = context;
  const phaseOf = ({ key, directives: { hook } }: Desired): Phase =>
    draft.units.get(key)?.phase ?? PHASES.find((phase) => phase === hook?.install || phase === hook?.upgrade) ?? 'sync';
  const all = [...desired.values()];

  if (all.some(({ directives }) => directives.wave !== 0)) {
    const inWaves = all.filter((one) => phaseOf(one) === 'sync');
    await chain(context, 'waves', inWaves, ({ directives: { wave } }) => ({ name: `sync wave ${wave}`, rank: [wave] }));
  }
  const hooks = all.filter(({ key, directives }) => directives.hook && draft.units.has(key));
  for (const [release, hook] of new Map(hooks.map((one) => [one.release, one]))) {
    const members = scopeOf(context, hook).filter((one) => !one.directives.hook || one.release === release);
    await chain(context, `hooks of ${release?.name ?? 'the target'}`, members, (one) =>
      hookStage(one, phaseOf(one), release?.name),
    );
  }
}

function hookStage(one: Desired, phase: Phase, release: string | undefined): Stage {
  if (phase === 'sync') return { name: release ? `the release ${release}` : 'what is no hook', rank: [1] };
  const { weight = 0, runsAlone } = one.directives.hook ?? {};
  const turn = runsAlone && isHookJob(one) ? one.ref.name : '';
  return { name: `the ${phase} hooks of weight ${weight}`, rank: [PHASES.indexOf(phase), weight, turn] };
}

async function chain(
  context: Context,
  id: string,
  objects: Desired[],
  stageOf: (one: Desired) => Stage,
): Promise<void> {
  const { draft } = context;
  const stages = new Map<string, Stage & { members: Desired[] }>();
  // What lives in a namespace, or is of a CRD's kind, could never come before it.
  for (const one of objects.filter(({ ref }) => !isKind(ref, Kinds.Namespace, Kinds.Crd))) {
    const stage = stageOf(one);
    const key = stage.rank.join(' ');
    if (!stages.get(key)?.members.push(one)) stages.set(key, { ...stage, members: [one] });
  }
  const sorted = [...stages.values()].sort(byRank);
  const lastChanging = sorted.findLastIndex(({ members }) => members.some(({ key }) => draft.units.has(key)));

  let previous = { steps: [] as Step[], name: '' };
  for (const [index, { name, members }] of sorted.slice(0, lastChanging + 1).entries()) {
    const unchanged = index < lastChanging ? members.filter((one) => !draft.units.has(one.key) && !isHookJob(one)) : [];
    for (const one of unchanged) await addWait(context, one);
    const units = members.flatMap(({ key }) => draft.units.get(key) ?? []);
    if (units.length === 0) continue;
    const firsts = units.flatMap(({ first }) => first);
    follow(context, firsts, previous.steps, { id: `${id} ${index}`, reason: `${previous.name} must be ready` });
    previous = { steps: units.map(({ last }) => last), name };
  }
}

function byRank({ rank: left }: Stage, { rank: right }: Stage): number {
  const index = left.findIndex((part, at) => part !== right[at]);
  return (left[index] ?? 0) < (right[index] ?? 0) ? -1 : 1;
}
