import { YamlFault } from './fault.js';

// What a scalar means to kubectl: neither YAML 1.1 nor 1.2, but Go's YAML library followed by a trip through JSON.

/** Integers are bigints and floats are numbers here, because the two are spelled differently as keys. */
export type Scalar = null | boolean | bigint | number | string;

const WORDS = new Map<string, Scalar>([
  ...spellings(true, 'y Y yes Yes YES true True TRUE on On ON'),
  ...spellings(false, 'n N no No NO false False FALSE off Off OFF'),
  ...spellings(null, '~ null Null NULL'),
  ...spellings(Number.NaN, '.nan .NaN .NAN'),
  ...spellings(Number.POSITIVE_INFINITY, '.inf .Inf .INF +.inf +.Inf +.INF'),
  ...spellings(Number.NEGATIVE_INFINITY, '-.inf -.Inf -.INF'),
  ['', null],
]);
const INTEGER = /^([-+]?)(0x[\da-f]+|0o?[0-7]+|0b[01]+|0|[1-9]\d*)$/i;
const FLOAT = /^[-+]?(\.\d+|\d+(\.\d*)?)(e[-+]?\d+)?$/i;
const BASE64 = /^[A-Za-z\d+/]*={0,2}$/;
const INT64_LIMIT = 2n ** 63n;
const CORE_TAG = 'tag:yaml.org,2002:';

function spellings(value: Scalar, words: string): [string, Scalar][] {
  return words.split(' ').map((word) => [word, value]);
}

export function resolvePlain(text: string): Scalar {
  const word = WORDS.get(text);
  if (word !== undefined) return word;
  if (!/^[-+.\d]/.test(text)) return text;
  // After a leading dot, an underscore must stand between digits. Otherwise it may stand anywhere.
  const digits = text.replace(text.startsWith('.') ? /(?<=\d)_(?=\d)/g : /_/g, '');
  return parseInteger(digits) ?? (FLOAT.test(digits) && Number.isFinite(Number(digits)) ? Number(digits) : text);
}

function parseInteger(text: string): bigint | undefined {
  const [, sign, digits] = INTEGER.exec(text.replace(/^0b([-+])/, '$10b')) ?? [];
  if (!digits) return undefined;
  const size = BigInt(digits.replace(/^0(?=\d)/, '0o'));
  if (sign === '-') return size <= INT64_LIMIT ? -size : undefined;
  return size < (sign ? INT64_LIMIT : 2n * INT64_LIMIT) ? size : undefined;
}

/** A tag that kubectl does not know makes a string. */
export function resolveTagged(tag: string, text: string): Scalar {
  const value = resolvePlain(text);
  const checked = (fits: boolean, result = value): Scalar => {
    if (!fits) throw new YamlFault('A value does not fit its !! tag.', 'Remove the tag, or correct the value.');
    return result;
  };
  switch (tag.startsWith(CORE_TAG) ? tag.slice(CORE_TAG.length) : undefined) {
    case 'null':
      return checked(value === null);
    case 'bool':
      return checked(typeof value === 'boolean');
    case 'int':
      return checked(typeof value === 'bigint');
    case 'float':
      return checked(typeof value === 'number' || (typeof value === 'bigint' && value < INT64_LIMIT), Number(value));
    case 'timestamp':
      return checked(/^\d{4}-\d\d?-\d\d?($|[Tt ])/.test(text), text);
    case 'binary': {
      const encoded = text.replaceAll('\n', '');
      return checked(encoded.length % 4 === 0 && BASE64.test(encoded), Buffer.from(encoded, 'base64').toString());
    }
    default:
      return text;
  }
}

export function asValue(scalar: Scalar): Scalar {
  if (typeof scalar !== 'number' && typeof scalar !== 'bigint') return scalar;
  const number = Number(scalar);
  if (!Number.isFinite(number)) throw new YamlFault('Kubernetes has no infinity and no NaN.', 'Quote the value.');
  if (Math.abs(number) <= Number.MAX_SAFE_INTEGER || Math.abs(number) >= 1e21) return number === 0 ? 0 : number;
  const integer = BigInt(String(scalar));
  return integer >= -INT64_LIMIT && integer < INT64_LIMIT ? integer : number;
}

export function asKey(scalar: Scalar): string {
  if (scalar === null || (typeof scalar === 'bigint' && scalar >= INT64_LIMIT)) {
    throw new YamlFault('A key is empty, null or too large a number.', 'Quote the key.');
  }
  return typeof scalar === 'number' ? formatFloat32(Math.fround(scalar)) : String(scalar);
}

/** Go's shortest spelling of a 32-bit float. */
function formatFloat32(value: number): string {
  if (Number.isNaN(value)) return '.nan';
  if (!Number.isFinite(value)) return value > 0 ? '.inf' : '-.inf';
  if (Object.is(value, -0)) return '-0';
  let decimals = 0;
  while (Math.fround(Number(value.toExponential(decimals))) !== value) decimals++;
  const shortest = value.toExponential(decimals);
  const exponent = Number(shortest.split('e')[1]);
  return exponent < -4 || exponent >= 6 ? shortest.replace(/(?<=e[-+])\d$/, '0$&') : String(Number(shortest));
}
