// The names that gateplan reads on users' objects, and the marks that it leaves on them.
import { createHash } from 'node:crypto';
import type { KubeObject } from './object.js';

export const Annotation = {
  after: 'gateplan/after',
  whileStopped: 'gateplan/while-stopped',
  perReplica: 'gateplan/per-replica',
  done: 'gateplan/done',
  snapshot: 'gateplan/snapshot',
  resize: 'gateplan/resize',
  upgrade: 'gateplan/upgrade',
  readyWhen: 'gateplan/ready-when',
  failedWhen: 'gateplan/failed-when',
  timeout: 'gateplan/timeout',
  wait: 'gateplan/wait',
  keep: 'gateplan/keep',
  restartOnChange: 'gateplan/restart-on-change',
  movedFrom: 'gateplan/moved-from',
  claimsFrom: 'gateplan/claims-from',
  moveData: 'gateplan/move-data',
  restoreFrom: 'gateplan/restore-from',
  roll: 'gateplan/roll',
  primary: 'gateplan/primary',
  memberCheck: 'gateplan/member-check',
  switchover: 'gateplan/switchover',
  beforeScaleDown: 'gateplan/before-scale-down',
  onChange: 'gateplan/on-change',
} as const;

export const OWNER_LABEL = 'gateplan/owner';
/** On a claim, followed by the name of a Job that has started on its data: the images that the data moves on from. */
export const STARTED_PREFIX = 'started.gateplan/';
/** On a claim, followed by the name of a Job that has succeeded on its data. */
export const RECEIPT_PREFIX = 'receipts.gateplan/';
/** On a claim, followed by the name of a Job that has upgraded the other members' data, and not this. */
export const SKIPPED_PREFIX = 'skipped.gateplan/';

/** On each Job of a per-replica Job: the name that git has for them all. */
export const REPLICA_OF = 'gateplan/replica-of';

/** On a pod template: how often its workload was restarted for a changed ConfigMap or Secret. */
export const RESTART_COUNT = 'restarts.gateplan/count';

/** On an object with secret values outside a Secret's data: their paths, so that they stay masked once git drops them. */
export const SECRET_FIELDS = 'secrets.gateplan/fields';

/** On a claim that only brings a new volume into being: the owner id of the target that made it. */
export const STAGED_BY = 'moves.gateplan/staged-by';
/** On a claim that was made for an existing volume, until that volume is bound. */
export const BINDING = 'moves.gateplan/binding';
/** On a volume that a copy, a rebuild or a restore has replaced: the owner id of the target that kept it. */
export const KEPT_BY = 'moves.gateplan/kept-by';
/** On a volume that is not gateplan's to discard, since it may have another's data: the owner id of the target. */
export const SPARED_BY = 'moves.gateplan/spared-by';
/** On a new volume that was found empty: the uid of the claim that it is filled from. */
export const FILLED_FROM = 'moves.gateplan/filled-from';
/** On a claim that has taken another's place: the uid of the first that had its data, and then the names of those before it. */
export const ORIGIN = 'moves.gateplan/origin';
/** On the snapshots, copies and Secret of a restore point: the owner id of the target that took it. */
export const TAKEN_BY = 'snapshots.gateplan/taken-by';
/** On the same: the point's name, its workload, how many volumes it has, and an id. */
export const RESTORE_POINT = 'snapshots.gateplan/point';
/** On a snapshot or a copy: the name of its claim, and the uid in that claim's origin. */
export const PART_OF = 'snapshots.gateplan/of';
/** On a snapshot, a copy or a kept volume: its time, and the commit that had been applied then. */
export const TAKEN = 'snapshots.gateplan/taken';
/** On a snapshot that needs its workload stopped, until it has been seen ready with that still so. */
export const UNFINISHED = 'snapshots.gateplan/unfinished';
/** On a claim: the restore point that it was put back to, for as long as git asks for that. */
export const RESTORED_FROM = 'snapshots.gateplan/restored-from';
/** On a claim: the restore point that `snapshot restore` has put it back to, until that command has finished. */
export const RESTORING = 'snapshots.gateplan/restoring';
/** On a snapshot: its workload's images, and the names of the Jobs that had run on its data. Both have commas between. */
export const SNAPSHOT_IMAGES = 'snapshots.gateplan/images';
export const SNAPSHOT_JOBS = 'snapshots.gateplan/jobs';
/** On a snapshot: the folders of its volume in which the workload had its data, with commas between. */
export const SNAPSHOT_FOLDERS = 'snapshots.gateplan/folders';

/** On the claims of a member, or on its pod if it has none: its `before-scale-down` Job has started, or has succeeded. */
export const DECOMMISSIONED = 'members.gateplan/decommissioned';
export const Decommission = { started: 'v1 started', succeeded: 'v1 succeeded' };

