import { pause } from '../cluster/abort.js';
import { hasStatus } from '../cluster/api-error.js';
import type { Cluster } from '../cluster/cluster.js';
import { covers } from '../kube/field-diff.js';
import type { Pod } from '../kube/kinds.js';
import { isTrue } from '../kube/kinds.js';
import { type KubeObject, refOf } from '../kube/object.js';
import type { Query } from '../plan/model.js';
import type { Lease } from '../state/lease.js';
import { startStopwatch } from '../state/stopwatch.js';
import { Blind } from './feed.js';
import { readQuery, type View } from './observer.js';

// A probe is an object that exists only to be watched, such as the Job that pulls images. None outlives its step.
const POLL_MS = 50;
const REMOVAL_MS = 60_000;
const LOG_MS = 1000;

export class Probe {
  constructor(
    private readonly cluster: Cluster,
    private readonly lease: Pick<Lease, 'whileHeld'>,
    private readonly manifest: KubeObject,
    readonly isRequired: boolean,
    private readonly pods: Query | undefined,
  ) {}

  /** Returns the server's refusal, if it will not have the probe. */
  async create(): Promise<string | undefined> {
    try {
      // A probe that a killed apply left says nothing of the present.
      await this.remove();
      await this.lease.whileHeld((beforeSend) => this.cluster.apply(this.manifest, { beforeSend }));
      return undefined;
    } catch (error) {
      if (hasStatus(error, 400, 403, 422)) return error.message;
      throw error;
    }
  }

  /** Whether a killed apply has left this very probe, and it has not failed. */
  async isLeft(): Promise<boolean> {
    const live = await this.cluster.get(refOf(this.manifest));
    if (!live || live.metadata.deletionTimestamp || isTrue(live, 'Failed')) return false;
    return covers(live.spec, this.manifest.spec);
  }

  /** Passes on the last line of the pod's log, until the result is called. The line is for people, and opens no gate. */
  follow(view: View, onLine: (line: string) => void): () => void {
    if (!this.isRequired) return () => {};
    const ended = new AbortController();
    const poll = async (): Promise<void> => {
      for (let told = ''; ; ) {
        await pause(LOG_MS, ended.signal);
        const line = await this.lastLine(view).catch(() => '');
        if (line && line !== told && !ended.signal.aborted) onLine(line);
        told = line;
      }
    };
    poll().catch(() => {});
    return () => ended.abort();
  }

  private async lastLine(view: View): Promise<string> {
    const observed = view.watched();
    const pods: Pod[] = observed instanceof Blind ? [] : (observed.pods ?? []);
    const pod = pods.find(({ status }) => status?.phase === 'Running');
    const container = pod?.spec?.containers?.[0]?.name;
    return pod && container ? (await this.cluster.logs(refOf(pod), { container, tailLines: 1 })).trim() : '';
  }

  /** Waits a while for the probe's pods to go too, since they may have quota or a claim that the next step needs. */
  async remove(): Promise<void> {
    const ref = refOf(this.manifest);
    for (const waited = startStopwatch(); waited() < REMOVAL_MS; ) {
      const live = await this.cluster.get(ref);
      if (!live && !(await this.hasPods())) return;
      if (!live || live.metadata.deletionTimestamp) await pause(POLL_MS);
      else
        await this.lease
          .whileHeld((beforeSend) =>
            this.cluster.delete(ref, { uid: live.metadata.uid, propagation: 'Background', beforeSend }),
          )
          .catch((error) => (hasStatus(error, 404, 409) ? pause(POLL_MS) : Promise.reject(error)));
    }
  }

  private async hasPods(): Promise<boolean> {
    const pods = this.pods && (await readQuery(this.cluster, this.pods));
    return Array.isArray(pods) && pods.length > 0;
  }
}
