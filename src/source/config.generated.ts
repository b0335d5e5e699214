// Generated from schemas/config.schema.json by `npm run generate`.

/** The contents of gateplan.yaml. */
export interface Config {
  /** The version of this format. */
  version?: 1;
  /** @minItems 1 */
  targets: Target[];
  /** More images whose data only one major version can read. They come before the built-in rules. */
  imageRules?: ImageRule[];
  /** What to know of more kinds. They come before the shipped profiles. */
  profiles?: Profile[];
  /** Health checks as Flux writes them. */
  healthCheckExprs?: HealthCheck[];
}

/** Some sources, one cluster and one inventory. */
export interface Target {
  /** Names the target, and its state in the cluster. */
  name: string;
  /** The kubeconfig context of its cluster. */
  context?: string;
  /** For objects that name none. The target's state lives here too. */
  namespace?: string;
  /** @minItems 1 */
  sources: Source[];
  /** Targets that must have this commit's changes, with their gates open, before this one starts. */
  after?: string[];
  /** Maps an operator's name for a member cluster to a kubeconfig context. */
  members?: {
    [k: string]: string;
  };

  /** Accepted risks, each as RISK, RISK:Kind/name or RISK:namespace/Kind/name. */
  allow?: string[];
  /** Differences to leave alone. */
  ignore?: IgnoreRule[];
}

/** Where manifests come from. */
export interface Source {
  /** A file, a folder or a kustomization, relative to gateplan.yaml. */
  path?: string;
  helm?: HelmSource;
}

/** A Helm chart, to be rendered. */
export interface HelmSource {
  /** A folder, relative to gateplan.yaml. With `version`: a name in `repo`, an `oci://` address, or `ALIAS/NAME`. */
  chart: string;
  /** The address of its repository. */
  repo?: string;
  /** The exact version of a chart that is not in git. */
  version?: string;
  /** The release's name. */
  release: string;
  /** The release's namespace. Default: the target's. */
  namespace?: string;
  /** Files of values, relative to gateplan.yaml. A later one wins. */
  values?: string[];
  /** Reach OCI registries without TLS. */
  plainHttp?: boolean;
}

/** Fields that keep their live value, in the diff and in the write alike. */
export interface IgnoreRule {
  /** Default: every kind. */
  kind?: string;
  /** Default: every namespace. */
  namespace?: string;
  /** Default: every name. */
  name?: string;
  /** As a plan shows them, where `*` is any field or item; or JSON pointers. */
  paths?: string[];
  /** Field managers whose fields are left to them. */
  managers?: string[];
}

/** How to tell an image's major version. */
export interface ImageRule {
  /** What findings call it. */
  name: string;
  /** A regular expression for the image without its tag. */
  image: string;
  /** A regular expression for the tag, whose first group is the major version. Default: its leading number. */
  major?: string;
}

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

export interface HealthCheck {
  apiVersion: string;
  kind: string;
  current: string;
  inProgress?: string;
  failed?: string;
}
