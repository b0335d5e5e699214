// Whether the server will take an object, and what it means when it cannot say yet.

import { isKind, Kinds } from '../../kube/kinds.js';
import { describeRef, type KubeObject, keyOf } from '../../kube/object.js';
import { withValueAt } from '../../kube/path.js';
import { exclusivePortsOf } from '../../kube/ports.js';
import { isStorage } from '../../kube/volumes.js';
import type { Change } from '../../plan/model.js';
import type { Desired } from '../desired/desired.js';
import { candidatesFor, referencesOf } from '../desired/references.js';
import type { Refusal } from '../facts/cluster-reader.js';
import { type Facts, isLeaving, keepMarkIn } from '../facts/facts.js';
import { block, combine, combineAll, type Remarks, warn } from '../procedure/object-plan.js';
import {
  adviceFor,
  exceedsQuota,
  isByPolicy,
  isMalformed,
  lacksPermission,
  reasonOf,
  webhookCannotAnswer,
} from './refusals.js';

export type Checked = Pick<Change, 'checked' | 'note'> & Pick<Remarks, 'findings'>;

export const BY_SERVER: Checked = { checked: 'server' };
export const WITHOUT_SERVER: Checked = { checked: 'local' };

/** Past this many objects, those bound for a new namespace are left to be validated by their own writes. */
const BORROWING_LIMIT = 1000;

const deferred = (note: string, { findings }: Remarks = {}): Checked => ({ checked: 'deferred', note, findings });

export async function validateNew(facts: Facts, desired: Desired): Promise<Checked> {
  const { reader, catalog } = facts;
  const { ref, manifest } = desired;
  const lacksNamespace = ref.namespace !== undefined && reader.lacksNamespace(ref.namespace);
  const isServed = catalog.isServed(ref);
  if (lacksNamespace || !isServed) {
    const faults = await (isServed ? checkInDefaultNamespace : checkAgainstCrd)(facts, desired);
    const note = `The ${isServed ? 'namespace' : 'CRD'} arrives in this plan.`;
    return deferred(note, combine(lacksNamespace && requireNamespace(facts, desired), faults));
  }

  const result = await reader.dryRun({ type: 'apply', object: manifest });
  if (!result) return WITHOUT_SERVER;
  return 'refused' in result
    ? explainRefusal(facts, desired, result.refused)
    : accepted(facts, desired, result.warnings);
}

function requireNamespace({ desired, target }: Facts, one: Desired): Remarks {
  const { namespace: name = '' } = one.ref;
  if (name === target.namespace || desired.has(keyOf({ ...Kinds.Namespace, name }))) return {};
  const next = 'Add a Namespace to the sources, or create it first.';
  return block('missing-namespace', one, `The namespace ${name} does not exist.`, next);
}

/** A typo is a typo in any namespace, so one that exists can show it before anything is written. */
async function checkInDefaultNamespace(facts: Facts, desired: Desired): Promise<Remarks> {
  if (facts.desired.size > BORROWING_LIMIT) return {};
  const object = withValueAt(desired.manifest, ['metadata', 'namespace'], 'default');
  const result = await facts.reader.dryRun({ type: 'apply-new', object });
  if (!result || 'accepted' in result || !isMalformed(result.refused)) return {};
  return { findings: (await explainRefusal(facts, desired, result.refused)).findings };
}

/** Blocks the plan, unless the refusal is one that the plan itself, or other credentials, will lift. */
export async function explainRefusal(facts: Facts, desired: Desired, refusal: Refusal): Promise<Checked> {
  if (lacksPermission(refusal)) return { checked: 'local', note: 'These credentials may not dry-run it.' };
  const reason = reasonOf(refusal, facts.reader.redact);
  if (webhookCannotAnswer(refusal)) {
    const message = `An admission webhook could not check it: ${reason}`;
    return deferred('A webhook could not check it.', warn('webhook-unavailable', desired, message));
  }
  const awaited = awaitedChange(facts, desired, refusal) ?? awaitedRoom(facts, desired, refusal);
  if (awaited) {
    const note = `The object needs ${awaited}, which this plan changes first.`;
    return deferred(note, await checkAgainstCrd(facts, desired));
  }
  const message = `The server refuses the object: ${reason}`;
  return { ...BY_SERVER, ...block('invalid-object', desired, message, adviceFor(refusal)) };
}

