// Generated from schemas/plan.schema.json by `npm run generate`.
import type { Code } from '../base/codes.js';
import type { Origin } from '../base/problem.js';
import type { Json } from '../kube/json.js';
import type { LabelSelector } from '../kube/kinds.js';
import type { KubeObject } from '../kube/object.js';

export type Place = Origin;
export type Risk =
  | 'data-loss'
  | 'replace'
  | 'takeover'
  | 'empty'
  | 'major-upgrade'
  | 'rerun'
  | 'repair'
  | 'stranded-data'
  | 'credentials'
  | 'in-use'
  | 'degraded'
  | 'selects-nothing'
  | 'unexamined';
/** Field names, and the keys of list items. */
export type FieldPath = (
  | string
  | {
      [k: string]: string | number;
    }
)[];
export type Selector = LabelSelector;
/** Most read the query `self`. */
export type Check =
  | PlainCheck
  | ConditionsCheck
  | CelCheck
  | PodsGoneCheck
  | ClaimsCheck
  | OrphansCheck
  | OnlyCheck
  | DeletesOnlyCheck
  | DependentsGoneCheck
  | UnneededCheck
  | IntactCheck
  | UndegradedCheck
  | MembersCheck
  | MemberCheck
  | PeersCheck
  | TurnCheck
  | ProfileCheck
  | ClaimGroupsCheck
  | ArrivedCheck
  | ReconcilerCheck
  | AllCheck;
export type Action = WriteAction | PatchAction | DeleteAction | EvictAction;
/** A fact to keep in the target's state. */
export type Entry = HoldEntry | ReleaseEntry | ReceiptEntry | ForgetEntry;

/** A gateplan plan. */
export interface Plan {
  format: 'gateplan/plan';
  /** Each version only adds to the one before. */
  version: 1 | 2 | 3;
  createdAt: string;
  /** A hash of the rest of the file, which shows damage and edits. */
  checksum: string;
  source: PlanSource;
  /** In the order in which they are applied. */
  targets: TargetPlan[];
}

/** Where the manifests were read. */
export interface PlanSource {
  /** Absent when they were read from the working tree. */
  commit?: string;
  /** The config file, if the targets came from one. */
  config?: string;
}

/** The plan for one target. */
export interface TargetPlan {
  name: string;
  /** For objects that name none. The target's state lives here. */
  namespace: string;
  /** As in the config, relative to the root of the repository. */
  sources: Json[];
  /** As in the config. */
  annotate?: Json[];
  /**
   * What is not in the commit, by its address: the version and hash, or the commit, that was fetched. For a Helm release, its revision. For a `lookup` that found nothing, `absent`.
   */
  pins?: {
    [k: string]: string;
  };

  /** The commit that has `formerSources`, if that is not the plan's own. */
  formerCommit?: string;
  /** The sources of the pre-delete hooks, for a removal or for a release that leaves git. */
  formerSources?: Json[];
  /** What applies the target. Changes that no step writes are its to make. */
  reconciler?: 'flux' | 'argocd';
  /** As in the config. */
  deployBranch?: string;
  /** With a `reconciler`: every application that git has. */
  applications?: ApplicationSummary[];
  /** Targets that must have this commit first. */
  after: string[];
  /** `main`, and every member cluster that a step names. */
  clusters: {
    [k: string]: ClusterIdentity;
  };

  /** What git was compared with. A plan against a commit cannot be applied. */
  basis: 'cluster' | 'commit';
  baseCommit?: string;
  /** The rules of its digest and its invariants. Absent for version 1. */
  version?: 2 | 3;
  /** Names what a reviewer approves. */
  digest: string;
  /** A salted scrypt fingerprint of the secret values that the steps write. */
  secrets?: string;
  allow: string[];
  /** The objects that `--only` named. Such a plan leaves all others alone, and prunes nothing. */
  only?: string[];
  command?: SnapshotCommand;
  /** A row for each PVC that is not left as it is. Absent for version 1. */
  data?: DataRow[];
  consequences: Consequence[];
  findings: Finding[];
  changes: Change[];
  /** How many objects already match git. */
  unchanged: number;
  /** In an order that respects their needs. */
  steps: Step[];
  fallbacks?: Fallback[];
  assumes: Assumptions;
  bookkeeping: Bookkeeping;
  lastApply?: LastApply;
}

