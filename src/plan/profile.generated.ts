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
  /** The labels of its own objects, each as a map. They become the variables `pods`, `jobs` and `claims`. */
  owns?: {
    jobs?: string;
    pods?: string;
    claims?: string;
  };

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
  operation?: 'cloudnative-pg' | 'kubeblocks-cluster' | 'kubeblocks-ops';
}

export interface Rule {
  when: string;
  state: 'waiting' | 'stalled' | 'failed';
  /** Text that says what is the matter. */
  why: string;
  /** How long a stall must last before it fails. Default: 60. */
  seconds?: number;
}

export interface Storage {
  /** A list (or lists) of maps, each with `names` (a regular expression), `count` and `size`. */
  claims?: string;
  /** Who raises a claim's request: `'operator'` (the default), `'gateplan'` or `'hand'`. */
  grownBy?: string;
  /** In words: how to grow them by hand. */
  route?: string;
}
