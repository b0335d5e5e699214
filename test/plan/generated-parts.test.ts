import { expect, test } from 'vitest';
import { hasFixedPart, STAND_INS, withLiveParts } from '../../src/plan/generated-parts.js';
import { seeded } from '../helpers/seeded.js';

const { randomBytes, randomInt, randomUUID } = seeded();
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

const pemOf = (body: string) => `-----BEGIN CERTIFICATE-----\n${body}\n-----END CERTIFICATE-----`;
const TWINS = new Map<() => string, string[]>([
  [word, ['Qz7'.padEnd(24, 'x'), 'Wv8'.padEnd(24, 'y')]],
  [MAKERS.randNumeric, ['7'.repeat(12), '8'.repeat(12)]],
  [MAKERS.randBytes, ['Q'.repeat(32), 'W'.repeat(32)]],
  [MAKERS.randAscii, ['~'.repeat(32), '^'.repeat(32)]],
  [MAKERS.uuidv4, ['7', '8'].map((digit) => randomUUID().replace(/\w/g, digit))],
  [MAKERS.htpasswd, STAND_INS.map(({ salt }) => `${salt}70`)],
  [MAKERS.now, ['2011-01-03T04:05:06.000Z', '2022-12-28T17:18:19.000Z']],
  [pem, ['Q', 'W'].map(pemOf)],
]);
const FOUND = { isStrict: false, isStale: () => false };

/** `made`: the live value's made-up parts. */
function merge(was: (...parts: string[]) => any, is = was, make: () => string = word, isStrict = false) {
  const parts = () => [make(), make()];
  const made = parts();
  const twins: any = TWINS.get(make)?.map((twin) => is(twin, twin));
  return { made, live: was(...made), ...withLiveParts(is(...parts()), twins, was(...made), { ...FOUND, isStrict }) };
}

test.for(Object.entries(MAKERS))('what %s makes is kept, with or without an edit on another line', ([, make]) => {
  const file = (host: string) => (salt: string) => `[app]\nsalt = ${salt}\nhost = ${host}\n`;
  for (let round = 0; round < 200; round++) {
    for (const text of [(part: string) => part, file('old')]) {
      const { value, live, isLost } = merge(text, text, make, round % 2 === 0);
      expect({ value, isLost }).toEqual({ value: live, isLost: false });
    }
    const { value, made, isLost } = merge(file('old'), file('new'), make, round % 2 === 0);
    expect({ value, isLost }).toEqual({ value: file('new')(made[0]), isLost: false });
  }
});

test.for(Object.entries(MAKERS))('what %s makes is kept in a chart that fails with stand-ins', ([, make]) => {
  const file = (host: string) => (salt: string) => `[app]\nsalt = ${salt}\nhost = ${host}\n`;
  const alone = (part: string) => part;
  for (let round = 0; round < 200; round++)
    for (const [was, is] of [
      [alone, alone],
      [file('old'), file('old')],
      [file('old'), file('new')],
    ]) {
      const [made, own] = [make(), is(make())];
      const { value, isLost } = withLiveParts(own, [own, is(make())], was(made), FOUND);
      expect({ value, isLost }).toEqual({ value: is(made), isLost: false });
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
  for (const isStrict of [false, true]) {
    const { value, made, isLost } = merge(was, is, word, isStrict);
    expect({ value, isLost }).toEqual({ value: is(...made), isLost: false });
  }
});

test.for<[string, (part: string, note: string) => string]>([
  ['before', (part, note) => `# ${note}\n${part}\n`],
  ['after', (part, note) => `${part}\n# ${note}\n`],
  ['on the line of', (part, note) => `${note} ${part}`],
])('an edit %s a key, a hash or an id keeps it', ([, text]) => {
  for (const make of [pem, MAKERS.htpasswd, MAKERS.uuidv4])
    for (let round = 0; round < 50; round++)
      for (const is of [(part: string) => text(part, 'shop02'), (part: string) => part]) {
        const { value, made, isLost, isCut } = merge((part) => text(part, 'shop01'), is, make, true);
        expect({ value, isLost, isCut }).toEqual({ value: is(made[0]), isLost: false, isCut: false });
      }
});

test('a sign that goes from beside randAscii is never taken for a piece of it', () => {
  for (let round = 0; round < 200; round++) {
    const { isLost } = merge(
      (part) => `word=!${part}\nhost=a`,
      (part) => `word=${part}\nhost=b`,
      MAKERS.randAscii,
      true,
    );
    expect(isLost).toBe(true);
  }
});

test('a value that someone chose by hand is kept too', () => {
  const file = (salt: string, host: string) => `salt = ${salt}\nhost = ${host}`;
  const { value } = withLiveParts(
    file(word(), 'new'),
    [file(word(), 'new'), file(word(), 'new')],
    file('by-hand!', 'old'),
    FOUND,
  );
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

test.for([
  ['/6NVTAJsNqvySG4gYYFRiLNoAXD3IN2v1QCHzomOONA=', '/eqBKdfN2GZupi6tQY0hONxZ1Sw4WRsWPDwUe6jHKb4='],
  ['2DyqiwU1pSq0fO96fFSOxgdJRoSl/6VlJTKxU+/2Y+s=', '0x9KrwCPmZztVtpKP7uPvMcQsuq7lu2nU91jA7stG+s='],
])('two renders that start or end alike by chance keep the live value: %s', (renders) => {
  const file = (salt: string, host: string) => `salt = ${salt}\nhost = ${host}\n`;
  const made = 'L0SJVwLtm0GRxctrg9N2CEy1YHnrpgwxvLfbtKo6UG0=';
  const [own, other] = renders.map((salt) => file(salt, 'new'));
  const merged = withLiveParts(own, [own, other], file(made, 'old'), FOUND);
  expect(merged).toMatchObject({ value: file(made, 'new'), isLost: false });
});
