// Generated from schemas/config.schema.json by `npm run generate`.

/** The contents of gateplan.yaml. */
export interface Config {
  /** The version of this format. */
  version?: 1;
  /** @minItems 1 */
  targets: Target[];
  /** More images whose data only one major version can read. They come before the built-in rules. */
  imageRules?: ImageRule[];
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
}

/** Where manifests come from. */
export interface Source {
  /** A file or a folder. Written relative to gateplan.yaml; once read, relative to the repository's root. */
  path: string;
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
