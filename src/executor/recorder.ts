// Keeps the target's state in step with an apply. Intent is recorded before the write that it covers.

import { randomUUID } from 'node:crypto';
import { distinct } from '../base/grouping.js';
import { listFieldsOf } from '../kube/atomic-lists.js';
import { type KubeObject, keyOf, keyOfObject, refOf } from '../kube/object.js';
import { viewOf } from '../kube/object-view.js';
import { type Path, withValuesFrom } from '../kube/path.js';
import { appliedHashOf } from '../plan/applied-hash.js';
import { maskedLike } from '../plan/masked-like.js';
import {
  type Entry,
  type HoldEntry,
  type InventoryItem,
  MAIN_CLUSTER,
  type Plan,
  type Step,
  type TargetPlan,
} from '../plan/model.js';
import { receiptAfter } from '../plan/receipts.js';
import { hiddenPathsOf, masked, secretPathsOf } from '../plan/secrets.js';
import type { Hold, Run, TargetState } from '../plan/target-state.js';
import type { Store } from '../state/store.js';
import type { PlannedObject } from './planned-objects.js';
import type { Staleness } from './staleness/check.js';

export class Recorder {
  readonly state: TargetState;
  private readonly before = new Map<string, InventoryItem | undefined>();
  private readonly results = new Map<
    string,
    Pick<InventoryItem, 'uid' | 'stamp' | 'generatedKeys' | 'madeFrom' | 'keptAsFound' | 'listFields'>
  >();

  constructor(
    private readonly store: Store,
    private readonly target: TargetPlan,
    private readonly objects: Map<string, PlannedObject>,
  ) {
    this.state = store.state;
  }

  /** Records the start of a run. A resumed run keeps the bookkeeping and the journal of the run that it goes on with. */
  async open(plan: Plan, { mode }: Staleness, by: string): Promise<void> {
    const { state, store, target } = this;
    if (mode === 'fresh') {
      const { remember, forget, dropReceipts, entries, renders = [], said = state.said } = target.bookkeeping;
      state.said = said;
      state.spent = stillSpent(state, target);
      if (!target.command) await store.setRenders(renders);
      for (const item of remember) state.inventory.set(keyOf(item.object), item);
      for (const key of forget) state.inventory.delete(key);
      for (const key of dropReceipts) state.receipts.delete(key);
      this.enter(entries);
      state.journal = { begun: [], done: [] };
      store.setPlan(target.steps.length > 0 ? plan : undefined);
    }
    this.listPlannedObjects();
    state.history.unshift({
      id: randomUUID(),
      digest: target.digest,
      commit: plan.source.commit,
      only: target.only,
      command: target.command && { verb: target.command.verb, name: target.command.name },
      by,
      startedAt: new Date().toISOString(),
      outcome: 'running',
      changes: target.changes.length,
    });
    await store.save();
  }

  /** Lists every object that the plan may create, so that a kill leaves none that no later run would prune. */
  private listPlannedObjects(): void {
    const { inventory } = this.state;
    const gated = new Set(this.target.steps.filter((step) => step.gate).flatMap(subjectsOf));
    for (const object of [...this.objects.values()].filter(isManaged)) {
      const isNew = object.writes.some(({ action }) => action?.type === 'create');
      const earlier = inventory.get(object.id);
      this.before.set(object.id, earlier);
      inventory.set(object.id, {
        object: object.ref,
        uid: isNew ? undefined : object.change?.live?.uid,
        owed: gated.has(object.id) || undefined,
        generatedKeys: generatedKeysMeanwhile(object, earlier),
        madeFrom: madeFromMeanwhile(object, earlier),
        keptAsFound: planned(object, 'keptAsFound') ?? earlier?.keptAsFound,
        listFields: earlier?.listFields,
      });
    }
    // A gate is owed until it opens, also where no write comes before it.
    for (const key of gated) {
      const item = inventory.get(key);
      if (item && !this.objects.has(key)) inventory.set(key, { ...item, owed: true });
    }
    this.store.inventoryChanged();
  }