/** A Kustomization, HelmRelease or Application. */
export interface ApplicationSummary {
  object: Ref;
  /** How many it makes. Absent if it could not be rendered. */
  objects?: number;
}

export interface Ref {
  apiVersion: string;
  kind: string;
  namespace?: string;
  name: string;
}

export interface ClusterIdentity {
  context: string;
  /** The context was named, and was not just the current one. */
  pinned?: boolean;
  server: string;
  /**
   * `uid:` and the uid of kube-system; failing that `ca:` and a hash of its CA certificate, or `server:` and its address.
   */
  id: string;
}

/** The `gateplan snapshot` command that made the plan. */
export interface SnapshotCommand {
  verb: 'take' | 'restore' | 'discard';
  /** Of a restore point, or of a kept volume. */
  name: string;
  restored?: RestoredWorkload[];
}

/**
 * A workload that goes back to a restore point. Its manifests are git's, with the images and passwords that the point has saved.
 */
export interface RestoredWorkload {
  workload: Ref;
  secret?: Ref;
  /** Those that the point's volumes record, for a point that has no Secret. */
  images: string[];
}

/** What becomes of one PVC or volume. */
export interface DataRow {
  fate: 'destroyed' | 'left-behind' | 'upgraded' | 'moves' | 'grows';
  object: Ref;
  cluster?: string;
  /** Before the plan. */
  size?: string;
  message: string;
  /** As for a change. */
  application?: Ref;
}

/** What a reviewer must not miss. */
export interface Consequence {
  type: 'destroy' | 'downtime' | 'irreversible' | 'replace' | 'scale-down' | 'restart' | 'run';
  object: Ref;
  cluster?: string;
  message: string;
  /** As for a change. */
  application?: Ref;
}

export interface Finding {
  /** A blocker cannot be allowed. A risk blocks until it is. */
  severity: 'blocker' | 'risk' | 'warning' | 'note';
  /** One of [the codes](codes.md). */
  code: Code;
  message: string;
  /** The way out. It may span lines. */
  next?: string;
  object?: Ref;
  origin?: Place;
  risk?: Risk;
  allowed?: boolean;
  /** As for a change. */
  application?: Ref;
  /** It needs no action, and has been said before. Only `--full` and the page show it. */
  quiet?: boolean;
}

/** What differs, for one object. */
export interface Change {
  action: 'create' | 'update' | 'adopt' | 'replace' | 'delete' | 'forget';
  object: Ref;
  /** A member cluster. Default: `main`. */
  cluster?: string;
  origin?: Place;
  /** By a dry run; by our own comparison; or at its step, once what it needs exists. */
  checked: 'server' | 'local' | 'deferred';
  note?: string;
  /** Empty for a delete, and for a create whose object is in its step. */
  fields: FieldChange[];
  live?: Baseline;
  /** The Kustomization, HelmRelease or Application that it is a part of. */
  application?: Ref;
  /** Fields of the manifest that the server stores in another form, or not at all. */
  overridden?: FieldPath[];
}

export interface FieldChange {
  path: FieldPath;
  before?: Json;
  after?: Json;
  /** The values are masked. */
  secret?: boolean;
  /** This field forces the replacement. */
  immutable?: boolean;
  /** The field managers that lose it. */
  takenFrom?: string[];
}

/** The object as the plan saw it, to tell later whether the plan is stale. */
export interface Baseline {
  uid: string;
  resourceVersion: string;
  /** Without status or bookkeeping, and with secret values masked. */
  view?: KubeObject;
  /** Who last wrote its secret fields, and when. It stands in for their values. */
  secretWriters?: string;
}

/**
 * At most one action and one gate. With `volumeOf`, it is about the volume that this PVC gets during the apply: the name of its object stands for that volume, wherever the step has it. With `turn`, it is about the member that this gate chooses, and is skipped if there is none: `<gateplan:ordinal>` stands for its ordinal, and `<gateplan:uid>` for the uid of its old pod.
 */
