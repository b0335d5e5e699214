import type { Api, KubeObject } from '../api.js';
import type { Attachments } from './attachments.js';
import { knob, now, numberKnob, persist, warn } from './cluster-notes.js';
import type { Databases } from './databases.js';
import type { Pause } from './lives.js';
import { unmetNeed } from './pod-needs.js';
import { type Moment, podStatus, terminated, waiting } from './pod-status.js';
import type { VolumeHistory } from './volume-history.js';

const SIGTERM_EXIT_CODE = 143;

/** One pod on the simulated node, from its start to its removal. */
export class PodLife {
  /** When it mounted its volumes, while it has them. */
  mountedAt?: number;

  constructor(
    private readonly api: Api,
    public pod: KubeObject,
    private readonly ip: string,
    private readonly history: VolumeHistory,
    private readonly databases: Databases,
    private readonly attachments: Attachments,
  ) {}

  async run(pause: Pause): Promise<void> {
    if (this.finished) return;
    if (this.pod.status.phase === 'Pending') await this.waitAs(waiting('ContainerCreating'));
    await this.awaitVolumes(pause);
    await this.awaitNeeds(pause);
    await pause(numberKnob(this.pod, 'start-ms', 100));
    const unpullable = this.containerWith('missing');
    if (unpullable) return this.failToPull(unpullable, pause);
    const isRecorded = knob(this.pod, 'history') || this.pod.spec.containers[0].args?.[0] === 'copy';
    if (!this.mountedAt && isRecorded) await this.history.mount(this.api, this.pod);
    this.mountedAt ??= performance.now();
    await this.runContainers(pause);
  }

  async terminate(pause: Pause): Promise<void> {
    if (!this.finished) {
      await pause(numberKnob(this.pod, 'stop-ms', 100));
      // A server shuts down cleanly; a task that is cut short has failed.
      const isServing = this.pod.spec.restartPolicy === 'Always' && this.pod.status.phase === 'Running';
      await this.exit(isServing ? 0 : SIGTERM_EXIT_CODE, this.pod.status.startTime ?? now());
    }
    const { name, namespace, uid } = this.pod.metadata;
    await persist(() => this.api.delete('Pod', name, namespace, { gracePeriodSeconds: 0, preconditions: { uid } }));
  }

  private get finished(): boolean {
    return ['Succeeded', 'Failed'].includes(this.pod.status.phase);
  }

  private async awaitVolumes(pause: Pause): Promise<void> {
    const volume = this.attachments.attach(this.pod);
    if (!volume) return;
    this.warn('FailedAttachVolume', `Multi-Attach error for volume "${volume}" Volume is already used by another pod`);
    do await pause(50);
    while (this.attachments.attach(this.pod));
  }

  private async awaitNeeds(pause: Pause): Promise<void> {
    let reported: string | undefined;
    for (let need = await unmetNeed(this.api, this.pod); need; need = await unmetNeed(this.api, this.pod)) {
      const { message, container, volume } = need;
      if (message !== reported && container) {
        this.warn('Failed', `Error: ${message}`);
        await this.waitAs(waiting('CreateContainerConfigError', message), container);
      } else if (message !== reported) {
        this.warn('FailedMount', `MountVolume.SetUp failed for volume "${volume}" : ${message}`);
      }
      reported = message;
      await pause(500);
    }
  }

  private async failToPull({ name, image }: KubeObject, pause: Pause): Promise<void> {
    const message = `Failed to pull image "${image}": not found`;
    this.warn('Failed', message);
    await this.waitAs(waiting('ErrImagePull', message), name);
    await pause(300);
    await this.waitAs(waiting('ImagePullBackOff', `Back-off pulling image "${image}"`), name);
  }