async function checkAgainstCrd({ catalog, desired }: Facts, one: Desired): Promise<Remarks> {
  const { apiVersion, kind } = one.ref;
  const crd = desired.get(keyOf({ ...Kinds.Crd, name: catalog.crdOf(one.ref) ?? '' }));
  if (!crd) return {};
  const { schemaFaultsOf } = await import('./crd-schema.js');
  const peers = (): KubeObject[] =>
    [...desired.values()].flatMap(({ manifest }) =>
      manifest.apiVersion === apiVersion && manifest.kind === kind ? manifest : [],
    );
  const faults = schemaFaultsOf(one.manifest, crd.manifest, peers);
  if (faults.length === 0) return {};
  const next = `Correct it, or the CRD in ${crd.origin.file}.`;
  return block('invalid-object', one, `The CRD will refuse the object: ${faults.join('; ')}.`, next);
}

export function awaitedChange(facts: Facts, { ref, manifest }: Desired, refusal: Refusal): string | undefined {
  const { catalog, changes, reader } = facts;
  const crd = catalog.crdOf(ref);
  if (crd && changes.has(keyOf({ ...Kinds.Crd, name: crd }))) return `its CRD, ${crd}`;
  if (exceedsQuota(refusal)) {
    const name = /exceeded quota: ([^,]+),/.exec(refusal.message)?.[1] ?? '';
    return changes.has(keyOf({ ...Kinds.Quota, namespace: ref.namespace, name })) ? `the quota ${name}` : undefined;
  }
  if (refusal.status !== 403 && refusal.status !== 404) return undefined;
  const missing = referencesOf(manifest).find(
    (other) =>
      facts.desired.has(keyOf(other.ref)) && !reader.live(other.ref) && refusal.message.includes(other.ref.name),
  );
  return missing && `${missing.ref.kind}/${missing.ref.name}`;
}

/** An object of this target that stands in the manifest's way, and goes or gives way first. */
function awaitedRoom(facts: Facts, { ref, manifest, annotations }: Desired, refusal: Refusal): string | undefined {
  const { reader, state, desired } = facts;
  const taken = exclusivePortsOf(manifest).filter((port) =>
    refusal.message.includes(`${port.split(' ').pop()}: provided port`),
  );
  const declared = annotations.after.flatMap((name) => candidatesFor(facts, name, ref)).map(keyOf);
  const holder = [...state.inventory].find(([key, { object }]) => {
    const [live, wanted] = [reader.live(object), desired.get(key)?.manifest];
    if (!live) return false;
    const leaves = isLeaving(facts, key) && !keepMarkIn(facts, live);
    const givesUp = (port: string): boolean =>
      exclusivePortsOf(live).includes(port) && (wanted ? !exclusivePortsOf(wanted).includes(port) : leaves);
    if (taken.length > 0) return refusal.causes.length === taken.length && taken.some(givesUp);
    if (exceedsQuota(refusal))
      return leaves && isKind(object, ref) && object.namespace === ref.namespace && !isStorage(live);
    return leaves && isByPolicy(refusal) && declared.includes(key);
  });
  return holder && `room from ${describeRef(holder[1].object)}`;
}

export function accepted({ reader }: Facts, desired: Desired, warnings: string[]): Checked {
  const told = warnings.map((warning) =>
    warn('server-warning', desired, `The server warns: ${reader.redact(warning)}`),
  );
  return { ...BY_SERVER, findings: combineAll(told).findings };
}
