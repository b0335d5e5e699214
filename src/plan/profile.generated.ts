// Generated from schemas/profile.schema.json by `npm run generate`.

/** What gateplan knows of an operator's kind. Expressions are CEL, with the object's fields as variables. */
export interface Profile {
  /** The version of this format. */
  version?: 1;
  /** Only its group is compared. */
  apiVersion: string;
  kind: string;
  /** True when it is ready, provided that no rule holds. */
  ready: string;
  /** What `ready` means, in words. */
  wants?: string;
  /** Text that says how it stands while it is not ready. */
  progress?: string;
  /** Why it is not ready. The first that holds decides. */
  rules?: Rule[];
  /** The labels of its own objects, each as a map. They become variables of the same names. */
  owns?: {
    jobs?: string;
    pods?: string;
    claims?: string;
    statefulSets?: string;
  };

  /** Objects of other kinds in its namespace, by the name of their variable. */
  related?: {
    [k: string]: {
      apiVersion: string;
      kind: string;
      labels: string;
    };
  };

  /**
   * A value that is taken when a change to the spec is planned. The rules of that change's gate have it as `before`.
   */
  before?: string;
  restarts?: Restarts;
  operator?: Operator;
  /** Text that says why its operator would not let it be deleted, or else `''`. */
  refusesDelete?: string;
  /** Paths of fields in which git may give a prefix or a pattern, and its operator then writes the whole name. */
  resolves?: string[];
  /** For a status that cannot be dated: how long it must stay ready after a change to the spec. */
  doubt?: {
    seconds: number;
    /** Fields of the spec whose effect the gates can see. */
    unless?: string[];
  };

  storage?: Storage;
  /** True when deleting it destroys data. */
  destroysData?: string;
  /** Built-in steps for this operator, beyond a write and a gate. */
  operation?: 'cloudnative-pg' | 'kubeblocks-cluster' | 'kubeblocks-ops' | 'prometheus';
}

export interface Rule {
  when: string;
  state: 'waiting' | 'stalled' | 'failed';
  /** Text that says what is the matter. */
  why: string;
  /** A name for it, which stays the same when `why` is reworded. */
  code?: string;
  /** Text to show in place of `why` until a stall has lasted. */
  meanwhile?: string;
  /** How long a stall must last before it fails. Default: 60. */
  seconds?: number;
}

/** When its operator restarts its pods. */
export interface Restarts {
  /**
   * Regular expressions for the fields of the spec that cause it, such as `image`. Each covers the fields beneath it.
   */
  fields: string[];
  /** True when its clients are cut off meanwhile. */
  downtime?: string;
  /** Text that says what happens, such as `'restarts its pods, one at a time'`. */
  how: string;
}

/** How to know an upgrade of the operator itself. */
export interface Operator {
  /** A regular expression for its image, without the tag. */
  image: string;
  /** A value that changes once a new operator has looked at the object. */
  seen?: string;
}

export interface Storage {
  /**
   * A list (or lists) of maps, each with `names` (a regular expression), `count` and `size`. A map may also have `whenScaled`, `whenRemoved` and `whenDeleted`, each `'Delete'` or `'Retain'`; `shards`, among which its count is divided; and `primary`, the name of the PVC that a scale-down takes last.
   */
  claims?: string;
  /** A map. A PVC that has another value for one of these labels is not its own. */
  labels?: string;
  /** Who raises a PVC's request: `'operator'` (the default), `'gateplan'` or `'hand'`. */
  grownBy?: string;
  /** In words: how to grow them by hand. */
  route?: string;
}
