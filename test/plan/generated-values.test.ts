import { expect, test } from 'vitest';
import { STAND_INS } from '../../src/plan/generated-parts.js';
import { emptyState } from '../../src/plan/target-state.js';
import { originsIn, originsPlannedIn } from '../../src/planner/desired/generated-origins.js';
import { adoptGeneratedValues, madeFromOf } from '../../src/planner/desired/generated-values.js';
import { seeded } from '../helpers/seeded.js';

const { randomBytes, randomInt, randomUUID } = seeded();
const from = (signs: string, length: number) => () =>
  Array.from({ length }, () => signs[randomInt(signs.length)]).join('');
const ALNUM = 'abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789';
/** Which stand-in a render is for, if any. */
let turn: 0 | 1 | undefined;
const maker =
  (real: () => string, ...standIns: string[]) =>
  () =>
    turn === undefined ? real() : standIns[turn];
const wordOf = (length: number) => maker(from(ALNUM, length), 'Qz7'.padEnd(length, 'x'), 'Wv8'.padEnd(length, 'y'));
const word = wordOf(16);
const digits = maker(from('0123456789', 8), '77777777', '88888888');
const bcrypt = (password: string) =>
  maker(
    () => `$2a$10$${from(ALNUM, 53)()}`,
    ...STAND_INS.map(({ salt }) => salt + Buffer.from(password).toString('hex')),
  )();
const now = maker(
  () => new Date(randomInt(2 ** 41)).toISOString(),
  '2011-01-03T04:05:06.000Z',
  '2022-12-28T17:18:19.000Z',
);
const MADE = 'Qw3rTy7uIo9pAs1d';
const ref = { apiVersion: 'v1', kind: 'Secret', name: 's', namespace: 'shop' };
const encode = (text: string) => Buffer.from(text).toString('base64');

function desiredOf(render: () => string): any {
  const path = ['data', 'v'];
  const [standIn, value, own] = ([0, 1, undefined] as const).map((which) => {
    turn = which;
    return encode(render());
  });
  return {
    key: 's',
    ref,
    manifest: { data: { v: own } },
    unstablePaths: [path],
    secondRender: [{ path, value, standIn }],
  };
}

/** `item`: what the inventory has, or null before a takeover. `earlier`: the render that it has a record of. */
function adopt(was: string, render: () => string, situation: any = {}) {
  const {
    manager = 'gateplan',
    item = {},
    steps,
    earlier = () => was.replace(MADE, word()).replace('12345678', digits()),
  } = situation;
  const one = desiredOf(render);
  const managedFields = [{ manager, fieldsV1: { 'f:data': { 'f:v': {} } } }];
  const live: any = { ...ref, metadata: { managedFields }, data: { v: encode(was) } };
  const state = emptyState();
  if (item)
    state.inventory.set('s', { object: ref, generatedKeys: ['v'], madeFrom: madeFromOf(desiredOf(earlier)), ...item });
  adoptGeneratedValues(
    new Map([['s', one]]),
    () => live,
    steps ? originsPlannedIn(steps) : originsIn(state, () => live),
  );
  const asks = Boolean(one.remadePaths);
  return { value: Buffer.from(one.manifest.data.v, 'base64').toString(), asks, keptAsFound: one.keptAsFound };
}

test.for<[string, (part: string) => string]>([
  [`${MADE}\nold-static-token\n`, (part) => `${part}\n`],
  [`${MADE}\nsignup=on\n`, (part) => `${part}\n`],
  [`admin:${MADE}`, (part) => part],
  [`tok=legacy_${MADE}\n`, (part) => `tok=${part}\n`],
  [`eu-staging-${MADE}`, (part) => `eu-${part}`],
])('text that git removes from %j goes, with consent, and the made-up part stays', ([was, is]) => {
  expect(adopt(was, () => is(word()))).toMatchObject({ value: is(MADE), asks: true });
});

test.for<[string, () => string, RegExp]>([
  [`id=old${MADE}\n`, () => `id=new${word()}\n`, /^id=new\w{16}\n$/],
  [`${MADE}old`, () => `${word()}new`, /^\w{16}new$/],
  [`old${MADE}`, word, /^\w{16}$/],
  [`v1${MADE}`, () => `v2${word()}`, /^v2\w{16}$/],
  [`v1${MADE}\nhost=a`, () => `v2${word()}\nhost=b`, /^v2\w{16}\nhost=b$/],
  ['staging12345678', () => `prod${digits()}`, /^prod\d{8}$/],
])('another word joined to %j arrives, with consent', ([was, render, expected]) => {
  expect(adopt(was, render)).toMatchObject({ value: expect.stringMatching(expected), asks: true });
});