export interface Step {
  id: string;
  title: string;
  cluster: string;
  object?: Ref;
  needs: Need[];
  volumeOf?: Ref;
  turn?: Gate;
  /** It is skipped unless its object is held. */
  ifHeld?: boolean;
  precondition?: Gate;
  postponedUnless?: Gate;
  doneIf?: Gate;
  guard?: Gate;
  action?: Action;
  gate?: Gate;
  /** The key of the workload that it holds. A sequence that has begun outlives the failure of another. */
  sequence?: string;
  /** Recorded before the action. */
  before?: Entry[];
  /** Recorded once the gate is open. */
  after?: Entry[];
  /** Recorded if the gate fails for good. */
  onFailure?: Entry[];
  /** What to do if it fails. It may span lines. */
  wayOut?: string;
  /**
   * Its part in working beside a reconciler. `push` moves the target's `deployBranch` to the plan's commit, and `confirm` only waits. In such a step, `<gateplan:commit>` stands for that commit, and `<gateplan:now>` for the time.
   */
  handOver?: 'pause' | 'push' | 'fetch' | 'resume' | 'confirm';
  /** The title of the operation that the step is a part of. Only for display, and not in the digest. */
  operation?: string;
  /** The key of the object that the step was planned for. Only for display, and not in the digest. */
  procedure?: string;
  /** It only keeps gateplan's records, or tidies up. It is only for display, and not in the digest. */
  bookkeeping?: boolean;
}

export interface Need {
  step: string;
  /** Whether its action is enough, or its gate must open too. */
  until: 'written' | 'open';
  reason: string;
}

/**
 * Named queries, and a check of what they find. As a `guard`, it must be open from before the action to the end. As a `precondition`, its failure before the action makes the plan stale. As `postponedUnless`, it is looked at once, and if it is not open the step is left to a later plan. As `doneIf`, it is looked at once, and if it is open the action is left out.
 */
export interface Gate {
  wants: string;
  queries: {
    [k: string]: Query;
  };

  check: Check;
  /** It opens only once its check has held for this long. */
  steadySeconds?: number;
  /**
   * A workload is down meanwhile, and an undo would start it again. So it soon fails on what shows no sign of ending.
   */
  whileDown?: boolean;
  /** It also opens once its pods have run for this long without becoming ready, or for a third of its timeout. */
  orUnreadySeconds?: number;
  /** It protects data, or a later write needs it, so --no-wait does not skip it. */
  essential?: boolean;
  timeoutSeconds?: number;
  /** Added to the timeout. A Job gets it only while its pod runs. */
  graceSeconds?: number;
  /** What to do if it is closed, in place of the step's advice. */
  wayOut?: string;
}

export interface Query {
  /** Default: the step's. */
  cluster?: string;
  apiVersion: string;
  kind: string;
  namespace?: string;
  /** Each is expected. With neither names nor a selector, every object is found. */
  names?: string[];
  selector?: Selector;
  /** Only objects with the target's owner label need be watched. */
  owned?: boolean;
}

export interface PlainCheck {
  type:
    | 'exists'
    | 'observed'
    | 'template-observed'
    | 'pulled'
    | 'placed'
    | 'provisioned'
    | 'present'
    | 'cut'
    | 'rollout'
    | 'pod'
    | 'job'
    | 'ran'
    | 'unstarted'
    | 'bound'
    | 'address'
    | 'established'
    | 'available'
    | 'endpoints'
    | 'serving'
    | 'snapshot'
    | 'own-volume'
    | 'unshared'
    | 'retained'
    | 'gone';
  /** For `gone`: read this query in place of `self`. */
  query?: string;
  /** For `gone`: only this object must go, and not a later one of its name. */
  uid?: string;
  /** For `unshared`: the data folders that workloads mount with no PVC. */
  folders?: {
    /** The workload, as `Kind/name`. */
    user: string;
    /** As in a PersistentVolume's spec. */
    source: Json;
  }[];
}

/** A custom resource, by its conditions and observed generation. */
export interface ConditionsCheck {
  type: 'conditions';
  expectsStatus: boolean;
  /** How long to doubt a status that is missing, or cannot be dated. */
  settleSeconds: number;
}

export interface CelCheck {
  type: 'cel';
  ready?: string;
  failed?: string;
}