  /** `live`: the object that the step is about to write, for its hold. */
  begin(step: Step, live: KubeObject | undefined, secretPaths: Path[]): Promise<void> {
    const { begun } = this.state.journal;
    if (!begun.includes(step.id)) begun.push(step.id);
    this.enter(step.before ?? [], live && masked(live, [...secretPaths, ...hiddenPathsOf(live)]));
    return this.store.save();
  }

  /** Whether an earlier run of this plan saw the step fail. Its object may not show that, or may be gone. */
  hasFailed({ id, onFailure = [] }: Step): boolean {
    const { journal, receipts } = this.state;
    return (
      journal.begun.includes(id) &&
      onFailure.some((entry) => entry.type === 'receipt' && receipts.get(entry.key)?.outcome === 'failed')
    );
  }

  /** A step's end is saved with the next step's intent, or at the end. */
  finish(step: Step, entries: Entry[] = []): void {
    this.enter(entries);
    if (!this.state.journal.done.includes(step.id)) this.state.journal.done.push(step.id);
  }

  /** For what the cluster is about to stop showing. */
  enterAndSave(entries: Entry[]): Promise<void> {
    this.enter(entries);
    return this.store.save();
  }

  /** The work of these steps is about to be undone, so the same plan must do it again. */
  forgetSteps(ids: string[]): void {
    const { begun, done } = this.state.journal;
    const others = (all: string[]): string[] => all.filter((id) => !ids.includes(id));
    this.state.journal = { begun: others(begun), done: others(done) };
  }

  wrote({ action }: Step, object: PlannedObject, written: KubeObject): void {
    const isWhole =
      action && 'manifest' in action && action.manifest && !action.overlay && object.writes.at(-1)?.action === action;
    const secretPaths = object.revealed?.secretPaths ?? secretPathsOf(written);
    const stamp =
      isWhole && action.manifest
        ? appliedHashOf(action.manifest, written, secretPaths, action.keepLive ?? [])
        : undefined;
    this.results.set(object.id, {
      uid: written.metadata.uid,
      stamp,
      generatedKeys: planned(object, 'generatedKeys'),
      madeFrom: planned(object, 'madeFrom'),
      keptAsFound: planned(object, 'keptAsFound'),
      listFields: object.manifest && listFieldsOf(written, object.manifest),
    });
  }

  enter(entries: Entry[], live?: KubeObject): void {
    const { holds, receipts } = this.state;
    for (const entry of entries) {
      if (entry.type === 'receipt') receipts.set(entry.key, receiptAfter(entry, receipts.get(entry.key)));
      else if (entry.type === 'forget') receipts.delete(entry.key);
      else if (entry.type === 'release') holds.delete(entry.key);
      else if (live) holds.set(keyOfObject(live), holdOn(live, entry, this.state));
    }
  }

  /** `over`: the steps that are done or skipped. `attempted`: those that may have written. */
  async close(
    { outcome, failures }: Pick<Run, 'outcome' | 'failures'>,
    over: Set<string>,
    attempted: Set<string>,
  ): Promise<void> {
    const { state, store, target } = this;
    // What a postponed delete leaves stays in the inventory, for a later plan.
    const isOver = ({ id, postponedUnless }: Step): boolean => over.has(id) && (!postponedUnless || attempted.has(id));
    const unfinished = new Set(target.steps.filter((step) => !isOver(step)).flatMap(subjectsOf));
    for (const key of new Set(target.steps.flatMap(subjectsOf))) {
      const [item, object] = [state.inventory.get(key), this.objects.get(key)];
      if (!item) continue;
      const isUntouched = this.before.has(key) && !object?.writes.some(({ id }) => attempted.has(id) || over.has(id));
      const settled = isUntouched ? this.before.get(key) : this.itemAfterWrites(key, item, !unfinished.has(key));
      if (settled) state.inventory.set(key, settled);
      else state.inventory.delete(key);
    }
    if (target.steps.length > 0) store.inventoryChanged();

    if (state.history[0]) Object.assign(state.history[0], { outcome, failures, endedAt: new Date().toISOString() });
    if (outcome === 'succeeded') {
      state.spent = target.bookkeeping.spent ?? state.spent;
      state.journal = { begun: [], done: [] };
      store.setPlan(undefined);
    }
    await store.save();
  }

