// The manifests at or under one path, with each kustomization there rendered.
import { type Listed, listFiles, problemsOf } from './list-files.js';
import { type ParsedManifests, parseManifests } from './parse-manifests.js';
import type { Reading } from './reading.js';
import { decodeText } from './yaml/decode.js';

const FILES_AT_ONCE = 256;

export function faultsOf(error: unknown): ParsedManifests {
  return { manifests: [], errors: problemsOf(error), warnings: [] };
}

export async function* readPath(reading: Reading, path: string): AsyncGenerator<ParsedManifests> {
  reading.paths.add(path);
  const listed = await withoutBases(reading, await listFiles(reading.tree, path));
  for (let start = 0; start < listed.length; start += FILES_AT_ONCE) {
    const batch = listed.slice(start, start + FILES_AT_ONCE);
    yield* await Promise.all(batch.map((one) => readListed(reading, one).catch(faultsOf)));
  }
}

/** A base is deployed through its overlay, and not beside it. */
async function withoutBases(reading: Reading, listed: Listed[]): Promise<Listed[]> {
  const folders = listed.flatMap((one) => ('kustomization' in one ? one.kustomization : []));
  if (folders.length < 2) return listed;
  const { basesOf } = await import('./render/kustomize.js');
  const bases = (await Promise.all(folders.map((folder) => basesOf(reading, folder).catch(() => [])))).flat();
  return listed.filter((one) => !('kustomization' in one) || !bases.includes(one.kustomization.realPath));
}

export async function readListed(reading: Reading, listed: Listed): Promise<ParsedManifests> {
  if ('problems' in listed) return { manifests: [], errors: listed.problems, warnings: [] };
  if ('kustomization' in listed) {
    return (await import('./render/kustomize.js')).renderKustomization(reading, listed.kustomization);
  }
  const text = decodeText(await listed.file.read(), listed.path);
  const encrypted = text.includes('ENC[') && (await import('./render/encrypted-manifests.js'));
  return (
    (encrypted && (await encrypted.readEncrypted(reading, listed.path, text))) || parseManifests(text, listed.path)
  );
}
