import { randomBytes, randomInt, randomUUID } from 'node:crypto';
import { expect, test } from 'vitest';
import { emptyState } from '../../src/plan/target-state.js';
import { originsIn, originsPlannedIn } from '../../src/planner/desired/generated-origins.js';
import { adoptGeneratedValues } from '../../src/planner/desired/generated-values.js';

const from = (signs: string, length: number) => () =>
  Array.from({ length }, () => signs[randomInt(signs.length)]).join('');
const word = from('abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789', 16);
const digits = from('0123456789', 8);
const MADE = 'Qw3rTy7uIo9pAs1d';
const ref = { apiVersion: 'v1', kind: 'Secret', name: 's', namespace: 'shop' };
const encode = (text: string) => Buffer.from(text).toString('base64');

/** `item`: what the inventory has, or null before a takeover. */
function adopt(was: string, render: () => string, { manager = 'gateplan', item = {}, steps }: any = {}) {
  const path = ['data', 'v'];
  const secondRender = [{ path, value: encode(render()) }];
  const one: any = { key: 's', ref, manifest: { data: { v: encode(render()) } }, unstablePaths: [path], secondRender };
  const managedFields = [{ manager, fieldsV1: { 'f:data': { 'f:v': {} } } }];
  const live: any = { ...ref, metadata: { managedFields }, data: { v: encode(was) } };
  const state = emptyState();
  if (item) state.inventory.set('s', { object: ref, generatedKeys: ['v'], ...item });
  adoptGeneratedValues(
    new Map([['s', one]]),
    () => live,
    steps ? originsPlannedIn(steps) : originsIn(state, () => live),
  );
  const asks = Boolean(one.replacedValues ?? one.remadePaths);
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
  ['staging12345678', () => `prod${digits()}`, /^prod\d{8}$/],
])('another word joined to %j arrives, with consent', ([was, render, expected]) => {
  expect(adopt(was, render)).toMatchObject({ value: expect.stringMatching(expected), asks: true });
});

test('a literal gives way to a made-up value, with consent', () => {
  const adopted = adopt('changeme', word, { item: { generatedKeys: [] } });
  expect(adopted).toMatchObject({ value: expect.stringMatching(/^\w{16}$/), asks: true });
});

test('a value that was set by hand or adopted stays whole, also once gateplan owns it', () => {
  const value = `mine:${MADE}`;
  const { keptAsFound } = adopt(value, word, { item: null });
  for (const situation of [{ manager: 'kubectl-patch' }, { item: null }, { item: { keptAsFound } }, { steps: [] }])
    expect(adopt(value, word, situation)).toEqual({ value, asks: false, keptAsFound: ['data.v'] });
});

test.for(['Qw3rTy7uIo', `${MADE}Zx81`, 'by hand!'])('the password %s, of another length, stays', (value) => {
  expect(adopt(value, word)).toMatchObject({ value, asks: false });
});

test.for<[string, () => string]>([
  ['a word', () => `${word()}\n`],
  ['a prefix', () => `id=new${word()}`],
  ['a number', () => `prod${digits()}`],
  ['base64', () => randomBytes(32).toString('base64')],
  ['a uuid', () => `${randomUUID()}\n`],
  ['a time', () => new Date(randomInt(2 ** 41)).toISOString()],
])('an unchanged chart with %s changes nothing', ([, render]) => {
  for (let round = 0; round < 100; round++) {
    const value = render();
    expect(adopt(value, render)).toMatchObject({ value, asks: false });
  }
});