/** `self` is at zero replicas or absent, and none of `pods` matches the selector or mounts the PVCs. */
export interface PodsGoneCheck {
  type: 'pods-gone';
  /** Read this query in place of `self`, and the one with `.pods` added in place of `pods`. */
  query?: string;
  selector: Selector;
  claims: string[];
  /** PVCs named by one of these and an ordinal count too. */
  claimPrefixes: string[];
  /** Jobs whose own pods do not count. */
  exceptJobs?: string[];
  /** Nor do those of Jobs named by one of these and an ordinal. */
  exceptJobPrefixes?: string[];
  /** Only pods that have a node count. */
  scheduled?: boolean;
  /** Pods that have ended count too, since they keep a PVC from being deleted. */
  ended?: boolean;
}

/** Every PVC has its capacity. */
export interface ClaimsCheck {
  type: 'claims';
  claims: WantedClaim[];
}

export interface WantedClaim {
  /** The query that finds it. */
  query: string;
  name: string;
  size: string;
  /** Its file system may wait for the next mount. */
  pendingOk?: boolean;
}

/** `self` exists, and none of `pods` or `claims` still names an earlier object of that name as its owner. */
export interface OrphansCheck {
  type: 'adopted';
}

/** `self` finds nothing but what the plan knew. */
export interface OnlyCheck {
  type: 'only';
  uids: string[];
  /** For a namespace: the uids of the other objects that the plan shows as destroyed with it. */
  others?: string[];
}

/** The step on `self` would destroy none of `claims` but those that the plan showed. */
export interface DeletesOnlyCheck {
  type: 'deletes-only';
  /** The uids of the PVCs that may go. */
  shown: string[];
  /** A PVC goes if these uids include all its owners. */
  owners?: string[];
  /** A PVC goes if its name matches one of these regular expressions. */
  names?: string[];
  /**
   * A CEL condition on `self` that was not true when the plan was made, and under which it takes its PVCs with it.
   */
  destroysIf?: string;
}

/** Neither `pods` nor `claims` finds one that belongs to any of these owners. */
export interface DependentsGoneCheck {
  type: 'dependents-gone';
  owners: {
    kind: string;
    name: string;
  }[];
}

/** None of `pods` needs the object of this kind and name. */
export interface UnneededCheck {
  type: 'unneeded';
  kind: string;
  name: string;
}

/** Each PVC that its query names exists, and is not being deleted. */
export interface IntactCheck {
  type: 'intact';
  /** By default, `intact`. */
  query?: string;
  /** By name, for those that the plan does not create. They are not in the digest. */
  uids: {
    [k: string]: string;
  };
}

/** No more of the StatefulSet `self`'s `pods` are unready than the plan saw, or its rollout has begun. */
export interface UndegradedCheck {
  type: 'undegraded';
  /** From when the plan was made. It is not in the digest. */
  before: {
    /** The members that were not ready, and those that leave. */
    ignored: string[];
    /** The rollout has begun once the set has another. */
    revision?: string;
    /** For a rollout that was held back: it has begun once the set has another. */
    strategy?: Json;
  };
}

/** The StatefulSet `self` has no member on a PVC that the plan did not account for. */
export interface MembersCheck {
  type: 'members';
  /** The only PVCs of its templates that `claims` may find. */
  known: string[];
  /** Those of them that no member may use. */
  unused: string[];
  /**
   * For a StatefulSet that is yet to be created: what the names of its PVCs start with. The check is open once it exists.
   */
  prefixes?: string[];
}

/** One of `pods` has the revision, the subdomain and the PVCs that the StatefulSet `self` would give it now. */
export interface MemberCheck {
  type: 'member';
  pod: string;
  /** It must be ready too. */
  ready?: boolean;
  roll?: Roll;
}

/**
 * The rule by which a StatefulSet's pods are replaced. A pod is old if it lacks the set's revision, subdomain or PVCs.
 */
export interface Roll {
  /** The lowest ordinal. */
  first: number;
  replicas: number;
  /** So many of the lowest stay as they are. */
  partition?: number;
  /** They go strictly from the lowest ordinal up, whatever their roles. */
  lowestFirst?: boolean;
  primary?: Label;
  /** By volumeClaimTemplate: a pod is also old while its PVC among `claims` is smaller. */
  sizes?: {
    [k: string]: string;
  };

