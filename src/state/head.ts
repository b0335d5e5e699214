// The head is the one ConfigMap that changes. Writing it is what commits a save.
import type { Cluster } from '../cluster/cluster.js';
import { isJsonObject } from '../kube/json.js';
import { Kinds } from '../kube/kinds.js';
import type { KubeObject, ObjectRef } from '../kube/object.js';
import { damaged, foreign } from './failures.js';
import { parse, VERSION, versioned } from './formats.js';
import type { Part } from './parts.js';
import { STATE_LABEL, type StateRef, stateName } from './state-ref.js';

export interface Parts {
  inventory: Part;
  /** The journal, holds, receipts and history. */
  records: Part;
  plan?: Part;
  renders?: Part;
}

export interface Head {
  object: KubeObject;
  /** Unique to one save: the store that made it, a colon, and a serial number. */
  save: string;
  parts: Parts;
}

export function headRef(ref: StateRef): ObjectRef {
  return { ...Kinds.ConfigMap, namespace: ref.namespace, name: stateName(ref) };
}

export async function readHead(cluster: Cluster, ref: StateRef): Promise<Head | undefined> {
  const object = await cluster.get(headRef(ref));
  if (!object) return undefined;
  if (object.metadata.labels?.[STATE_LABEL] !== ref.name) throw foreign(ref);
  const { data, binaryData } = object as { data?: { head?: string }; binaryData?: Record<string, string> };
  const { save, parts } = versioned<Partial<Head>>(ref, 'state', parse(data?.head ?? ''));
  if (typeof save !== 'string' || !parts?.inventory || !parts.records || !Object.values(parts).every(isPart)) {
    throw damaged(ref, 'state', 'its list of parts is incomplete');
  }
  for (const [name, part] of Object.entries(parts)) part.inline = binaryData?.[name];
  return { object, save, parts };
}

function isPart(part: unknown): boolean {
  if (!isJsonObject(part)) return false;
  const { sha256, chunks = [] } = part;
  return typeof sha256 === 'string' && Array.isArray(chunks) && chunks.every((name) => typeof name === 'string');
}

/** With a `previous` head, it carries that one's resourceVersion, and whatever others added to its metadata. */
export function headObject(ref: StateRef, save: string, parts: Parts, previous: Head | undefined): KubeObject {
  const present = Object.entries(parts).filter((entry): entry is [string, Part] => entry[1] !== undefined);
  const listed = Object.fromEntries(present.map(([name, { sha256, chunks }]) => [name, { sha256, chunks }]));
  const fresh = { namespace: ref.namespace, name: stateName(ref), labels: { [STATE_LABEL]: ref.name } };
  return {
    ...Kinds.ConfigMap,
    metadata: { ...(previous?.object.metadata ?? fresh), managedFields: undefined },
    data: { head: JSON.stringify({ version: VERSION, save, parts: listed }) },
    binaryData: Object.fromEntries(present.map(([name, { inline }]) => [name, inline])),
  };
}

export function chunksOf(parts: Parts | undefined): string[] {
  return [parts?.inventory, parts?.records, parts?.plan, parts?.renders].flatMap((part) => part?.chunks ?? []);
}
