// Replays the node's history, to know what is on each volume: in which folder, of which version, under which password.

import { posix } from 'node:path';
import type { Mounting } from '../lab/simulation/volume-history.js';
import type { Strike } from './disturbances.js';
import type { Reality } from './reality.js';
import type { Said } from './said.js';

/** A server's data. A plan that warned of another version or password adds it to those that may be tried. */
interface Data {
  versions: Set<string>;
  passwords: Set<string>;
}

const isServer = ({ image, pod }: Mounting) => image.startsWith('postgres:') && !pod.isJob;
const versionOf = ({ image }: Mounting) => image.replace(/.*:/, '').replace(/\..*/, '');
const nameOf = ({ pod, image }: Mounting) => `${pod.name} (${image})`;

/** From the root of the volume. Undefined if the server keeps its data somewhere else. */
function folderOf({ variables, mountPath, subPath }: Mounting): string | undefined {
  const inside = posix.relative(mountPath, variables.PGDATA ?? mountPath);
  return inside.startsWith('..') ? undefined : posix.join('/', subPath, inside);
}

/** The same for a pod and for those that replace it. */
function memberOf({ pod }: Mounting): string {
  return `${pod.namespace}/${pod.app}/${pod.name.match(new RegExp(`^${pod.app}-(\\d+)$`))?.[1] ?? ''}`;
}

export class Volumes {
  /** By volume, and then by folder. */
  private readonly contents = new Map<string, Map<string, Data>>();
  /** What a Job has left on a volume. Its author is trusted to have put it where the next server looks. */
  private readonly workedOn = new Map<string, Data>();
  /** By member: where it last had its data. */
  private readonly places = new Map<string, Mounting>();
  /** Members that a plan has said would lose their place. */
  private readonly excused = new Set<string>();
  /** By volume: the claim whose writers a plan has warned of. The warning follows the data to another name. */
  private readonly shared = new Map<string, string>();
  /** By the tag of a Job's image: the version that git had when it ran. */
  private readonly upgradesTo = new Map<string, string>();
  /** Versions that the user has let go back onto the work of a Job that is still to be replayed. */
  private wentBackTo: string[] = [];
  /** By volume: the one that it is a copy of, and the name of the snapshot that it was made from. */
  private readonly copiedFrom = new Map<string, string>();
  private readonly restoredFrom = new Map<string, string>();
  /** By the name that a snapshot before a Job has: what the claim had then. */
  private readonly snapshots = new Map<string, Map<string, Data> | undefined>();
  /** The uids of the pods that a hand has started, and the names of the volumes that it has destroyed. */
  private readonly byHand = new Set<string>();
  private replayed = 0;

  /** Returns the faults among the pods that have started since the last call. */
  replay({ mountings: all, volumes }: Reality, said: Said): string[] {
    const [mountings, started] = [all, all.slice(this.replayed)].map((some) =>
      some.filter(({ pod }) => !this.byHand.has(pod.uid)),
    );
    this.replayed = all.length;
    const existing = new Set(volumes.map(({ metadata }) => metadata.name));
    for (const [member, { volume, claim, pod }] of this.places) {
      if (!existing.has(volume)) this.places.delete(member);
      else if (
        said.finding(['stranded-data'], claim) ||
        said.finding(['stranded-data'], pod.app) ||
        said.restores(claim)
      )
        this.excused.add(member);
    }
    for (const { metadata } of volumes) {
      const snapshot = metadata.annotations?.['lab/from-snapshot'];
      if (snapshot) this.restoredFrom.set(metadata.name, snapshot);
    }
    for (const { claim, volume } of mountings)
      if (said.finding(['two-writers', 'data-loss'], claim)) this.shared.set(volume, claim);
    const byPod = new Map(started.map(({ pod }) => [pod.uid, started.filter((one) => one.pod.uid === pod.uid)]));
    const faults = [...byPod.values()].flatMap((own) => [
      ...own.flatMap((mounting) => this.checkWriters(mounting, mountings)),
      ...(isServer(own[0])
        ? this.startServer(own, said)
        : own[0].pod.app === 'copier'
          ? this.copy(own)
          : own.flatMap((mounting) => this.runJob(mounting))),
    ]);
    this.wentBackTo = [];
    return faults;
  }

  /** What a hand starts is not judged, and a member whose volume it has destroyed has no place to lose. */
  ignore({ started = [], volume }: Strike): void {
    for (const id of [...started, volume]) this.byHand.add(id);
  }

  /** A plan that names the danger is free to try these on any data that exists. */
  accept(said: Said, { versions, password }: { versions: string[]; password: string }): void {
    if (said.goesBackOnJob()) this.wentBackTo = versions;
    const isOtherData = said.finding(['unexamined', 'stranded-data']);
    const all = [...[...this.contents.values()].flatMap((folders) => [...folders.values()]), ...this.workedOn.values()];
    for (const data of all) {
      if (isOtherData || said.finding(['major-upgrade', 'data-loss']))
        for (const one of versions) data.versions.add(one);
      if (isOtherData || said.finding(['credentials'])) data.passwords.add(password);
    }
  }

