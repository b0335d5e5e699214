// A chart is also rendered with a fixed text in the place of all that it makes up. That render depends on git alone,
// and so shows what a generated field is made from, however the chart has encoded or hashed it.
import { gunzipSync, gzipSync } from 'node:zlib';
import { STAND_INS, type StandIn } from '../../plan/generated-parts.js';

const ACTION = /\{\{(?:-?\s*\/\*.*?\*\/)?(?:"(?:\\.|[^"\\\n])*"|`[^`]*`|[^"`])*?}}/gs;
/** Comments, strings, fields and variables are matched too, so that no word inside them is taken for a function. */
const WORD = /\/\*.*?\*\/|"(?:\\.|[^"\\\n])*"|`[^`]*`|[\w$.]+/gs;
const BLOCK = 512;

/** Each takes the arguments of the function that it replaces, also from a pipe. Backticks need no escape in YAML. */
function callsFor({ letters: [first, second, rest], digit, sign, salt, time }: StandIn): Map<string, string> {
  const sized = (head: string, fill: string): string =>
    `printf \`%.[2]*[1]s\` (print \`${head}\` (repeat 65536 \`${fill}\`))`;
  const pem = (label: string, body = ''): string =>
    `\`-----BEGIN ${label}-----%c${first}${body}%[1]c-----END ${label}-----%[1]c\` 10`;
  const pair = `dict \`Cert\` (printf ${pem('CERTIFICATE')}) \`Key\` (printf ${pem('PRIVATE KEY')})`;
  const certificates = ['genCA', 'genSelfSignedCert', 'genSignedCert'].flatMap((name) => [name, `${name}WithKey`]);
  return new Map([
    ['randAlphaNum', sized(first + second + digit, rest)],
    ['randAlpha', sized(first + second, rest)],
    ['randNumeric', sized(digit, digit)],
    ['randAscii', sized(sign, sign)],
    ['randBytes', sized(first, first)],
    ['randInt', `add ${digit}`],
    ['shuffle', `print \`${first}\``],
    ['uuidv4', `(print \`${[8, 4, 4, 4, 12].map((length) => digit.repeat(length)).join('-')}\`)`],
    ['now', `(toDate \`20060102150405\` \`${time}\`)`],
    ['bcrypt', `printf \`${salt}%x\``],
    ['htpasswd', `printf \`%s:${salt}%x\``],
    ['encryptAES', `printf \`${salt}%x.%x\``],
    ['genPrivateKey', `printf ${pem('PRIVATE KEY', '%x')}`],
    ...[...certificates, 'buildCustomCert'].map((name) => [name, pair] as const),
  ]);
}

/** A file of a chart or of its values. Any file may be a template, through `tpl`. */
export function withStandIns(path: string, content: Buffer, which: 0 | 1): Buffer {
  if (path.endsWith('.tgz')) return inArchive(content, (name, file) => withStandIns(name, file, which));
  if (!content.includes('{{')) return content;
  const calls = callsFor(STAND_INS[which]);
  const replaced = (action: string): string => action.replace(WORD, (word) => calls.get(word) ?? word);
  return Buffer.from(content.toString('latin1').replace(ACTION, replaced), 'latin1');
}

/** Only sizes and checksums change in the headers, so no name in the archive ever becomes a path. */
function inArchive(archive: Buffer, rewrite: (name: string, file: Buffer) => Buffer): Buffer {
  let tar: Buffer;
  try {
    tar = gunzipSync(archive);
  } catch {
    return archive;
  }
  const padded = (size: number): number => Math.ceil(size / BLOCK) * BLOCK;
  const blocks: Buffer[] = [];
  let at = 0;
  while (tar[at]) {
    const header = Buffer.from(tar.subarray(at, at + BLOCK));
    const size = Number.parseInt(header.toString('latin1', 124, 136), 8);
    if (!(size >= 0)) return archive;
    const name = header.toString('latin1', 0, 100).replace(/\0.*/s, '');
    const file = rewrite(name, tar.subarray(at + BLOCK, at + BLOCK + size));
    header.write(`${file.length.toString(8).padStart(11, '0')}\0`, 124);
    const sum = header.fill(' ', 148, 156).reduce((total, byte) => total + byte, 0);
    header.write(`${sum.toString(8).padStart(6, '0')}\0`, 148);
    blocks.push(header, Buffer.concat([file], padded(file.length)));
    at += BLOCK + padded(size);
  }
  return gzipSync(Buffer.concat([...blocks, tar.subarray(at)]));
}
