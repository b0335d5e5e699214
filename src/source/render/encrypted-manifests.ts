import { type ParsedManifests, parseManifests } from '../parse-manifests.js';
import type { Reading } from '../reading.js';
import { parseDocuments } from '../yaml/documents.js';
import { differingPaths } from './differences.js';
import { decrypt } from './sops.js';

/** Undefined if the file is not encrypted. */
export async function readEncrypted(
  reading: Reading,
  file: string,
  text: string,
): Promise<ParsedManifests | undefined> {
  const decrypted = await decrypt(reading, file, text);
  if (!decrypted) return undefined;
  const parsed = parseManifests(decrypted.plain.toString(), file);
  const decoys = parseManifests(decrypted.decoy.toString(), file).manifests;
  // Lines are those of the file in git, where each document also has SOPS's own notes.
  const origins = [...parseDocuments(text, file)].map((one) => (one.type === 'document' ? one.originOf([]) : { file }));
  const manifests = parsed.manifests.map(({ object }, index) => ({
    object,
    isSealed: decrypted.isSealed || undefined,
    origin: (origins.length === parsed.manifests.length && origins[index]) || { file },
    secretPaths: differingPaths(object, decoys.length === parsed.manifests.length ? decoys[index]?.object : undefined),
  }));
  return { ...parsed, manifests };
}
