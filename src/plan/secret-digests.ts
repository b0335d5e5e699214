// A chart may put a fast hash of a password, or the start of one, in any field and under any name.
import { hash } from 'node:crypto';
import { MASK } from './secrets.js';

const ALGORITHMS = ['md5', 'sha1', 'sha256', 'sha512'];
const HEX = /[\da-f]{6,}/gi;
/** So many digits are searched for anywhere in a run. Fewer would be found there by chance, and must be all of it. */
const PREFIX = 8;
const PREFIX_LENGTHS = [6, 7, PREFIX];

/** Masks each run of digits that holds a hash of one of these values. */
export function digestMaskFor(values: string[]): (text: string) => string {
  let known: Set<string> | undefined;
  const isDigest = (run: string): boolean => {
    known ??= new Set([...new Set(values)].flatMap(digestsOf));
    if (known.has(run)) return true;
    for (let at = 0; at + PREFIX <= run.length; at++) if (known.has(run.slice(at, at + PREFIX))) return true;
    return false;
  };
  return (text) =>
    values.length === 0 ? text : text.replace(HEX, (run) => (isDigest(run.toLowerCase()) ? MASK : run));
}

function digestsOf(value: string): string[] {
  return [value, `${value}\n`, Buffer.from(value).toString('base64')].flatMap((spelling) => [
    String(adler32(spelling)),
    ...ALGORITHMS.map((name) => hash(name, spelling)).flatMap((hex) => PREFIX_LENGTHS.map((end) => hex.slice(0, end))),
  ]);
}

function adler32(text: string): number {
  let [low, high] = [1, 0];
  for (const byte of Buffer.from(text)) {
    low = (low + byte) % 65521;
    high = (high + low) % 65521;
  }
  return high * 65536 + low;
}
