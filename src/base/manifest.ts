import type { Json } from '../kube/json.js';
import type { KubeObject } from '../kube/object.js';
import type { Path } from '../kube/path.js';
import type { Application } from './application.js';
import type { Origin } from './problem.js';

/** An object as git describes it. */
export interface Manifest {
  object: KubeObject;
  origin: Origin;
  /** Fields whose values come, in any way, from what SOPS decrypted or from a Secret. */
  secretPaths?: Path[];
  /** Those of them that only repeat a password of some Secret. */
  copiedPaths?: Path[];
  /** Fields that differ from one render to the next, such as a generated password. */
  unstablePaths?: Path[];
  /**
   * What a second render has in those fields. It shows which part of each is made up.
   * With `standIn`, the two are the renders with the first and the second stand-ins, and depend on git alone.
   */
  secondRender?: { path: Path; value: Json; standIn?: Json }[];
  /** Secret fields that come from a chart's `lookup`, and so may be nowhere in git. */
  lookedUpPaths?: Path[];
  /** The Helm release that rendered it. */
  release?: Release;
  /** What Flux or Argo CD applies it as a part of. */
  application?: Application;
  /** That creates it if it is missing, and never updates or deletes it. */
  isOnlyCreated?: boolean;
  /** SOPS had no key for it, so its secret values are not git's. */
  isSealed?: boolean;
}

export interface Release {
  name: string;
  namespace: string;
  /** For a chart that asks about its release or the cluster: a fingerprint of the chart and its values. */
  inputs?: string;
  /** The revision that it was rendered as. Absent under `lookup: false`. */
  revision?: number;
  readsItsRevision?: boolean;
  /** With no cluster: its chart may call `lookup`. */
  looksUp?: boolean;
  /** With no cluster: the paths at which that found nothing in the base commit. */
  unfound?: string[];
  /** Under `lookup: false`: what its output depends on, and is not told. It is looked for only when the inputs have changed. */
  unanswered?: string[];
  /** Why the cluster did not answer some of its lookups. */
  refused?: string[];
  /** If its render may be kept: a fast hash of all that Helm was given. It is never stored as it is if `hasSecrets`. */
  given?: { hash: string; hasSecrets: boolean };
  /** The fingerprint of the kept render that stands in for Helm's. */
  recalled?: string;
}

/** Its receipt, and its pin, go by this. */
export function releaseKeyOf({ namespace, name }: Release): string {
  return `${namespace}/${name}`;
}
