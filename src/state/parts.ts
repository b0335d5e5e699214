// A part of the state is gzipped JSON. It lies in the head while it is small, and in chunks once it is not.
import { createHash } from 'node:crypto';
import { promisify } from 'node:util';
import { gunzip, gzip } from 'node:zlib';
import type { Cluster } from '../cluster/cluster.js';
import { Kinds } from '../kube/kinds.js';
import type { KubeObject, ObjectRef } from '../kube/object.js';
import { damaged } from './failures.js';
import { type StateRef, stateName } from './state-ref.js';

export interface Part {
  /** Of the compressed bytes. */
  sha256: string;
  /** Base64. */
  inline?: string;
  /** The names of ConfigMaps, in order. */
  chunks?: string[];
}

export interface Packed {
  part: Part;
  /** The content of each chunk, by name. */
  chunks: Map<string, Buffer>;
}

/** The head is rewritten at every save, so it stays far below a ConfigMap's limit of 1 MiB. */
const INLINE_BYTES = 48 * 1024;
const CHUNK_BYTES = 512 * 1024;

export async function pack(ref: StateRef, text: string): Promise<Packed> {
  // Most of a large part is uids and hashes, which a higher level only takes longer over.
  const bytes = await promisify(gzip)(text, { level: 3 });
  const sha256 = hashOf(bytes);
  if (bytes.length <= INLINE_BYTES) return { part: { sha256, inline: bytes.toString('base64') }, chunks: new Map() };
  const pieces = Array.from({ length: Math.ceil(bytes.length / CHUNK_BYTES) }, (_, index) => {
    const piece = bytes.subarray(index * CHUNK_BYTES, (index + 1) * CHUNK_BYTES);
    // No target's name has a dot, so this is never another target's head.
    return [`${stateName(ref)}.${hashOf(piece).slice(0, 24)}`, piece] as const;
  });
  return { part: { sha256, chunks: pieces.map(([name]) => name) }, chunks: new Map(pieces) };
}

export async function unpack(cluster: Cluster, ref: StateRef, what: string, part: Part): Promise<string> {
  const readChunk = async (name: string): Promise<Buffer> => {
    const chunk = await cluster.get(chunkRef(ref, name));
    if (!chunk) throw damaged(ref, what, `its ConfigMap ${name} is missing`);
    return contentOf(chunk);
  };
  const bytes = part.chunks
    ? Buffer.concat(await Promise.all(part.chunks.map(readChunk)))
    : Buffer.from(part.inline ?? '', 'base64');
  if (hashOf(bytes) !== part.sha256) throw damaged(ref, what, 'it does not match its checksum');
  const text = await promisify(gunzip)(bytes).catch(() => {
    throw damaged(ref, what, 'it cannot be decompressed');
  });
  return text.toString();
}

export function chunkRef({ namespace }: StateRef, name: string): ObjectRef {
  return { ...Kinds.ConfigMap, namespace, name };
}

export function contentOf(chunk: KubeObject): Buffer {
  return Buffer.from((chunk.binaryData as { chunk?: string } | undefined)?.chunk ?? '', 'base64');
}

function hashOf(bytes: Buffer): string {
  return createHash('sha256').update(bytes).digest('hex');
}
