// A chart makes up a new password for a renamed release, and the data still wants the old one.

import { isKind, itemsOf, Kinds } from '../../kube/kinds.js';
import { type KubeObject, keyOf, type ObjectRef } from '../../kube/object.js';
import { valueAt } from '../../kube/path.js';
import { configurationOf, containersOf, mountedClaims, podTemplateOf } from '../../kube/pods.js';
import type { InheritedValue } from '../../plan/model.js';
import type { Desired } from '../desired/desired.js';
import { generatedKeysOf } from '../desired/generated-values.js';
import type { Facts } from '../facts/facts.js';
import { orAbsent } from '../facts/or-none.js';
import { formerRefOf } from './declared.js';

type PasswordFacts = Pick<Facts, 'desired' | 'reader' | 'state'>;
type GetObject = (ref: ObjectRef) => Promise<KubeObject | undefined>;

/** Notes on each new Secret where its values come from. Returns, by its key, the Secret as if it had them already. */
export async function inheritGeneratedValues(known: PasswordFacts): Promise<Map<string, KubeObject>> {
  const { desired, reader } = known;
  const read: GetObject = async (ref) => orAbsent(await reader.get(ref));
  const secrets = new Map<string, KubeObject>();
  for (const [workload, former] of await successions(known, read)) {
    for (const ref of secretsOf(workload).filter((one) => !reader.live(one))) {
      const secret = desired.get(keyOf(ref));
      const values = secret ? await valuesFor(secret, workload, former, read) : [];
      const inherited = values.length > 0 && (await secretWithValuesOf(ref, values, read));
      if (!secret || !inherited) continue;
      secret.generatedFrom = values;
      secrets.set(secret.key, inherited);
    }
  }
  return secrets;
}

/** The Secret with the values that it inherits, or undefined if one of the values is no longer there. */
export async function secretWithValuesOf(
  ref: ObjectRef,
  values: InheritedValue[],
  read: GetObject,
): Promise<KubeObject | undefined> {
  const entries = await Promise.all(
    values.map(async ({ key, secret, secretKey }) => [key, valueAt(await read(secret), ['data', secretKey])]),
  );
  const metadata = { name: ref.name, namespace: ref.namespace };
  return entries.every(([, value]) => value !== undefined)
    ? { ...Kinds.Secret, metadata, data: Object.fromEntries(entries) }
    : undefined;
}

/** Each workload of git that takes over data, with the one that has it now. */
async function successions(
  { desired, state, reader }: PasswordFacts,
  read: GetObject,
): Promise<[KubeObject, KubeObject][]> {
  const inGit = [...desired.values()];
  const mounts = (workload: KubeObject | undefined, { name, namespace }: ObjectRef): boolean =>
    workload !== undefined && workload.metadata.namespace === namespace && mountedClaims(workload).includes(name);
  const pairs = inGit
    .filter(({ annotations }) => annotations.movedFrom)
    .map(async (one): Promise<[KubeObject, KubeObject][]> => {
      const from = formerRefOf(one);
      const former = isKind(from, Kinds.Claim)
        ? [...state.inventory.values()].map(({ object }) => reader.live(object)).find((live) => mounts(live, from))
        : await read(from);
      const takers = isKind(one.ref, Kinds.Claim) ? inGit.filter(({ manifest }) => mounts(manifest, one.ref)) : [one];
      return former ? takers.map(({ manifest }) => [manifest, former]) : [];
    });
  return (await Promise.all(pairs)).flat();
}

function secretsOf(workload: KubeObject): ObjectRef[] {
  return configurationOf(workload, false).filter((ref) => isKind(ref, Kinds.Secret));
}

/** A value is found by the variable that both workloads read it into, or else by a key that only one old Secret has. */
async function valuesFor(
  secret: Desired,
  workload: KubeObject,
  former: KubeObject,
  read: GetObject,
): Promise<InheritedValue[]> {
  const variablesOf = (owner: KubeObject): { variable?: string; name?: string; key?: string }[] =>
    containersOf(podTemplateOf(owner)?.spec)
      .flatMap(({ env }) => itemsOf(env))
      .flatMap(({ name, valueFrom }) => (valueFrom?.secretKeyRef ? { ...valueFrom.secretKeyRef, variable: name } : []));
  const old = await Promise.all(secretsOf(former).map(async (ref) => ({ ref, live: await read(ref) })));
  return (generatedKeysOf(secret) ?? []).flatMap((key) => {
    const { variable } = variablesOf(workload).find((one) => one.name === secret.ref.name && one.key === key) ?? {};
    const paired = variablesOf(former).find((one) => variable !== undefined && one.variable === variable);
    const secretKey = paired?.key ?? key;
    const [from, another] = old.filter(
      ({ ref, live }) => (paired?.name ?? ref.name) === ref.name && valueAt(live, ['data', secretKey]) !== undefined,
    );
    return from && !another ? { key, secret: from.ref, secretKey } : [];
  });
}
