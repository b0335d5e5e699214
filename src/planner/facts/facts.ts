import type { IgnoreRule } from '../../base/config.generated.js';
import type { Problem } from '../../base/problem.js';
import type { Workload } from '../../kube/kinds.js';
import { keepMarkOf, OWNER_LABEL, ownerOf } from '../../kube/marks.js';
import { type KubeObject, keyOf, keyOfObject, type ObjectRef, refOf } from '../../kube/object.js';
import { rollsByItself } from '../../kube/pods.js';
import type { Change, Consequence, InventoryItem, SnapshotCommand } from '../../plan/model.js';
import type { Profile } from '../../plan/profile.generated.js';
import type { TargetState } from '../../plan/target-state.js';
import { annotated, type PlacedAnnotations } from '../desired/annotate.js';
import type { Catalog } from '../desired/catalog.js';
import type { Desired } from '../desired/desired.js';
import type { Outcome, Subject } from '../procedure/object-plan.js';
import type { VersionRule } from '../versions/image-rules.js';
import type { ClusterReader } from './cluster-reader.js';
import type { Moves, User } from './move.js';
import { otherOwnerOf } from './other-owners.js';
import { keepMarkUnder, type Reconciled } from './reconciled.js';

export interface Former {
  desired: ReadonlyMap<string, Desired>;
  deleteHooks: ReadonlyMap<string, Desired>;
  /** Why some of it could not be read. */
  faults: Problem[];
}

/** All that a planner or a policy may read. None of them writes to it. */
export interface Facts {
  readonly target: { name: string; namespace: string; owner: string };
  readonly desired: ReadonlyMap<string, Desired>;
  /** What git has and `--only` leaves out. */
  readonly unselected: ReadonlyMap<string, Desired>;
  /** Whether the plan is for all that git has, for the part that `--only` names, or for the target's removal. */
  readonly scope: 'whole' | 'part' | 'removal';
  /** The plan goes back to a commit that has applied, and whose Jobs have therefore run. */
  readonly isRollback?: boolean;
  /** The plan is for a `gateplan snapshot` command, and so for a part. */
  readonly command?: SnapshotCommand;
  /** What chooses this target on a command line, for advice. */
  readonly targetFlags?: string;
  /** What the target has left in another namespace, if the config has moved it from there. */
  readonly formerHome?: { namespace: string; objects: ObjectRef[]; jobs: string[] };
  /** The keys of objects that git has, as hooks that are never applied. */
  readonly skippedHooks: ReadonlySet<string>;
  /** What the sources that leave had: all of them for a removal, and otherwise the releases. With no cluster, the base. */
  readonly former?: Former;
  /** By key. That is recorded, since the commit that has those hooks may be out of reach when the release leaves. */
  readonly releasesWithDeleteHooks?: string[];
  /** For a target that Flux or Argo CD applies. Its inventory is then theirs. */
  readonly reconciled?: Reconciled;
  readonly state: TargetState;
  readonly catalog: Catalog;
  readonly reader: ClusterReader;
  readonly imageRules: VersionRule[];
  /** The user's come before those that gateplan ships. */
  readonly profiles: Profile[];
  readonly ignore: IgnoreRule[];
  readonly annotate?: PlacedAnnotations[];
  readonly copyImage?: string;
  /** Sources that exist and hold no object. */
  readonly emptySources: string[];
  readonly refresh: boolean;
  /** The claims that get another name or another volume. `reader` and `state` show them as they will be by then. */
  readonly moves: Moves;
  /** What the earlier phases of planning change, by key. `planTarget` names the phases. */
  readonly changes: ReadonlyMap<string, Change>;
  /** What those phases make of the objects that they write. */
  readonly outcomes: ReadonlyMap<string, Outcome>;
  /** What they tell the reviewer. */
  readonly consequences: readonly Consequence[];
}