  /** A pod is also old while one of its `claims` has one of these uids. */
  oldClaims?: string[];
  /** The names of `oldClaims`. A member that has a new PVC under one of them, beside an old one, fails the roll. */
  rebuilt?: string[];
  /**
   * The uids of PVCs that someone else is deleting, and that the plan shows as lost. No member goes while another PVC of its own is being deleted.
   */
  lostClaims?: string[];
}

/** A label that a pod has. */
export interface Label {
  key: string;
  value: string;
}

/**
 * One of `pods` can be spared: its `peers` are all ready. With `primary`, exactly one of `pods` has that label, and it is another.
 */
export interface PeersCheck {
  type: 'peers-ready';
  pod: string;
  peers: string[];
  primary?: Label;
}

/**
 * Chooses the member of the StatefulSet `self` whose turn it is, and opens once that one can be spared, or none is left.
 */
export interface TurnCheck {
  type: 'turn';
  roll: Roll;
  /**
   * A `switchover` is only for a primary, and a `check` only for a member that has been replaced. `over` chooses none, and fails if any is left.
   */
  for: 'switchover' | 'claims' | 'eviction' | 'check' | 'over';
  /** Whether the primary is passed over, must have stepped down, or goes as it is. */
  primary: 'stays' | 'steps-down' | 'goes';
  /**
   * Filled in during the apply, from the receipts: by the name of each member whose turn is not over, the uid of its old pod.
   */
  oldPods?: {
    [k: string]: string;
  };
}

/** An operator's object, by CEL over it and over the other queries. */
export interface ProfileCheck {
  type: 'profile';
  ready: string;
  progress?: string;
  rules: {
    when: string;
    state: 'waiting' | 'stalled' | 'failed';
    why: string;
    code?: string;
    meanwhile?: string;
    seconds?: number;
  }[];
  /** A value from when the plan was made, for the rules. It is not in the digest. */
  before?: Json;
  /** It is also open once the object is being deleted. */
  orGone?: boolean;
}

/** An operator's PVCs have their capacity. */
export interface ClaimGroupsCheck {
  type: 'claim-groups';
  groups: ClaimGroup[];
  /** The queries that find PVCs, each with one for pods that has `.pods` added. */
  sources: string[];
}

export interface ClaimGroup {
  /** A regular expression. */
  names: string;
  count: number;
  size: string;
  /** A PVC that has another value for one of these is not in the group. */
  labels?: {
    [k: string]: string;
  };
}

/**
 * A reconciler has written `self`: it is another object than the plan saw, or one of these fields has moved. With no fields, any write counts. The query `application` says why it has not.
 */
export interface ArrivedCheck {
  type: 'arrived';
  uid?: string;
  resourceVersion?: string;
  fields: FieldChange[];
}

/** How far Flux or Argo CD has come with one of its own objects. */
export interface ReconcilerCheck {
  type: 'reconciler';
  /** `undisturbed` is of a workload: none of its pods is to be replaced. */
  stage: 'paused' | 'fetched' | 'applied' | 'converged' | 'undisturbed';
  commit?: string;
  /** Read this query in place of `self`. */
  query?: string;
}

export interface AllCheck {
  type: 'all';
  checks: Check[];
}

