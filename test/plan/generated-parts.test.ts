import { randomBytes, randomInt, randomUUID } from 'node:crypto';
import { expect, test } from 'vitest';
import { hasFixedPart, withLiveParts } from '../../src/plan/generated-parts.js';

const from = (signs: string, length: number) => () =>
  Array.from({ length }, () => signs[randomInt(signs.length)]).join('');
const ALNUM = 'abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789';
const word = from(ALNUM, 24);
const pem = () =>
  `-----BEGIN CERTIFICATE-----\nMIIDFTCC/Af2g\n${randomBytes(45).toString('base64')}\n-----END CERTIFICATE-----`;
const MAKERS = {
  randAlphaNum: word,
  randNumeric: from('0123456789', 12),
  randBytes: () => randomBytes(32).toString('base64'),
  randAscii: from(String.fromCharCode(...Array.from({ length: 95 }, (_, at) => 32 + at)), 32),
  uuidv4: () => randomUUID(),
  htpasswd: () => `$2a$10$${from(`${ALNUM}./`, 53)()}`,
  now: () => new Date(randomInt(2 ** 41)).toISOString(),
  genCA: pem,
};

/** `made`: the live value's made-up parts. */
function merge(was: (...parts: string[]) => any, is = was, make: () => string = word) {
  const parts = () => [make(), make()];
  const made = parts();
  return { made, live: was(...made), ...withLiveParts(is(...parts()), is(...parts()), was(...made)) };
}

test.for(Object.entries(MAKERS))('what %s makes is kept, with or without an edit on another line', ([, make]) => {
  const file = (host: string) => (salt: string) => `[app]\nsalt = ${salt}\nhost = ${host}\n`;
  for (let round = 0; round < 200; round++) {
    for (const text of [(part: string) => part, file('old')]) {
      const { value, live, isLost } = merge(text, text, make);
      expect({ value, isLost }).toEqual({ value: live, isLost: false });
    }
    const { value, made, isLost } = merge(file('old'), file('new'), make);
    expect({ value, isLost }).toEqual({ value: file('new')(made[0]), isLost: false });
  }
});

test.for<[string, (...parts: string[]) => any, (...parts: string[]) => any]>([
  ['a host', (p) => `postgres://app:${p}@db/shop`, (p) => `postgres://app:${p}@new-db/shop`],
  ['a user', (p) => `postgres://app:${p}@db/shop`, (p) => `postgres://shop:${p}@db/shop`],
  ['an option that goes', (p) => `url=${p}?ssl=off`, (p) => `url=${p}`],
  ['quotes that go', (p) => `salt: "${p}"\n`, (p) => `salt: ${p}\n`],
  ['a line that goes', (p) => `salt = ${p}\ndebug = on\nport = 1`, (p) => `salt = ${p}\nport = 1`],
  ['JSON', (p, q) => JSON.stringify({ one: p, on: 1, two: q }), (p, q) => JSON.stringify({ one: p, on: 2, two: q })],
  [
    'sections that swap',
    (p, q) => `[a]\nkey = ${p}\n[b]\nkey = ${q}\n`,
    (p, q) => `[b]\nkey = ${q}\n[a]\nkey = ${p}\n`,
  ],
  ['arguments', (p) => ['--token', p, '--port=1'], (p) => ['--debug', '--token', p, '--port=2']],
  ['a list with no keys', (p) => [{ user: 'a', word: p }], (p) => [{ user: 'b' }, { user: 'a', word: p }]],
])('an edit of %s arrives, with the live parts', ([, was, is]) => {
  const { value, made, isLost } = merge(was, is);
  expect({ value, isLost }).toEqual({ value: is(...made), isLost: false });
});

test('a value that someone chose by hand is kept too', () => {
  const file = (salt: string, host: string) => `salt = ${salt}\nhost = ${host}`;
  const { value } = withLiveParts(file(word(), 'new'), file(word(), 'new'), file('by-hand!', 'old'));
  expect(value).toBe(file('by-hand!', 'new'));
});

test('a new made-up line gets a value of its own', () => {
  const { value, made, isLost } = merge(
    (p) => `[a]\nkey = ${p}\n`,
    (p, q) => `[a]\nkey = ${p}\n[b]\nkey = ${q}\n`,
  );
  expect(isLost).toBe(false);
  expect(String(value).split(made[0])).toEqual(['[a]\nkey = ', expect.stringMatching(/^\n\[b]\nkey = \w{24}\n$/)]);
});

test('a part whose setting is renamed is lost, and that is said', () => {
  expect(
    merge(
      (p) => `salt = ${p}\n`,
      (p) => `pepper = ${p}\n`,
    ).isLost,
  ).toBe(true);
});

test('only text of git’s is a fixed part', () => {
  expect(hasFixedPart(`${pem()}\n`, `${pem()}\n`)).toBe(false);
  expect(hasFixedPart(`salt=${word()}`, `salt=${word()}`)).toBe(true);
});
