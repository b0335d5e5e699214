// A step's id is its verb and its object. Ids are in the digest, so a verb keeps its text.
type OnObjects =
  | 'create'
  | 'apply'
  | 'delete'
  | 'forget'
  | 'wait'
  | 'started'
  | 'vacate'
  | 'restart'
  | 'converge'
  | 'select'
  | 'answer';

type OnJobs =
  'suspend' | 'begin' | 'run' | 'record' | 'expire' | 'done' | 'mark' | 'pull' | 'pre-delete' | 'provide' | 'withdraw';

type OnPasswords = 'password' | 'rotate' | 'rotate-back' | 'discard' | 'discard-earlier';

type OnStops =
  | 'stop'
  | 'quiet'
  | 'start'
  | 'join'
  | 'release'
  | 'undo-run'
  | 'undo-create'
  | 'undo-begin'
  | 'undo-stop'
  | 'undo-hold'
  | 'backup'
  | 'reset';

type OnStorage =
  'save' | 'snapshot' | 'seal' | 'uploaded' | 'undo-snapshot' | 'grow' | 'sized' | 'grown' | 'version' | 'unmark';

type OnRecreations = 'orphan' | 'relabel' | 'bridge' | 'reconnect' | 'recreate' | 'readopt' | 'readopt-first';

type OnRolls = 'hold-back' | 'switch-over' | 'evict' | 'check' | 'rolled' | 'let-go' | 'unstick';

type OnScaleDowns =
  | 'disown'
  | 'retain-leaving'
  | 'step-down'
  | 'step-down-again'
  | 'decommission'
  | `decommission${'ing' | 'ed'}`
  | 'scale'
  | 'recommission';

type OnCopies =
  'reuse' | 'stage' | 'undo-stage' | 'precopy' | 'clear' | 'unmounted' | 'present' | 'copy' | 'gone' | 'settle';

type OnBindings = 'unclaim' | 'bind-earlier' | `${'reserve' | 'claim' | 'bind'}${'' | '-again'}`;

type OnReclaimPolicies = 'retain' | 'unretain' | 'undo-retain' | 'undo-retain-earlier' | 'spare';

/** A disposal has a step before it that spares a volume with another's data. */
export type Disposal = 'keep' | 'keep-earlier' | 'give-up' | 'discard' | 'undo-stage';

type OnReconcilers =
  'pause' | 'consent' | 'push' | 'fetch' | 'fetched' | 'applied' | 'current' | 'built' | 'resume' | 'await';

export type Verb =
  | OnObjects
  | OnJobs
  | OnPasswords
  | OnStops
  | OnStorage
  | OnRecreations
  | OnRolls
  | OnScaleDowns
  | OnCopies
  | OnBindings
  | OnReclaimPolicies
  | Disposal
  | `${Disposal}-spare`
  | OnReconcilers;
