import { GateplanError } from '../base/problem.js';
import type { Cluster } from '../cluster/cluster.js';
import type { KeptRender, Plan } from '../plan/model.js';
import { emptyState, type TargetState } from '../plan/target-state.js';
import { tries } from './conflicts.js';
import { decodeInventory, decodePlan, decodeRecords, decodeRenders } from './formats.js';
import { type Head, readHead } from './head.js';
import { unpack } from './parts.js';
import type { StateRef } from './state-ref.js';

/** Needs no lock, and writes nothing. The state of a target that was never applied is empty. */
export function readState(cluster: Cluster, ref: StateRef): Promise<TargetState> {
  return fromOneSave(cluster, ref, (head) => stateIn(cluster, ref, head));
}

/** The plan of the latest run, as it was stored. The caller validates it. */
export function readJournalPlan(cluster: Cluster, ref: StateRef): Promise<Plan | undefined> {
  return fromOneSave(cluster, ref, async (head) => {
    return head?.parts.plan && decodePlan(ref, await unpack(cluster, ref, 'plan', head.parts.plan));
  });
}

/** By release. They only save time, so what cannot be read counts as absent. */
export async function readKeptRenders(cluster: Cluster, ref: StateRef): Promise<Map<string, KeptRender>> {
  const renders = await fromOneSave(cluster, ref, async (head) =>
    head?.parts.renders ? decodeRenders(ref, await unpack(cluster, ref, 'renders', head.parts.renders)) : [],
  ).catch(() => []);
  return new Map(renders.map((render) => [render.release, render]));
}

export async function stateIn(cluster: Cluster, ref: StateRef, head: Head | undefined): Promise<TargetState> {
  if (!head) return emptyState();
  const [inventory, records] = await Promise.all([
    unpack(cluster, ref, 'inventory', head.parts.inventory),
    unpack(cluster, ref, 'journal', head.parts.records),
  ]);
  return { inventory: decodeInventory(ref, inventory), ...decodeRecords(ref, records) };
}

/** A writer may collect a chunk between our reading the head and the chunk. It is damage only if the head stood still. */
async function fromOneSave<T>(cluster: Cluster, ref: StateRef, read: (head?: Head) => Promise<T>): Promise<T> {
  let failure: { save?: string; error: unknown } | undefined;
  for await (const _ of tries()) {
    const head = await readHead(cluster, ref);
    if (failure && failure.save === head?.save) throw failure.error;
    try {
      return await read(head);
    } catch (error) {
      if (!(error instanceof GateplanError) || error.problems[0]?.code !== 'state-damaged') throw error;
      failure = { save: head?.save, error };
    }
  }
  throw new GateplanError({
    code: 'state-conflict',
    message: `The state of target "${ref.name}" is changing faster than it can be read.`,
    next: 'Try again once the running apply has finished.',
  });
}
