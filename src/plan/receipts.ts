// Receipts of every kind share one stored form, in which the key says what a receipt is for. Only this file knows how.
import { keyOf, nameInKey, type ObjectRef } from '../kube/object.js';
import type { Entry, Receipt, ReceiptEntry } from './model.js';
import type { TargetState } from './target-state.js';

/** What a receipt is kept for. `key` is that of the object which it is about. */
export type Task =
  | JobTask
  /** Once a changed config is written, nothing else shows that the workload's restart is still due. */
  | { is: 'restart'; key: string; count: string }
  /** The database may have the Secret's new password already. */
  | { is: 'rotation'; key: string }
  /** This `on-change` Job has given the database the values of the rotation that is under way. */
  | { is: 'rotated'; key: string }
  /** No pod shows that it has replaced an old one and is yet to be checked. */
  | { is: 'turn'; key: string; ordinal: number | string; oldUid?: string }
  /** Which revision a Helm release's chart and values made. Its key is its namespace and name. */
  | { is: 'release'; key: string; inputs: string; revision?: number }
  /** The Helm release has a pre-delete hook. */
  | { is: 'uninstall'; key: string }
  /** Git has had a `before-scale-down` Job for the StatefulSet. */
  | { is: 'decommissions'; key: string }
  /** A database has had its data in this folder of a node or a share, which has no record of its own. */
  | { is: 'folder'; key: string; image: string };

/** A Job that has run for the install runs once more as a `pre-delete` hook. */
export interface JobTask extends Omit<Receipt, 'outcome' | 'revision' | 'earlier' | 'outlived'> {
  is: 'job' | 'pre-delete';
  key: string;
}

type Name = Pick<Task, 'is' | 'key'> & { ordinal?: number | string };

type Read<Kind> = Task & { is: Kind; outcome: Receipt['outcome'] };

function storedKeyOf({ is, key, ordinal }: Name): string {
  if (is === 'job') return key;
  if (is === 'release') return `release ${key}`;
  if (is === 'folder') return `folder ${encodeURIComponent(key)}`;
  return is === 'turn' ? `${key} member ${ordinal}` : `${key} ${is}`;
}

function storedFieldsOf(task: Task): Omit<Receipt, 'outcome'> {
  switch (task.is) {
    case 'job':
    case 'pre-delete':
      return { spec: task.spec, stopped: task.stopped, phase: task.phase, replicaOf: task.replicaOf };
    case 'restart':
      return { spec: task.count };
    case 'rotation':
    case 'rotated':
    case 'uninstall':
    case 'decommissions':
      return { spec: '' };
    case 'turn':
      return { spec: task.oldUid ?? '' };
    case 'folder':
      return { spec: task.image };
    case 'release':
      return { spec: task.inputs, revision: task.revision };
  }
}

export function taskOf(storedKey: string, { spec, revision, stopped, phase, replicaOf }: Receipt): Task {
  const [key = '', suffix = '', ordinal = ''] = storedKey.split(' ');
  if (key === 'release') return { is: 'release', key: suffix, inputs: spec, revision };
  if (key === 'folder') return { is: 'folder', key: decodeURIComponent(suffix), image: spec };
  if (suffix === 'member') return { is: 'turn', key, ordinal, oldUid: spec };
  if (suffix === 'restart') return { is: 'restart', key, count: spec };
  if (suffix === 'rotation' || suffix === 'rotated' || suffix === 'uninstall' || suffix === 'decommissions')
    return { is: suffix, key };
  return { is: suffix === 'pre-delete' ? suffix : 'job', key, spec, stopped, phase, replicaOf };
}

export function receiptOf(task: Task, outcome: Receipt['outcome']): ReceiptEntry {
  return { type: 'receipt', key: storedKeyOf(task), receipt: { ...storedFieldsOf(task), outcome } };
}

/** A turn and a rotation have a receipt only until they are over. */
export function completionOf(task: Task): Entry {
  const isPassing = task.is === 'turn' || task.is === 'rotation';
  return isPassing ? forgetting(task) : receiptOf(task, 'succeeded');
}

