// Takes one step's action from "read and judge" to "written", through conflicts.
import { setTimeout as sleep } from 'node:timers/promises';
import { hasStatus } from '../cluster/api-error.js';
import type { KubeObject } from '../kube/object.js';
import { ExitCode, GateplanError } from '../kube/problem.js';
import type { Step } from '../plan/model.js';
import { type Progress, standingOf } from '../plan/standing.js';
import { isJournaled, type Tracked } from '../plan/tracked.js';
import type { Lease } from '../state/lease.js';
import { perform, validateReplacement } from './actions.js';
import type { Clusters } from './observer.js';
import type { Recorder } from './recorder.js';

export type Written =
  { state: 'written'; object: KubeObject | undefined } | { state: 'done' } | { state: 'disowned'; reason: string };

const MOST_TRIES = 20;
const LONGEST_PAUSE_MS = 500;

export class Writer {
  /** Steps that may have written. */
  readonly attempted = new Set<string>();

  constructor(
    private readonly clusters: Clusters,
    private readonly lease: Lease,
    private readonly recorder: Recorder,
    private readonly progress: Progress,
    /** As the check before the first write read them. Each is good for one try. */
    private readonly firstReads: Map<string, KubeObject | undefined>,
  ) {}

  async write(step: Step, object: Tracked): Promise<Written> {
    for (let tries = 1; ; tries++) {
      try {
        return await this.tryOnce(step, object);
      } catch (error) {
        if (tries === MOST_TRIES || !isWorthAnotherTry(error, object)) throw error;
        await sleep(Math.min(LONGEST_PAUSE_MS, 10 * (tries - 1) ** 2));
      }
    }
  }

  private async tryOnce(step: Step, object: Tracked): Promise<Written> {
    const cluster = this.clusters(step.cluster);
    const isFirstRead = this.firstReads.has(object.id) && !isJournaled(step, object);
    const live = isFirstRead ? this.firstReads.get(object.id) : await cluster.get(object.ref);
    this.firstReads.delete(object.id);

    const standing = standingOf(step, object, live, this.progress);
    if (standing.state === 'stale') throw new GateplanError(standing.problem, ExitCode.stale);
    if (standing.state === 'disowned') return standing;
    // The first read may be minutes old, and only a write would have shown that.
    if (standing.state === 'done' && isFirstRead) return this.tryOnce(step, object);
    if (isJournaled(step, object)) await this.recordIntent(step, object, live);
    const { action } = step;
    if (standing.state === 'done' || !action) return { state: 'done' };

    const write = { cluster, object, live, hold: this.recorder.ledger.holds.get(object.id) };
    if (action.type === 'delete') await validateReplacement(action, { ...write, beforeSend: () => {} });
    this.attempted.add(step.id);
    const written = await this.lease.guarded((beforeSend) => perform(action, { ...write, beforeSend }));
    if (written) this.recorder.wrote(step, object, written);
    return { state: 'written', object: written };
  }

  /** A failure to record blocks what destroys, and never what restores: a database does not stay down over it. */
  async recordIntent(step: Step, object: Tracked | undefined, live?: KubeObject): Promise<void> {
    const { action, before, sequence } = step;
    const restores =
      sequence && !before && action?.type !== 'delete' && !(action?.type === 'apply' && action.ifPresent);
    this.progress.begun.add(step.id);
    await this.recorder.begin(step, live, object?.revealed?.secretPaths ?? []).catch((error) => {
      if (!restores || this.lease.lost.aborted) throw error;
    });
  }
}

function isWorthAnotherTry(error: unknown, { change }: Tracked): boolean {
  // The object moved. Reading it again shows whether that matters.
  if (
    hasStatus(error, 409, 404) ||
    (hasStatus(error, 422) && error.causes.some(({ field }) => field === 'metadata.uid'))
  )
    return true;
  // The server takes a moment to act on a new CRD field, or to give a new namespace its service account.
  const isEarly =
    hasStatus(error, 400, 403, 422, 500) &&
    !/admission webhook|AdmissionPolicy|failed calling webhook/.test(error.message);
  return isEarly && change?.checked === 'deferred';
}
