import type { Json } from '../../kube/json.js';
import type { KindRef, KubeObject, ObjectRef } from '../../kube/object.js';

export type DryRun =
  | { type: 'apply'; object: KubeObject; manager?: string }
  /** An apply that is refused with 409 if the object exists. */
  | { type: 'apply-new'; object: KubeObject }
  /** Refused with 409 if the object exists, but only after it is validated. */
  | { type: 'create'; object: KubeObject }
  | { type: 'patch'; ref: ObjectRef; patch: Json }
  | { type: 'delete'; object: KubeObject };

export interface Refusal {
  status: number;
  /** The server may echo the request, so quote the message only through `ClusterReader.redact`. */
  message: string;
  causes: { field?: string; message?: string }[];
}

export type DryRunResult = { accepted: KubeObject; warnings: string[] } | { refused: Refusal };

/** What a read could not show. It is never the same as finding nothing. */
export class Unreadable {
  constructor(readonly reason: string) {}
}

/** All that the planner may learn about the clusters. Nothing here writes, and every read is made only once. */
export interface ClusterReader {
  /** There is no cluster, only what the base commit describes. What that lacks may well exist. */
  isAssumed?: boolean;
  /** An object of git, the inventory or a hold, or one of their namespaces. These are read before planning starts, and again if a dry run finds one changed. */
  live(ref: ObjectRef): KubeObject | undefined;
  /** Whether a namespace of the target is known not to exist. */
  lacksNamespace(name: string): boolean;
  get(ref: ObjectRef, cluster?: string): Promise<KubeObject | undefined | Unreadable>;
  list(kind: KindRef, namespace: string | undefined, cluster?: string): Promise<KubeObject[] | Unreadable>;
  /** Undefined when there is no server to ask. */
  dryRun(request: DryRun, cluster?: string): Promise<DryRunResult | undefined>;
  redact(text: string): string;
}