/** Whether the plan prunes this object of the inventory, if nothing marks it to be kept. */
export function isLeaving({ scope, state, desired, command, moves }: Facts, key: string): boolean {
  // A restore takes away the Jobs that it undoes, and the workload that a rename had yet to delete.
  const isPruned = scope !== 'part' || (command !== undefined && (moves.undone.has(key) || moves.byUser.has(key)));
  return isPruned && state.inventory.has(key) && !desired.has(key);
}

/** Whether `gateplan snapshot restore` takes this workload back. */
export function isRestoredByCommand({ command }: Facts, { key }: Desired): boolean {
  return command?.restored?.some(({ workload }) => keyOf(workload) === key) ?? false;
}

/** The restore point that the command or git names for this workload. */
export function restorePointOf(facts: Facts, workload: Desired): string | undefined {
  return isRestoredByCommand(facts, workload) ? facts.command?.name : workload.annotations.restoreFrom;
}

/** An object of git, also if the plan leaves it out. */
export function inGitAt({ desired, unselected }: Facts, key: string): Desired | undefined {
  return desired.get(key) ?? unselected.get(key);
}

export function leaversIn(facts: Facts): { key: string; item: InventoryItem }[] {
  return [...facts.state.inventory].flatMap(([key, item]) => (isLeaving(facts, key) ? { key, item } : []));
}

/** The mark that keeps an object from being pruned, on itself or in the config. */
export function keepMarkIn({ annotate, reconciled }: Facts, live: KubeObject): string | undefined {
  return reconciled ? keepMarkUnder(reconciled, live) : keepMarkOf(annotated(live, annotate));
}

/** Whether the target has applied this object, or its reconciler would take it without asking. */
export function isOurs({ target, reconciled }: Facts, live: KubeObject): boolean {
  if (!reconciled) return ownerOf(live) === target.owner;
  const other = otherOwnerOf(live);
  return !other || other.reconciler === reconciled.reconciler;
}

/** The owner's label, for an object of git's that a move creates. */
export function ownerLabelsIn({ target, reconciled }: Facts): Record<string, string> | undefined {
  return reconciled ? undefined : { [OWNER_LABEL]: target.owner };
}

/** What git or the inventory has. */
export function managedRefsOf({ desired, unselected, state }: Facts): ObjectRef[] {
  const inGit = [...desired.values(), ...unselected.values()].map(({ ref }) => ref);
  const others = [...state.inventory].filter(([key]) => !desired.has(key) && !unselected.has(key));
  return [...inGit, ...others.map(([, { object }]) => object)];
}

/** The workloads that give up their volumes in a move, and are not the target's. */
export function foreignUsersOf({ moves, desired, state }: Facts): User[] {
  const users = new Set([...moves.byUser.values()].flatMap((move) => move.users));
  return [...users].filter(({ key }) => !desired.has(key) && !state.inventory.has(key));
}

export function liveObjectsOf(facts: Facts): KubeObject[] {
  return managedRefsOf(facts).flatMap((ref) => facts.reader.live(ref) ?? []);
}

/** An object of git or the inventory, as the plan so far leaves it. */
export function objectAfterwards({ changes, outcomes, reader }: Facts, ref: ObjectRef): KubeObject | undefined {
  const key = keyOf(ref);
  return changes.get(key)?.action === 'delete' ? undefined : (outcomes.get(key)?.object ?? reader.live(ref));
}

/** The object as a finding's subject, with the place where git has it, if git does. */
export function subjectFor({ desired }: Facts, object: KubeObject): Subject {
  return desired.get(keyOfObject(object)) ?? { ref: refOf(object) };
}

/** Whether the workload's pods follow its template, by its controller or by this plan. */
export function getsNewPods({ outcomes }: Pick<Facts, 'outcomes'>, workload: Workload): boolean {
  return rollsByItself(workload) || outcomes.get(keyOfObject(workload))?.isRolled === true;
}

export function changesSelector({ changes }: Facts, key: string): boolean {
  return changes.get(key)?.fields.some(({ path }) => path[0] === 'spec' && path[1] === 'selector') ?? false;
}