test('a literal gives way to a made-up value, with consent', () => {
  const adopted = adopt('changeme', word, { item: { generatedKeys: [], madeFrom: undefined } });
  expect(adopted).toMatchObject({ value: expect.stringMatching(/^\w{16}$/), asks: true });
});

test('a value that was set by hand or adopted stays whole, also once gateplan owns it', () => {
  const value = `mine:${MADE}`;
  const { keptAsFound } = adopt(value, word, { item: null });
  for (const situation of [{ manager: 'kubectl-patch' }, { item: null }, { item: { keptAsFound } }, { steps: [] }])
    expect(adopt(value, word, { ...situation, earlier: word })).toEqual({
      value,
      asks: false,
      keptAsFound: ['data.v'],
    });
});

test.for(['Qw3rTy7uIo', `${MADE}Zx81`, 'by hand!'])('the password %s, of another length, stays', (value) => {
  expect(adopt(value, word, { earlier: word })).toMatchObject({ value, asks: false });
  expect(adopt(value, word, { item: { madeFrom: undefined } })).toEqual({
    value,
    asks: false,
    keptAsFound: ['data.v'],
  });
});

test('an edit that was made to the live value first keeps that value', () => {
  const situation = { manager: 'kubectl-patch', earlier: () => `v1${word()}` };
  expect(adopt(`v2${MADE}`, () => `v2${word()}`, situation)).toMatchObject({ value: `v2${MADE}`, asks: false });
});

test('with no record, other letters on a live part are said', () => {
  const value = `v1${MADE}`;
  const adopted = adopt(value, () => `v2${word()}`, { item: { madeFrom: undefined } });
  expect(adopted).toEqual({ value, asks: false, keptAsFound: ['data.v'] });
});

test('a new length, or the removal of a made-up line, needs consent', () => {
  expect(adopt(MADE, wordOf(24))).toMatchObject({ value: expect.stringMatching(/^\w{24}$/), asks: true });
  const earlier = () => `one=${word()}\ntwo=${word()}\n`;
  const adopted = adopt(`one=${MADE}\ntwo=${word()}\n`, () => `one=${word()}\n`, { earlier });
  expect(adopted).toMatchObject({ value: `one=${MADE}\n`, asks: true });
});

test("a hash is made anew, unasked, unless the record shows that it is of git's password", () => {
  const file = (ann: string, bob: string) => () => `ann:${bcrypt(ann)}\nbob:${bcrypt(bob)}\n`;
  const earlier = file('one', 'two');
  const live = earlier();
  expect(adopt(live, earlier, { earlier })).toMatchObject({ value: live, asks: false });
  for (const { value, asks } of [
    adopt(live, file('two', 'one'), { earlier }),
    adopt(live, earlier, { item: { madeFrom: undefined } }),
  ])
    expect([value.split('\n')[0] === live.split('\n')[0], asks]).toEqual([false, false]);
});

test('an edit inside base64 keeps the made-up part', () => {
  const url = (host: string, password: string) => encode(`postgres://app:${password}@${host}/shop`);
  const adopted = adopt(url('db', MADE), () => url('new-db', word()), { earlier: () => url('db', word()) });
  expect(adopted).toMatchObject({ value: url('new-db', MADE), asks: false });
});

test('a time is no password', () => {
  const earlier = () => `v1.2-${now()}`;
  expect(adopt(earlier(), () => `v1.3-${now()}`, { earlier })).toMatchObject({
    value: expect.stringMatching(/^v1\.3-/),
    asks: false,
  });
});

test.for<[string, () => string]>([
  ['a word', () => `${word()}\n`],
  ['a prefix', () => `id=new${word()}`],
  ['a number', () => `prod${digits()}`],
  ['base64', maker(() => randomBytes(32).toString('base64'), 'QQQ', 'WWW')],
  ['a uuid', maker(() => `${randomUUID()}\n`, ...['7', '8'].map((digit) => `${randomUUID().replace(/\w/g, digit)}\n`))],
  ['a time', now],
])('an unchanged chart with %s changes nothing', ([, render]) => {
  for (let round = 0; round < 100; round++) {
    const value = render();
    for (const item of [{}, { madeFrom: undefined }])
      expect(adopt(value, render, { earlier: render, item })).toEqual({ value, asks: false, keptAsFound: undefined });
  }
});
