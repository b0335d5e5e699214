// Keeps the target's state in step with an apply. Intent is recorded before the write that it covers.
import { randomUUID } from 'node:crypto';
import { type KubeObject, keyOf, keyOfObject } from '../kube/object.js';
import { viewOf } from '../kube/object-view.js';
import type { Path } from '../kube/path.js';
import type { Assessment } from '../plan/assessment.js';
import type { Hold, Ledger, Run } from '../plan/ledger.js';
import { type Entry, type InventoryItem, MAIN_CLUSTER, type Plan, type Step, type TargetPlan } from '../plan/model.js';
import { hiddenPathsOf, masked, secretPathsOf } from '../plan/secrets.js';
import { stampOf } from '../plan/stamp.js';
import type { Tracked } from '../plan/tracked.js';
import type { Store } from '../state/store.js';

export class Recorder {
  readonly ledger: Ledger;
  private readonly before = new Map<string, InventoryItem | undefined>();
  private readonly results = new Map<string, Pick<InventoryItem, 'uid' | 'stamp'>>();

  constructor(
    private readonly store: Store,
    private readonly target: TargetPlan,
    private readonly objects: Map<string, Tracked>,
  ) {
    this.ledger = store.ledger;
  }

  /** Lists every object that the plan may create, so that a kill leaves none that no later run would prune. */
  async open(plan: Plan, { mode }: Assessment, by: string): Promise<void> {
    const { ledger, store, target } = this;
    if (mode === 'fresh') {
      const { remember, forget, dropReceipts, entries } = target.bookkeeping;
      for (const item of remember) ledger.inventory.set(keyOf(item.object), item);
      for (const key of forget) ledger.inventory.delete(key);
      for (const key of dropReceipts) ledger.receipts.delete(key);
      this.enter(entries);
      ledger.journal = { begun: [], done: [] };
      store.setPlan(target.steps.length > 0 ? plan : undefined);
    }

    const gated = new Set(target.steps.filter((step) => step.gate).flatMap(subjectsOf));
    for (const object of [...this.objects.values()].filter(isManaged)) {
      const isNew = object.writes.some(({ action }) => action?.type === 'create');
      this.before.set(object.id, ledger.inventory.get(object.id));
      ledger.inventory.set(object.id, {
        object: object.ref,
        uid: isNew ? undefined : object.change?.live?.uid,
        owed: gated.has(object.id) || undefined,
      });
    }
    // A gate is owed until it opens, also where no write comes before it.
    for (const key of gated) {
      const item = ledger.inventory.get(key);
      if (item && !this.objects.has(key)) ledger.inventory.set(key, { ...item, owed: true });
    }
    store.inventoryChanged();

    const run = {
      id: randomUUID(),
      digest: target.digest,
      commit: plan.source.commit,
      by,
      startedAt: new Date().toISOString(),
    };
    ledger.history.unshift({ ...run, outcome: 'running', changes: target.changes.length });
    await store.save();
  }

  /** `live`: the object that the step is about to write, for its hold. */
  begin(step: Step, live: KubeObject | undefined, secretPaths: Path[]): Promise<void> {
    const { begun } = this.ledger.journal;
    if (!begun.includes(step.id)) begun.push(step.id);
    this.enter(step.before ?? [], live && masked(live, [...secretPaths, ...hiddenPathsOf(live)]));
    return this.store.save();
  }

  /** Whether an earlier run of this plan saw the step fail. Its object may not show that, or may be gone. */
  hasFailed({ id, onFailure = [] }: Step): boolean {
    const { journal, receipts } = this.ledger;
    return (
      journal.begun.includes(id) &&
      onFailure.some((entry) => entry.type === 'receipt' && receipts.get(entry.key)?.outcome === 'failed')
    );
  }

  /** It is saved with the next step's intent, or at the end. */
  finish(step: Step, entries: Entry[] = []): void {
    this.enter(entries);
    this.ledger.journal.done.push(step.id);
  }

  wrote({ action }: Step, object: Tracked, written: KubeObject): void {
    const isWhole =
      action && 'manifest' in action && action.manifest && !action.overlay && object.writes.at(-1)?.action === action;
    const secretPaths = object.revealed?.secretPaths ?? secretPathsOf(written);
    const stamp =
      isWhole && action.manifest ? stampOf(action.manifest, written, secretPaths, action.keepLive ?? []) : undefined;
    this.results.set(object.id, { uid: written.metadata.uid, stamp });
  }

  enter(entries: Entry[], live?: KubeObject): void {
    const { holds, receipts } = this.ledger;
    for (const entry of entries) {
      if (entry.type === 'receipt') receipts.set(entry.key, entry.receipt);
      else if (entry.type === 'release') holds.delete(entry.key);
      else if (live) holds.set(keyOfObject(live), holdOn(live, entry.jobs, holds.get(keyOfObject(live))));
    }
  }

  /** `over`: the steps that are done or skipped. `attempted`: those that may have written. */
  async close(outcome: Run['outcome'], over: Set<string>, attempted: Set<string>): Promise<void> {
    const { ledger, store, target } = this;
    const unfinished = new Set(target.steps.filter(({ id }) => !over.has(id)).flatMap(subjectsOf));
    for (const key of new Set(target.steps.flatMap(subjectsOf))) {
      const [item, object] = [ledger.inventory.get(key), this.objects.get(key)];
      if (!item) continue;
      const isLeaving = object?.change?.action === 'delete' || object?.change?.action === 'forget';
      const isUntouched = this.before.has(key) && !object?.writes.some(({ id }) => attempted.has(id) || over.has(id));
      const owed = (unfinished.has(key) && item.owed) || undefined;
      const settled = isUntouched
        ? this.before.get(key)
        : isLeaving && !unfinished.has(key)
          ? undefined
          : { ...item, ...this.results.get(key), owed };
      if (settled) ledger.inventory.set(key, settled);
      else ledger.inventory.delete(key);
    }
    if (target.steps.length > 0) store.inventoryChanged();

    if (ledger.history[0]) Object.assign(ledger.history[0], { outcome, endedAt: new Date().toISOString() });
    if (outcome === 'succeeded') {
      ledger.journal = { begun: [], done: [] };
      store.setPlan(undefined);
    }
    await store.save();
  }
}

function isManaged({ cluster, writes }: Tracked): boolean {
  return (
    cluster === MAIN_CLUSTER &&
    writes.some(({ action }) => action && 'manifest' in action && action.manifest && !action.generated)
  );
}

/** The objects that a step writes, or whose readiness it waits for. */
function subjectsOf({ object, gate, cluster }: Step): string[] {
  const self = gate?.queries.self;
  const watched = self?.names?.map((name) => keyOf({ ...self, name })) ?? [];
  return cluster === MAIN_CLUSTER ? [...(object ? [keyOf(object)] : []), ...watched] : [];
}

function holdOn(live: KubeObject, jobs: string[], earlier: Hold | undefined): Hold {
  const { uid, managedFields, deletionTimestamp } = live.metadata;
  const view = viewOf(live);
  const copy = { ...view, metadata: { ...view.metadata, uid, managedFields } };
  return {
    original: earlier?.original ?? copy,
    object: deletionTimestamp && earlier ? earlier.object : copy,
    jobs: [...new Set([...(earlier?.jobs ?? []), ...jobs])],
    since: earlier?.since ?? new Date().toISOString(),
  };
}