/** A server-side apply. A `create` fails if the object exists; an `apply` fails if it does not. */
export interface WriteAction {
  type: 'create' | 'apply';
  /** As git has it, with secret values masked. Absent when it is recreated from its hold. */
  manifest?: KubeObject;
  /** A JSON merge patch over the manifest or the held object. */
  overlay?: Json;
  /** The masked values are read again from the plan's commit. */
  secret?: boolean;
  /** The manifest is gateplan's own, and not in git. */
  generated?: boolean;
  /** Field managers that lose their fields first. The values stay. */
  disown?: string[];
  /**
   * The object exists only while its gate is watched. If the server refuses it, the step is skipped, unless it is `required`.
   */
  probe?: boolean;
  /** For a probe: it is a Job whose work the plan needs. The last line of its log shows its progress. */
  required?: boolean;
  /** For a probe: what `<gateplan:ordinal>` stands for in its manifest. */
  ordinal?: number;
  /** For a probe: after a failure it is made again, until the timeout of its gate. */
  repeats?: boolean;
  memberOf?: Ref1;
  /** For a Secret: the keys whose values a chart made up, for the inventory. */
  generatedKeys?: string[];
  /** Each generated field, and what it and its parts are made from: a salted scrypt of any text of git's. */
  madeFrom?: string[];
  /** Generated fields whose live value was adopted or set by hand, and does not fit the chart. */
  keptAsFound?: string[];
  /**
   * Generated fields that git has edited: where the live value came from, and the entries of `madeFrom` for the parts that are made anew.
   */
  replacedValues?: {
    field: string;
    origin: 'found' | 'unchanged' | 'rendered' | 'literal';
    anew: string[];
  }[];
  generatedFrom?: InheritedValue[];
  /** Fields that keep the value that they have at the write. */
  keepLive?: FieldPath[];
  /** Field managers whose fields become ours first. */
  inherit?: string[];
  /** The object may be gone by then. */
  ifPresent?: boolean;
  /** The field manager of the reconciler in whose place it is written. */
  manager?: string;
  record?: LateRecord;
  saves?: WorkloadPasswords;
  /** It is left out if the credentials may not write it. */
  optional?: boolean;
  /**
   * For a probe: it must not succeed twice. One like it that a killed apply left is taken over, unless that has failed, and none is made once the step's receipts are recorded.
   */
  once?: boolean;
  /** For a probe: after a failure it is left for a fallback, which reads how it ended and deletes it. */
  staysOnFailure?: boolean;
}

/** For a pod: it is made as this StatefulSet would make it, if the set wants it and it does not exist. */
export interface Ref1 {
  apiVersion: string;
  kind: string;
  namespace?: string;
  name: string;
}

/** A key of a new Secret that gets its value from the Secret that opened the same data before. */
export interface InheritedValue {
  key: string;
  secret: Ref;
  secretKey: string;
}

/**
 * What is known of a PVC's data only when the step is due, and is then added to the annotations of the PVC, its volume or its snapshot.
 */
export interface LateRecord {
  passwordsOf?: WorkloadPasswords;
  /** The target's Jobs that have run on the data of the workload with this key, or may have. */
  jobsOf?: string;
  /** The time, and the commit that was last applied in full. */
  moment?: boolean;
}

/**
 * The passwords that a workload has when the step is due. As `passwordsOf`, a slow hash of each is recorded. As `saves`, they are written to a restore point's Secret, whether or not that Secret exists.
 */
export interface WorkloadPasswords {
  workload: Ref;
  /** By the name of each variable: the container that reads it. */
  variables: {
    [k: string]: string;
  };

  /** As `saves`: the workload's containers are saved too. */
  withContainers?: boolean;
}

/** A JSON merge patch, under a second field manager. */
export interface PatchAction {
  type: 'patch';
  patch: Json;
  /** It is only a record, and is left out if the credentials may not write it. */
  optional?: boolean;
  subresource?: 'status';
  uid?: string;
  /** `fromHold` reads the object as it was when it was last stopped or orphaned. */
  latest?: boolean;
  record?: LateRecord;
  /** Fields that get the value that they had before the hold. */
  fromHold?: FieldPath[];
  /** The object may be gone by then. */
  ifPresent?: boolean;
}

export interface DeleteAction {
  type: 'delete';
  /** Absent for an object that this plan creates, and for the PVC of a member that is chosen during the apply. */
  uid?: string;
  propagation: 'Foreground' | 'Background' | 'Orphan';
  /** The step that creates it again, which is dry-run first. */
  replacedBy?: string;
  /** For the PVC of a member that is chosen during the apply: it is deleted only if it has one of these uids. */
  uids?: string[];
}

/** Asks for a pod to go, as a node's drain does. While a disruption budget refuses, it is asked again. */
export interface EvictAction {
  type: 'evict';
  uid: string;
}

/**
 * Keeps the step's object as it is just before the action. For a PVC, `movesTo` is the PVC that takes its place.
 */
export interface HoldEntry {
  type: 'hold';
  /** Keys of the Jobs that run while it is held. */
  jobs: string[];
  movesTo?: Ref;
  /** The part of the object that has passwords which git does not, as the hold keeps it: masked. */
  masks?: {
    [k: string]: unknown;
  };