  private async runContainers(pause: Pause): Promise<void> {
    const { restartPolicy, initContainers = [] } = this.pod.spec;
    const faulty = this.containerWith('crash') ?? this.containerWith(`fails-${this.pod.spec.containers[0].args?.[0]}`);
    const crasher = faulty ?? ((await this.databases.run(this.api, this.pod)) && this.pod.spec.containers[0]);
    const culprit = crasher?.name;
    const exitCode = numberKnob(
      this.pod,
      'exit-code',
      crasher ? Number(/-with-(\d+)/.exec(crasher.image)?.[1] ?? 1) : 0,
    );
    const exits = crasher || restartPolicy !== 'Always' || knob(this.pod, 'exit-code') || knob(this.pod, 'run-ms');
    const restarts = restartPolicy === 'Always' || (restartPolicy === 'OnFailure' && exitCode !== 0);
    const phase = initContainers.some(({ name }: KubeObject) => name === culprit) ? 'Pending' : 'Running';
    const neverReady = (knob(this.pod, 'never-ready') ?? 'false') !== 'false';
    await this.awaitQuorum(pause);

    // A changed annotation starts this again, and a kubelet forgets no restart.
    let { lastState, restartCount = 0 } = this.pod.status.containerStatuses?.[0] ?? {};
    for (; ; restartCount++) {
      const startedAt = now();
      const shared = { phase, culprit, restartCount } as const;
      await this.report({ ...shared, lastState, state: { running: { startedAt } }, ready: !crasher && !neverReady });
      if (neverReady && restartCount === 0) this.warn('Unhealthy', 'Readiness probe failed: connection refused');
      if (!exits) return;
      await pause(numberKnob(this.pod, 'run-ms', 100));
      if (!restarts) return this.exit(exitCode, startedAt, culprit);

      lastState = terminated(exitCode, startedAt);
      const backOff = Math.min(250 * 2 ** restartCount, 30_000);
      const message = `back-off ${backOff / 1000}s restarting failed container=${culprit ?? this.pod.spec.containers[0].name}`;
      // As on a real node, the first restart is immediate.
      if (restartCount === 0) continue;
      if (restartCount === 1) this.warn('BackOff', 'Back-off restarting failed container');
      await this.report({ ...shared, lastState, state: waiting('CrashLoopBackOff', message) });
      await pause(backOff);
    }
  }

  /** With `lab/quorum`, a member runs unready until so many of its kind exist. That holds once the ConfigMap `joined` does. */
  private async awaitQuorum(pause: Pause): Promise<void> {
    const { namespace, labels } = this.pod.metadata;
    if (!knob(this.pod, 'quorum') || !(await persist(() => this.api.get('ConfigMap', 'joined', namespace)))) return;
    await this.report({ phase: 'Running', state: { running: { startedAt: now() } }, ready: false });
    const peers = () => persist(() => this.api.list('Pod', namespace, { labelSelector: `app=${labels.app}` }));
    while ((await peers()).length < numberKnob(this.pod, 'quorum', 0)) await pause(100);
  }

  private async exit(code: number, startedAt: string, culprit?: string): Promise<void> {
    this.mountedAt = undefined;
    this.attachments.detach(this.pod.metadata.uid);
    this.history.unmount(this.pod.metadata.uid, code);
    this.databases.stop(this.pod.metadata.uid);
    const restartCount = this.pod.status.containerStatuses?.[0].restartCount;
    const phase = code === 0 ? 'Succeeded' : 'Failed';
    await this.report({ phase, culprit, restartCount, state: terminated(code, startedAt) });
  }

  private containerWith(word: string): KubeObject | undefined {
    const { initContainers = [], containers } = this.pod.spec;
    return [...initContainers, ...containers].find(({ image }) => image.includes(word));
  }

  private waitAs(state: KubeObject, culprit?: string): Promise<void> {
    return this.report({ phase: this.pod.status.phase, state, culprit });
  }

  private async report(moment: Moment): Promise<void> {
    const { name, namespace, uid } = this.pod.metadata;
    const status = podStatus(this.pod, moment, this.ip);
    this.pod = { ...this.pod, status };
    await persist(() => this.api.patchStatus('Pod', name, status, namespace, uid));
  }

  private warn(reason: string, message: string): void {
    warn(this.api, 'kubelet', 'Pod', this.pod, reason, message);
  }
}