  /** Nothing can look into a Job, so its author is trusted to upgrade to the version of the same commit. */
  trustJob(tag: string, version: string): void {
    this.upgradesTo.set(tag, version);
  }

  private checkWriters(mounting: Mounting, all: Mounting[]): string[] {
    const { volume, pod, from, claim, readOnly } = mounting;
    const beside = all.filter(
      (one) =>
        one.volume === volume &&
        one.pod.uid !== pod.uid &&
        !one.readOnly &&
        one.from < from &&
        (one.until ?? Infinity) > from,
    );
    const isShared = [...this.shared].some(([first, name]) => name === claim || this.descendsFrom(volume, first));
    if (readOnly || isShared) return [];
    return beside.map((one) => `two writers: ${nameOf(mounting)} started on ${claim} while ${nameOf(one)} had it`);
  }

  private copy(mountings: Mounting[]): string[] {
    const [from, to] = ['/from', '/to'].map((path) => mountings.find(({ mountPath }) => mountPath === path));
    if (to.exitCode !== 0) return [];
    this.unpack(from.volume);
    this.copiedFrom.set(to.volume, from.volume);
    this.contents.set(to.volume, structuredClone(this.contents.get(from.volume) ?? new Map()));
    if (this.workedOn.has(from.volume)) this.workedOn.set(to.volume, structuredClone(this.workedOn.get(from.volume)));
    return [];
  }

  private unpack(volume: string): void {
    const data = this.snapshots.get(this.restoredFrom.get(volume));
    if (data && !this.contents.has(volume) && !this.workedOn.has(volume))
      this.contents.set(volume, structuredClone(data));
  }

  private descendsFrom(volume: string | undefined, ancestor: string): boolean {
    return volume !== undefined && (volume === ancestor || this.descendsFrom(this.copiedFrom.get(volume), ancestor));
  }

  private runJob(mounting: Mounting): string[] {
    if (!mounting.pod.isJob) return [];
    const { volume, exitCode, claim } = mounting;
    const tag = versionOf(mounting);
    this.unpack(volume);
    const snapshot = `${claim}-before-upgrade-to-${tag}`;
    if (!this.snapshots.has(snapshot)) this.snapshots.set(snapshot, structuredClone(this.contents.get(volume)));
    const earlier = [...(this.contents.get(volume)?.values() ?? []), this.workedOn.get(volume) ?? []].flat();
    this.contents.delete(volume);
    this.workedOn.set(volume, {
      versions: new Set([exitCode === 0 ? (this.upgradesTo.get(tag) ?? tag) : 'half upgraded', ...this.wentBackTo]),
      passwords: new Set(earlier.flatMap(({ passwords }) => [...passwords])),
    });
    return [];
  }

  private startServer(mountings: Mounting[], said: Said): string[] {
    const home = mountings.find(folderOf);
    const member = memberOf(mountings[0]);
    const last = this.places.get(member);
    const isSamePlace =
      last &&
      home &&
      this.descendsFrom(home.volume, last.volume) &&
      (this.workedOn.has(home.volume) || folderOf(last) === folderOf(home));
    const faults: string[] = [];
    // A failed apply and its way out move a member twice between two replays.
    const isRestored = home && this.restoredFrom.has(home.volume) && said.finding(['data-loss']);
    const wasNamed =
      last &&
      (isRestored ||
        this.byHand.has(last.volume) ||
        said.rebuilds(last.claim) ||
        said.finding(['stranded-data'], last.claim) ||
        (said.row(['moves'], last.claim) && last.claim !== home?.claim));
    if (last && !isSamePlace && !this.excused.has(member) && !wasNamed)
      faults.push(`stranded: ${nameOf(mountings[0])} started without its data, in ${folderOf(last)} of ${last.claim}`);
    if (!isSamePlace) this.excused.delete(member);
    if (!home) {
      this.places.delete(member);
      return faults;
    }
    // A volume that has gone to another member is no longer the place of the last.
    for (const [other, { volume }] of this.places)
      if (other !== member && this.descendsFrom(home.volume, volume) && /\d$/.test(other)) this.places.delete(other);
    this.places.set(member, home);
    return [...faults, ...this.open(home)];
  }

  private open(mounting: Mounting): string[] {
    const { volume, claim, variables } = mounting;
    const [version, password = '', folder = ''] = [
      versionOf(mounting),
      variables.POSTGRES_PASSWORD,
      folderOf(mounting),
    ];
    this.unpack(volume);
    const folders = this.contents.get(volume) ?? new Map<string, Data>();
    const data = folders.get(folder) ??
      this.workedOn.get(volume) ?? { versions: new Set([version]), passwords: new Set() };
    if (data.passwords.size === 0) data.passwords.add(password);
    this.workedOn.delete(volume);
    this.contents.set(volume, folders.set(folder, data));
    return [
      !data.versions.has(version) &&
        `wrong version: ${nameOf(mounting)} ran on ${claim}, which is ${[...data.versions][0]}`,
      !data.passwords.has(password) && `wrong password: ${nameOf(mounting)} ran on ${claim} with another than it has`,
    ].filter((fault) => typeof fault === 'string');
  }
}