  /** Undefined for an object that has left the target. */
  private itemAfterWrites(key: string, item: InventoryItem, isFinished: boolean): InventoryItem | undefined {
    const action = this.objects.get(key)?.change?.action;
    if (isFinished && (action === 'delete' || action === 'forget')) return undefined;
    return { ...item, ...this.results.get(key), owed: (!isFinished && item.owed) || undefined };
  }
}

/** What git has changed is asked for anew, until an apply has finished with it. */
function stillSpent({ spent }: TargetState, { bookkeeping }: TargetPlan): TargetState['spent'] {
  if (!bookkeeping.spent) return spent;
  return Object.fromEntries(Object.entries(spent ?? {}).filter(([name, value]) => bookkeeping.spent?.[name] === value));
}

/** The value that the last of the object's writes to have this field gives it. */
function planned({ writes }: PlannedObject, field: 'generatedKeys' | 'keptAsFound' | 'madeFrom'): string[] | undefined {
  const actions = writes.flatMap(({ action }) => (action?.type === 'create' || action?.type === 'apply' ? action : []));
  return actions.findLast((action) => action[field])?.[field];
}

/** Until its write is seen, an object is recorded with only the entries that hold both before and after it. */
function madeFromMeanwhile(object: PlannedObject, earlier: InventoryItem | undefined): string[] | undefined {
  return planned(object, 'madeFrom')?.filter((entry) => !object.change?.live || earlier?.madeFrom?.includes(entry));
}

/** Until its write is seen, a Secret may have its old values or its new ones. */
function generatedKeysMeanwhile(object: PlannedObject, earlier: InventoryItem | undefined): string[] | undefined {
  const [before, after] = [object.change?.live ? earlier?.generatedKeys : [], planned(object, 'generatedKeys')];
  return before && after && distinct([...before, ...after]);
}

function isManaged({ cluster, writes }: PlannedObject): boolean {
  return (
    cluster === MAIN_CLUSTER &&
    writes.some(
      ({ action }) => action && 'manifest' in action && action.manifest && !action.generated && !action.manager,
    )
  );
}

/** The objects that a step writes, or whose readiness it waits for. */
function subjectsOf({ object, gate, cluster }: Step): string[] {
  const self = gate?.queries.self;
  const watched = self?.names?.map((name) => keyOf({ ...self, name })) ?? [];
  return cluster === MAIN_CLUSTER ? [...(object ? [keyOf(object)] : []), ...watched] : [];
}

function holdOn(live: KubeObject, entry: HoldEntry, { holds, receipts }: TargetState): Hold {
  const { jobs, claims, movesTo, only, masks } = entry;
  const earlier = holds.get(keyOfObject(live));
  // A Job that never started has left no mark on the data, and may since have left git.
  const started = earlier?.jobs.filter((job) => receipts.has(job)) ?? [];
  const { uid, managedFields, deletionTimestamp } = live.metadata;
  const view = maskedLike(viewOf(live), masks);
  const { apiVersion, kind, namespace, name } = refOf(live);
  const copy = only
    ? withValuesFrom({ apiVersion, kind, metadata: { namespace, name, uid } }, live, only)
    : { ...view, metadata: { ...view.metadata, uid, managedFields } };
  return {
    original: earlier?.original ?? copy,
    object: deletionTimestamp && earlier ? earlier.object : copy,
    jobs: distinct([...started, ...jobs]),
    claims: claims ?? earlier?.claims,
    movesTo,
    since: earlier?.since ?? new Date().toISOString(),
  };
}
