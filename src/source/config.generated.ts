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
  /** gateplan's annotations, for objects that a chart makes. They are not written to the cluster. */
  annotate?: AnnotateEntry[];
  /**
   * The image that copies volumes for `gateplan/move-data`. Busybox will do. Default: `debian:13-slim`, whose GNU coreutils also keep holes and extended attributes.
   */
  copyImage?: string;
  /** For a `flux` source: the branch that Flux follows. `apply` moves it forward to the commit. */
  deployBranch?: string;
}

/** Where manifests come from. */
export interface Source {
  /** A file, a folder or a kustomization, relative to gateplan.yaml. */
  path?: string;
  helm?: HelmSource;
  /** The folder that Flux applies first, such as `clusters/home`, or a file of its Kustomizations. */
  flux?: string;
  /** A file, folder, kustomization or chart with Argo CD's Applications. */
  argocd?: string;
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
  /** Leave out the chart's `crds/` folder. */
  skipCrds?: boolean;
  /**
   * Let the chart's `lookup` read the cluster, and have `.Release.IsInstall`, `IsUpgrade` and `Revision` follow Helm.
   */
  lookup?: boolean;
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

/** Annotations for one object. */
export interface AnnotateEntry {
  /** `Kind/name`, or `namespace/Kind/name`. */
  object: string;
  /** They take the place of the object's own, name by name. */
  annotations: {
    [k: string]: string;
  };
}

/** How to tell an image's major version. */
export interface ImageRule {
  /** What findings call it. */
  name: string;
  /** A regular expression for the image without its tag. */
  image: string;
  /** A regular expression for the tag, whose first group is the major version. Default: its leading number. */
  major?: string;
  /** The engine whose version rules hold for it. With none, every change of major version needs a Job. */
  engine?:
    | 'PostgreSQL'
    | 'MySQL'
    | 'MariaDB'
    | 'MongoDB'
    | 'Elasticsearch'
    | 'OpenSearch'
    | 'RabbitMQ'
    | 'Redis'
    | 'Valkey'
    | 'Kafka'
    | 'etcd';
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

export interface HealthCheck {
  apiVersion: string;
  kind: string;
  current: string;
  inProgress?: string;
  failed?: string;
}
