// Generated from schemas/config.schema.json by `npm run generate`.
import type { Profile } from '../plan/profile.generated.js';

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
   * The image that copies volumes for `gateplan/move-data`. Busybox will do. Default: `docker.io/library/debian:13-slim`, whose GNU coreutils also keep holes and extended attributes.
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
   * With `false`, the chart is rendered as a first install, whose `lookup` finds nothing. A change to a chart that depends on that is the risk `unexamined`.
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

export interface HealthCheck {
  apiVersion: string;
  kind: string;
  current: string;
  inProgress?: string;
  failed?: string;
}
