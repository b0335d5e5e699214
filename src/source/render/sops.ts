// Files encrypted with SOPS.

import { createHash } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { GateplanError } from '../../base/problem.js';
import { isJsonObject, type Json, leavesOf, own } from '../../kube/json.js';
import type { Reading } from '../reading.js';
import { makeScratch } from '../scratch.js';
import { valuesIn } from '../yaml/documents.js';
import { asYaml, decoyOf, type WithDecoy } from './decoys.js';
import { renderFailure } from './failure.js';
import { requireProgram, run } from './programs.js';

export interface Decrypted extends WithDecoy<Buffer> {
  /** There was no key, and its values are stand-ins. */
  isSealed?: boolean;
}

type Format = 'yaml' | 'json' | 'dotenv' | 'ini' | 'binary';

const CIPHERTEXT = /^ENC\[AES256_GCM,.*type:(\w+)]$/;
const IDENTITY = /^(apiVersion|kind|metadata\.(name|namespace))$/;
const GIVE_KEY =
  'Give this process a key for the file, as you would give sops: for age, in SOPS_AGE_KEY or SOPS_AGE_KEY_FILE.';
const SETTING = /^([^=\n]+=)(.*)$/gm;

/** Undefined if the file is not encrypted. */
export async function decrypt(reading: Reading, file: string, text: string): Promise<Decrypted | undefined> {
  if (!text.includes('ENC[AES256_GCM,')) return undefined;
  const documents = valuesIn(text, file);
  const format = formatOf(file, text, documents);
  if (!format) return undefined;
  const isStructured = format === 'yaml' || format === 'json';
  const encrypted = documents.map((document) => (isJsonObject(document) ? { ...document, sops: undefined } : document));

  let isSealed = false;
  const plain = await runSops(reading, file, text, format).catch((error) => {
    if (!reading.mayLackKeys || !isStructured || encrypted.some(hidesItsIdentity)) throw error;
    isSealed = true;
    return asYaml(encrypted.map((document) => replaceSecrets(document, document, standIn)));
  });
  const swap = (value: Json): Json => {
    for (const secret of leavesOf(value)) reading.secrets.add(secret);
    return decoyOf(value);
  };
  if (isStructured) {
    const values = valuesIn(plain.toString(), file);
    return {
      plain,
      isSealed,
      decoy: asYaml(values.map((value, index) => replaceSecrets(encrypted[index], value, swap))),
    };
  }
  const whole = plain.toString();
  const decoy = format === 'binary' ? swap(whole) : whole.replace(SETTING, (_, key, value) => key + swap(value));
  return { plain, decoy: Buffer.from(String(decoy)) };
}

/** Stand-ins tell two commits apart, but a cluster would differ from them in every value. */
export async function refuseSealed({ renderContext }: Reading, file: string): Promise<void> {
  if (!(await renderContext()).cluster) return;
  throw new GateplanError({
    code: 'render-failed',
    message: 'sops could not decrypt it.',
    next: GIVE_KEY,
    origin: { file },
  });
}

function formatOf(file: string, text: string, [first]: Json[]): Format | undefined {
  if (/^sops_mac=ENC\[/m.test(text)) return 'dotenv';
  if (/^\[sops]$/m.test(text)) return 'ini';
  if (!isJsonObject(first) || !isEncrypted(first)) return undefined;
  if (!/^\s*\{/.test(text)) return 'yaml';
  return /\.json$/i.test(file) || !first.data || Object.keys(first).length > 2 ? 'json' : 'binary';
}

/** A SopsSecret is meant to reach the cluster encrypted, for its operator. */
function isEncrypted({ sops, kind }: { sops?: Json; kind?: Json }): boolean {
  return isJsonObject(sops) && sops.mac !== undefined && kind !== 'SopsSecret';
}

async function runSops({ env }: Reading, file: string, text: string, format: Format): Promise<Buffer> {
  const program = requireProgram('sops', env, file);
  const { dir, remove } = makeScratch();
  try {
    writeFileSync(join(dir, 'encrypted'), text);
    const args = ['--decrypt', `--input-type=${format}`, `--output-type=${format}`, 'encrypted'];
    const outcome = await run(program, args, dir, env);
    if ('output' in outcome) return outcome.output;
    const next = /MAC mismatch|message authentication/i.test(outcome.failure)
      ? 'The file was edited without sops. Restore it, and edit it with sops.'
      : GIVE_KEY;
    throw renderFailure({ program: 'sops', file, stderr: outcome.failure, scratch: dir, values: [], next });
  } finally {
    remove();
  }
}

const isCiphertext = (value: unknown): boolean => typeof value === 'string' && CIPHERTEXT.test(value);

function hidesItsIdentity(document: Json): boolean {
  return isJsonObject(document) && isCiphertext(document.kind);
}

/** Replaces what was encrypted, except for what names the object: that is shown in any case. */
function replaceSecrets(encrypted: unknown, plain: Json, replace: (value: Json) => Json, path = ''): Json {
  if (isCiphertext(encrypted)) return IDENTITY.test(path) ? plain : replace(plain);
  if (Array.isArray(plain)) {
    // SOPS keeps a comment in a list as an item.
    const items = [encrypted].flat().filter((item) => !/^ENC\[.*type:comment]$/.test(String(item)));
    return plain.map((item, index) => replaceSecrets(items[index], item, replace, `${path}[]`));
  }
  if (!isJsonObject(plain) || !isJsonObject(encrypted)) return plain;
  const fields = Object.entries(plain).flatMap(([key, value]) =>
    value === undefined
      ? []
      : [[key, replaceSecrets(own(encrypted, key), value, replace, path ? `${path}.${key}` : key)]],
  );
  return Object.fromEntries(fields);
}

/** It changes when the ciphertext does, and is valid base64. */
function standIn(ciphertext: Json): Json {
  const hash = createHash('sha256').update(String(ciphertext)).digest();
  const type = CIPHERTEXT.exec(String(ciphertext))?.[1];
  return type === 'bool' ? true : type === 'int' || type === 'float' ? hash.readUInt16BE() : hash.toString('base64');
}
