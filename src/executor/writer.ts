// Takes one step's action from "read and judge" to "written", through conflicts.

import { setTimeout as sleep } from 'node:timers/promises';
import { ExitCode, GateplanError } from '../base/problem.js';
import { hasStatus } from '../cluster/api-error.js';
import type { KubeObject } from '../kube/object.js';
import { isOptional, isProbe, type Step } from '../plan/model.js';
import type { Lease } from '../state/lease.js';
import { perform, validateReplacement } from './actions.js';
import type { Clusters } from './observer.js';
import { isJournaled, type PlannedObject } from './planned-objects.js';
import { Probe } from './probe.js';
import type { Recorder } from './recorder.js';
import { type RunProgress, stepStatusOf } from './staleness/step-status.js';

export type Written =
  | { state: 'written'; object: KubeObject | undefined }
  | { state: 'done' }
  | { state: 'forbidden' }
  | { state: 'disowned'; reason: string };

const MOST_TRIES = 20;
const LONGEST_PAUSE_MS = 500;

export class Writer {
  /** Steps that may have written. */
  readonly attempted = new Set<string>();

  constructor(
    private readonly clusters: Clusters,
    private readonly lease: Lease,
    private readonly recorder: Recorder,
    private readonly progress: RunProgress,
    /** The objects as the check before the first write read them. Each is good for one try. */
    private readonly firstReads: Map<string, KubeObject | undefined>,
  ) {}

  async write(step: Step, object: PlannedObject): Promise<Written> {
    for (let tries = 1; ; tries++) {
      try {
        return await this.tryOnce(step, object);
      } catch (error) {
        if (isOptional(step.action) && hasStatus(error, 403)) return { state: 'forbidden' };
        if (tries === MOST_TRIES || !isWorthAnotherTry(error, object)) throw error;
        await sleep(Math.min(LONGEST_PAUSE_MS, 10 * (tries - 1) ** 2));
      }
    }
  }

  probeOf({ cluster, action, gate }: Step): Probe | undefined {
    return isProbe(action) && action.manifest
      ? new Probe(this.clusters(cluster), this.lease, action.manifest, action.required === true, gate?.queries.pods)
      : undefined;
  }

  private async tryOnce(step: Step, object: PlannedObject): Promise<Written> {
    const cluster = this.clusters(step.cluster);
    const isFirstRead = this.firstReads.has(object.id) && !isJournaled(step, object);
    const live = isFirstRead ? this.firstReads.get(object.id) : await cluster.get(object.ref);
    this.firstReads.delete(object.id);

    const status = stepStatusOf(step, object, live, this.progress);
    if (status.state === 'stale') throw new GateplanError(status.problem, ExitCode.stale);
    if (status.state === 'disowned') return status;
    // The first read may be minutes old, and only a write would have shown that.
    if (status.state === 'done' && isFirstRead) return this.tryOnce(step, object);
    if (isJournaled(step, object)) await this.recordIntent(step, object, live);
    const { action } = step;
    if (status.state === 'done' || !action) return { state: 'done' };

    const { state } = this.recorder;
    const write = { cluster, object, live, hold: state.holds.get(object.id), state };
    if (action.type === 'delete') await validateReplacement(action, { ...write, beforeSend: () => {} });
    this.attempted.add(step.id);
    const written = await this.lease.whileHeld((beforeSend) => perform(action, { ...write, beforeSend }));
    if (written) this.recorder.wrote(step, object, written);
    return { state: 'written', object: written };
  }

  /** A failure to record blocks what destroys, and never what restores: a database does not stay down over it. */
  async recordIntent(step: Step, object: PlannedObject | undefined, live?: KubeObject): Promise<void> {
    this.progress.begun.add(step.id);
    await this.recorder.begin(step, live, object?.revealed?.secretPaths ?? []).catch((error) => {
      if (!restoresService(step) || this.lease.lost.aborted) throw error;
    });
  }
}

function restoresService({ action, before, sequence }: Step): boolean {
  // A TTL lets a Job vanish, and with it the only other sign that it has run.
  const letsExpire = action !== undefined && 'ifPresent' in action && action.ifPresent;
  return sequence !== undefined && !before && action?.type !== 'delete' && action?.type !== 'evict' && !letsExpire;
}

function isWorthAnotherTry(error: unknown, { change }: PlannedObject): boolean {
  // The object moved. Reading it again shows whether that matters.
  if (hasStatus(error, 409, 404)) return true;
  if (hasStatus(error, 422) && error.causes.some(({ field }) => field === 'metadata.uid')) return true;
  // The server takes a moment to act on a new CRD field, or to give a new namespace its service account.
  const isEarly =
    hasStatus(error, 400, 403, 422, 500) &&
    !/admission webhook|AdmissionPolicy|failed calling webhook/.test(error.message);
  return isEarly && change?.checked === 'deferred';
}