export function forgetting(task: Task): Entry {
  return { type: 'forget', key: storedKeyOf(task) };
}

export function readReceipt<Kind extends Task['is']>(
  { receipts }: TargetState,
  is: Kind,
  key: string,
): Read<Kind> | undefined {
  const storedKey = storedKeyOf({ is, key });
  const stored = receipts.get(storedKey);
  return stored && ({ ...taskOf(storedKey, stored), outcome: stored.outcome } as Read<Kind>);
}

/** The turns in a roll of this StatefulSet that are not over. */
export function openTurnsOf(set: ObjectRef, { receipts }: TargetState): (Task & { is: 'turn' })[] {
  const prefix = storedKeyOf({ is: 'turn', key: keyOf(set), ordinal: '' });
  return [...receipts].flatMap(([key, stored]) => {
    const task = key.startsWith(prefix) ? taskOf(key, stored) : undefined;
    return task?.is === 'turn' ? task : [];
  });
}

/** By the name of each member whose turn is not over: the uid of its old pod. */
export function oldPodsOf(set: ObjectRef, state: TargetState): Record<string, string> {
  return Object.fromEntries(
    openTurnsOf(set, state).map(({ ordinal, oldUid = '' }) => [`${set.name}-${ordinal}`, oldUid]),
  );
}

export function isFinished(receipt: Pick<Receipt, 'outcome'> | undefined): boolean {
  return receipt !== undefined && !['due', 'started', 'failed'].includes(receipt.outcome);
}

const MOST_EARLIER = 50;

/** A Job that is neither a hook nor run on stopped data, such as a schema migration. */
export function isPlainJob(storedKey: string, receipt: Receipt): boolean {
  return taskOf(storedKey, receipt).is === 'job' && !receipt.stopped && !receipt.phase && receipt.outcome !== 'skipped';
}

/** The hash of each Job of this name that has succeeded, oldest first. */
export function succeededSpecsOf(receipt: Receipt | undefined): string[] {
  const hasSucceeded = receipt && isFinished(receipt) && receipt.outcome !== 'skipped';
  return [...(receipt?.earlier ?? []), ...(hasSucceeded ? [receipt.spec] : [])];
}

/** A Job's receipt remembers the Jobs that have succeeded under its name, unless the entry says which those are. */
export function receiptAfter({ key, receipt }: ReceiptEntry, stored: Receipt | undefined): Receipt {
  const inherited = stored && isPlainJob(key, stored) ? succeededSpecsOf(stored) : [];
  const earlier = (receipt.earlier ?? inherited).filter((spec) => spec !== receipt.spec).slice(-MOST_EARLIER);
  return { ...receipt, earlier: earlier.length > 0 ? earlier : undefined };
}

/**
 * The Jobs that have run, as a claim or a snapshot records them: `NAME=HASH` for a success, and `NAME?HASH` for any other
 * start. Jobs on stopped data have marks of their own.
 */
export function jobsThatRanIn(receipts: TargetState['receipts'], workload = ''): string[] {
  return [...receipts]
    .filter(
      ([key, receipt]) =>
        taskOf(key, receipt).is === 'job' && !receipt.stopped && !receipt.outlived?.includes(workload),
    )
    .flatMap(([key, receipt]) => [
      ...succeededSpecsOf(receipt).map((spec) => `${nameInKey(key)}=${spec}`),
      ...(['started', 'failed'].includes(receipt.outcome) ? [`${nameInKey(key)}?${receipt.spec}`] : []),
    ]);
}

/** The hashes that such a record has for one Job. */
export function specsAmong(ran: string[], job: string, outcome: 'succeeded' | 'unfinished' = 'succeeded'): string[] {
  const prefix = job + (outcome === 'succeeded' ? '=' : '?');
  return ran.flatMap((item) => (item.startsWith(prefix) ? item.slice(prefix.length) : []));
}