  /** The only fields to keep. */
  only?: FieldPath[];
  /** For a workload that is stopped: the names of its PVCs that have data. */
  claims?: string[];
}

export interface ReleaseEntry {
  type: 'release';
  key: string;
}

export interface ReceiptEntry {
  type: 'receipt';
  key: string;
  receipt: Receipt;
}

/**
 * What became of a Job. `due` is for a hook or a restart that a change calls for, and for a Job whose work the data has lost.
 */
export interface Receipt {
  /** For a hook: whether it runs before, with or after the change. */
  phase?: 'pre' | 'sync' | 'post';
  outcome: 'due' | 'started' | 'succeeded' | 'failed' | 'skipped' | 'declared' | 'launched';
  /** A hash of the Job's masked spec: a slow one, if that repeats a password or has a hash of a Secret. */
  spec: string;
  /** For a Job that has left git: the keys of the workloads whose data has been restored or replaced since. */
  outlived?: string[];
  /** The same hash, of each other Job of this name that has succeeded. */
  earlier?: string[];
  /** For one Job of a per-replica Job: the key that git has for them all. */
  replicaOf?: string;
  /** For each workload that it stopped: the images that its data has moved on from. */
  stopped?: {
    [k: string]: string[];
  };

  /** For a Helm release, whose `spec` is a fingerprint of its chart and values: the revision that they made. */
  revision?: number;
}

/** Drops the receipt of a Job whose work a restore has undone. */
export interface ForgetEntry {
  type: 'forget';
  key: string;
}

/** What puts a workload back as it was, after a failure that has changed none of its data. */
export interface Fallback {
  /**
   * It runs if one of these steps fails, unless a pod of a Job has had a node or a PVC has given up its volume. They then count as never begun.
   */
  on: string[];
  steps: Step[];
}

/** What the plan read from the target's state. */
export interface Assumptions {
  /** The id of the latest apply. */
  run?: string;
  holds: string[];
  /** For each hold: the keys of its Jobs. */
  heldJobs?: {
    [k: string]: string[];
  };

  /** For each Job that a step runs or a hold names: its outcome, or `none`. */
  receipts: {
    [k: string]: string;
  };
}

/** Corrections to the state that need no step. */
export interface Bookkeeping {
  remember: InventoryItem[];
  /** Keys to drop from the inventory. */
  forget: string[];
  dropReceipts: string[];
  entries: Entry[];
  /** Hashes of the findings that need no action. Later plans are quiet about them. */
  said?: string[];
  /** Every render to keep, so that later plans need not run Helm for a release that has not changed. */
  renders?: KeptRender[];
  /**
   * What is used up once the apply has finished: each `allow` of a risk to data in the config, and what each annotation that moves data has asked for.
   */
  spent?: {
    [k: string]: string;
  };
}

/** An object that the target manages. */
export interface InventoryItem {
  object: Ref;
  /** Absent while its creation is only intended. */
  uid?: string;
  /** Its gate has not opened since it was written. */
  owed?: boolean;
  /** For a Secret: the keys whose values git does not have. Absent where that is not known. */
  generatedKeys?: string[];
  /** Each generated field, and what it and its parts are made from: a salted scrypt of any text of git's. */
  madeFrom?: string[];
  /** Generated fields whose live value was adopted or set by hand, and does not fit the chart. */
  keptAsFound?: string[];
  /** For a custom resource: the fields that git has inside lists which an apply replaces whole. */
  listFields?: string[];
  /** A hash of its masked manifest and live state when they last agreed. */
  stamp?: string;
}

/** What one Helm release rendered to. */
export interface KeptRender {
  release: string;
  /**
   * Of all that Helm was given, and of the secret values that it returned. It is scrypt wherever a secret may be among those.
   */
  fingerprint: string;
  /** With every secret value blank. Absent if the state has them already. */
  manifests?: Json[];
}

/** The target's last apply, if that did not succeed and there is work left. */
export interface LastApply {
  /** One that was killed stays `running`. */
  outcome: 'running' | 'failed' | 'interrupted';
  startedAt: string;
  by: string;
  commit?: string;
  failures: StepFailure[];
  /** What it has left stopped, paused or not ready. */
  down: {
    object: Ref;
    message: string;
  }[];
}

export interface StepFailure {
  title: string;
  cause?: string;
}
