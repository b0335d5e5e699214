import { isUtf8 } from 'node:buffer';
import { GateplanError } from '../../base/problem.js';

const BYTE_ORDER_MARKS: Record<string, string> = { fffe: 'utf-16le', feff: 'utf-16be' };

/** A file's text with LF line ends. The file is UTF-8, unless a byte order mark says UTF-16. */
export function decodeText(bytes: Buffer, file: string): string {
  const encoding = BYTE_ORDER_MARKS[bytes.toString('hex', 0, 2)] ?? 'utf-8';
  let text: string;
  try {
    text = new TextDecoder(encoding, { fatal: true }).decode(bytes);
  } catch {
    const lines = bytes.toString('latin1').split('\n');
    const line = lines.findIndex((one) => !isUtf8(Buffer.from(one, 'latin1'))) + 1;
    throw invalidEncoding(file, line || 1);
  }
  // ASCII saved as UTF-16 with no mark is valid UTF-8, full of zeros.
  const zero = text.indexOf('\0');
  if (zero >= 0) throw invalidEncoding(file, text.slice(0, zero).split('\n').length);
  return text.replace(/\r\n?/g, '\n');
}

function invalidEncoding(file: string, line: number): GateplanError {
  return new GateplanError({
    code: 'invalid-encoding',
    message: 'The file is neither UTF-8 text, nor UTF-16 with a byte order mark.',
    next: 'Save it as UTF-8.',
    origin: { file, line },
  });
}
