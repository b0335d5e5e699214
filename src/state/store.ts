import { randomUUID } from 'node:crypto';
import { hasStatus } from '../cluster/api-error.js';
import type { Cluster } from '../cluster/cluster.js';
import type { KeptRender, Plan } from '../plan/model.js';
import type { TargetState } from '../plan/target-state.js';
import { Chunks } from './chunks.js';
import { tries } from './conflicts.js';
import { contended, lockLost } from './failures.js';
import { encodeInventory, encodePlan, encodeRecords, encodeRenders } from './formats.js';
import { chunksOf, type Head, headObject, headRef, type Parts, readHead } from './head.js';
import type { Lease } from './lease.js';
import { type Part, pack } from './parts.js';
import { readJournalPlan, readKeptRenders, stateIn } from './read.js';
import type { StateRef } from './state-ref.js';

export { readJournalPlan, readState } from './read.js';
export type { StateRef } from './state-ref.js';

/** Reads a target's state for the holder of its lock. It writes nothing until `save`. */
export async function openStore(cluster: Cluster, ref: StateRef, lease: Pick<Lease, 'whileHeld'>): Promise<Store> {
  const head = await readHead(cluster, ref);
  return new Store(cluster, ref, lease, await stateIn(cluster, ref, head), head);
}

export class Store {
  private readonly id = randomUUID();
  private readonly chunks: Chunks;
  private saves = 0;
  /** Counted, not flagged, so that a change made during a save is left for the next one. */
  private readonly edits = { inventory: 0, plan: 0, renders: 0 };
  private stored = { inventory: 0, plan: 0, renders: 0, records: '' };
  private plan?: Plan;
  private renders?: string;
  private running: Promise<unknown> = Promise.resolve();
  private waiting?: Promise<void>;

  constructor(
    private readonly cluster: Cluster,
    private readonly ref: StateRef,
    private readonly lease: Pick<Lease, 'whileHeld'>,
    /** Change it freely, then `save`. */
    readonly state: TargetState,
    private head: Head | undefined,
  ) {
    this.chunks = new Chunks(cluster, ref, lease);
  }

  async readPlan(): Promise<Plan | undefined> {
    return this.edits.plan > 0 ? this.plan : readJournalPlan(this.cluster, this.ref);
  }

  setPlan(plan: Plan | undefined): void {
    this.plan = plan;
    this.edits.plan++;
  }

  /** Those that come without manifests are among the stored ones. */
  async setRenders(renders: KeptRender[]): Promise<void> {
    const stored = this.head?.parts.renders
      ? await readKeptRenders(this.cluster, this.ref)
      : new Map<string, KeptRender>();
    const isStored = ({ release, fingerprint }: KeptRender): boolean =>
      stored.get(release)?.fingerprint === fingerprint;
    if (renders.length === stored.size && renders.every((one) => !one.manifests && isStored(one))) return;
    const whole = renders.flatMap((one) =>
      one.manifests ? one : isStored(one) ? (stored.get(one.release) ?? []) : [],
    );
    this.renders = whole.length > 0 ? encodeRenders(whole) : undefined;
    this.edits.renders++;
  }

  /** Must follow every change to `state.inventory`, or to an item in it. Otherwise `save` skips the inventory. */
  inventoryChanged(): void {
    this.edits.inventory++;
  }

  /** Resolves once all that changed before the call is stored. Calls made during a write share the next one. */
  save(): Promise<void> {
    this.waiting ??= this.inTurn(() => {
      this.waiting = undefined;
      return this.write();
    });
    return this.waiting;
  }

  /** Deletes all that is stored. The head goes first, so that a kill leaves stray chunks and never a broken state. */
  remove(): Promise<void> {
    return this.inTurn(async () => {
      await this.swapHead(undefined, async (beforeSend) => {
        if (!this.head) return undefined;
        const { uid, resourceVersion } = this.head.object.metadata;
        await this.cluster.delete(headRef(this.ref), { uid, resourceVersion, propagation: 'Background', beforeSend });
        return undefined;
      });
      await this.chunks.keepOnly([]);
    });
  }

  private inTurn(work: () => Promise<void>): Promise<void> {
    const result = this.running.then(work);
    this.running = result.catch(() => {});
    return result;
  }

  private async write(): Promise<void> {
    const { head, stored } = this;
    const next = { ...this.edits, records: encodeRecords(this.state) };
    const [sameInventory, samePlan] = [next.inventory === stored.inventory, next.plan === stored.plan];
    const sameRenders = next.renders === stored.renders;
    if (head && sameInventory && samePlan && sameRenders && next.records === stored.records) return;

    // A save that fails may still have landed, so the next one must not be skipped.
    this.stored = { ...stored, records: '' };
    // Everything is serialised before the first await, so that the parts are of one moment.
    const inventory = head && sameInventory ? head.parts.inventory : encodeInventory(this.state.inventory);
    const plan = samePlan ? head?.parts.plan : this.plan && encodePlan(this.plan);
    const renders = sameRenders ? head?.parts.renders : this.renders;
    const parts: Parts = {
      inventory: await this.upload(inventory),
      records: await this.upload(next.records),
      plan: plan === undefined ? undefined : await this.upload(plan),
      renders: renders === undefined ? undefined : await this.upload(renders),
    };
    const save = `${this.id}:${++this.saves}`;
    await this.swapHead(save, async (beforeSend) => {
      const object = headObject(this.ref, save, parts, this.head);
      return { save, parts, object: await this.cluster[this.head ? 'update' : 'create'](object, { beforeSend }) };
    });
    this.stored = next;
    // The save is done. What cannot be collected now is collected after a later one.
    await this.chunks.keepOnly(chunksOf(parts)).catch(() => {});
  }

  private async upload(content: string | Part): Promise<Part> {
    if (typeof content !== 'string') return content;
    const { part, chunks } = await pack(this.ref, content);
    for (const [name, bytes] of chunks) await this.chunks.write(name, bytes);
    return part;
  }

  /** Compare and swap. A refusal may be spurious, or the echo of our own write whose response was lost. */
  private async swapHead(
    save: string | undefined,
    send: (beforeSend: () => void) => Promise<Head | undefined>,
  ): Promise<void> {
    for await (const _ of tries()) {
      try {
        this.head = await this.lease.whileHeld(send);
        return;
      } catch (error) {
        if (!hasStatus(error, 409) && !(this.head && hasStatus(error, 404))) throw error;
      }
      const live = await readHead(this.cluster, this.ref);
      const landed = live?.save === save;
      if (!landed && live?.save !== this.head?.save && !live?.save.startsWith(this.id)) {
        throw lockLost(this.ref, live ? 'another run wrote its state' : 'its state was deleted');
      }
      this.head = live;
      if (landed) return;
    }
    throw contended(this.ref, 'ConfigMap');
  }
}