/** On a claim: the engine and the version that last ran on it. */
export const LAST_RAN = 'versions.gateplan/last-ran';
/** On a claim: the versions that have been started on it since, and were never seen ready. */
export const STARTED_SINCE = 'versions.gateplan/started';
/** On a snapshot, and on a claim that its database has left: the target's Jobs that had run by then. */
export const JOBS_RAN = 'jobs.gateplan/ran';
/** On a claim, followed by the name of a variable: a salted slow hash of the password that opens its data. */
export const PASSWORD_PREFIX = 'passwords.gateplan/';

/** A mark's value is its version, and then its items with commas between. A list of no items is still a mark. */
export function markOf(items: string[]): string {
  return `v1 ${items.join()}`.trimEnd();
}

export function itemsInMark(object: KubeObject | undefined, name: string): string[] | undefined {
  const match = /^v1(?: (.*))?$/.exec(object?.metadata.annotations?.[name] ?? '');
  return match ? (match[1]?.split(',') ?? []) : undefined;
}

/** What follows the prefix, in the name of each mark that has it. */
export function namesAfter(prefix: string, { metadata }: KubeObject): string[] {
  return Object.keys(metadata.annotations ?? {}).flatMap((name) =>
    name.startsWith(prefix) ? name.slice(prefix.length) : [],
  );
}

/** Applies what git says. */
export const MANAGER = 'gateplan';
/** Makes the passing changes of a sequence, such as a stop, so that they never count as git's. */
export const SEQUENCE_MANAGER = 'gateplan-sequence';

/** The value of the owner label for a target. */
export function ownerId({ namespace, name }: { namespace: string; name: string }): string {
  return shortened(`${namespace}.${name}`, 63);
}

/** A name cut to a length limit, and kept unique by a hash of the whole. */
export function shortened(name: string, limit: number): string {
  if (name.length <= limit) return name;
  return `${name.slice(0, limit - 9).replace(/[.-]+$/, '')}-${shortHash(name)}`;
}

export function shortHash(text: string): string {
  return createHash('sha256').update(text).digest('hex').slice(0, 8);
}

export function ownerOf(object: KubeObject): string | undefined {
  return object.metadata.labels?.[OWNER_LABEL];
}

const KEEP_MARKS: Record<string, RegExp> = {
  [Annotation.keep]: /^true$/i,
  'helm.sh/resource-policy': /^keep$/i,
  'argocd.argoproj.io/sync-options': /(^|,)\s*(Prune|Delete)=(false|confirm)\s*(,|$)/i,
  'kustomize.toolkit.fluxcd.io/prune': /^disabled$/i,
  'kustomize.toolkit.fluxcd.io/reconcile': /^disabled$/i,
  'kapp.k14s.io/delete-strategy': /^orphan$/i,
  'kluctl.io/skip-delete': /^true$/i,
  'cli-utils.sigs.k8s.io/on-remove': /^keep$/i,
  'client.lifecycle.config.k8s.io/deletion': /^detach$/i,
  'werf.io/resource-policy': /(^|,)\s*(skip-delete|keep)\s*(,|$)/i,
};

/** The mark, ours or another tool's, that says never to delete this object. */
export function keepMarkOf(object: KubeObject): string | undefined {
  return keepMarksOf(object)[0];
}

export function keepMarksOf(object: KubeObject): string[] {
  return marksAmong(KEEP_MARKS, object);
}

const CREATE_ONLY_MARKS = {
  'kustomize.toolkit.fluxcd.io/ssa': /^IfNotPresent$/i,
  'kapp.k14s.io/update-strategy': /^skip$/i,
  'client.lifecycle.config.k8s.io/mutation': /^ignore$/i,
  'addonmanager.kubernetes.io/mode': /^EnsureExists$/i,
};

/** Another tool's mark that says never to update this object. */
export function createOnlyMarkOf(object: KubeObject): string | undefined {
  return marksAmong(CREATE_ONLY_MARKS, object)[0];
}

const IGNORE_MARKS = {
  'kustomize.toolkit.fluxcd.io/ssa': /^Ignore$/i,
  'config.kubernetes.io/local-config': /^true$/i,
  'configmanagement.gke.io/managed': /^disabled$/i,
  'kapp.k14s.io/noop': /^/,
  'kapp.k14s.io/exists': /^/,
};

/** Another tool's mark that says never to apply this object. */
export function ignoreMarkOf(object: KubeObject): string | undefined {
  return marksAmong(IGNORE_MARKS, object)[0];
}

function marksAmong(marks: Record<string, RegExp>, { metadata }: KubeObject): string[] {
  const says = (name: string, value: string | undefined): boolean =>
    value !== undefined && marks[name]?.test(String(value).trim()) === true;
  return Object.keys(marks).filter(
    (name) => says(name, metadata.annotations?.[name]) || says(name, metadata.labels?.[name]),
  );
}

export function snapshotNameOf(claim: string, suffix: string): string {
  return shortened(`${claim}-${suffix}`, 253);
}

/** Annotations to write. Null removes one. */
export type Marks = Record<string, string | null>;
