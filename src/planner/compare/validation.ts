// Whether the server will take an object, and what it means when it cannot say yet.
import { Kinds } from '../../kube/kinds.js';
import { type KubeObject, keyOf } from '../../kube/object.js';
import { withValueAt } from '../../kube/path.js';
import type { Change } from '../../plan/model.js';
import type { Desired } from '../desired.js';
import type { Context } from '../draft.js';
import { referencesOf } from '../order/references.js';
import type { Refusal } from '../world.js';
import { adviceFor, exceedsQuota, isMalformed, lacksPermission, reasonOf, webhookCannotAnswer } from './refusals.js';

export type Checked = Pick<Change, 'checked' | 'note'>;

export const BY_SERVER: Checked = { checked: 'server' };
export const WITHOUT_SERVER: Checked = { checked: 'local' };

/** Past this many objects, those bound for a new namespace are left to be validated by their own writes. */
const BORROWING_LIMIT = 1000;

const deferred = (note: string): Checked => ({ checked: 'deferred', note });

export async function validateNew(context: Context, desired: Desired): Promise<Checked> {
  const { world, catalog, draft, target } = context;
  const { ref, manifest } = desired;
  const { namespace } = ref;
  const isHomeless = namespace !== undefined && world.lacksNamespace(namespace);
  if (
    isHomeless &&
    namespace !== target.namespace &&
    !context.desired.has(keyOf({ ...Kinds.Namespace, name: namespace }))
  ) {
    const next = 'Add a Namespace to the sources, or create it first.';
    draft.block('missing-namespace', desired, `Its namespace, ${namespace}, does not exist.`, next);
  }
  if (!catalog.isServed(ref)) {
    await checkAgainstCrd(context, desired);
    return deferred('Its CRD arrives in this plan.');
  }

  if (isHomeless) {
    // A typo is a typo in any namespace, so one that exists can show it before anything is written.
    const borrowed = withValueAt(manifest, ['metadata', 'namespace'], 'default');
    const result =
      context.desired.size > BORROWING_LIMIT ? undefined : await world.dryRun({ type: 'apply-new', object: borrowed });
    if (result && 'refused' in result && isMalformed(result.refused))
      await explainRefusal(context, desired, result.refused);
    return deferred('Its namespace arrives in this plan.');
  }

  const result = await world.dryRun({ type: 'apply', object: manifest });
  if (!result) return WITHOUT_SERVER;
  if ('refused' in result) return explainRefusal(context, desired, result.refused);
  reportWarnings(context, desired, result.warnings);
  return BY_SERVER;
}

/** Blocks the plan, unless the refusal is one that the plan itself, or other credentials, will lift. */
export async function explainRefusal(context: Context, desired: Desired, refusal: Refusal): Promise<Checked> {
  const { draft, world } = context;
  if (lacksPermission(refusal)) return { checked: 'local', note: 'These credentials may not dry-run it.' };
  const reason = reasonOf(refusal, world.redact);
  if (webhookCannotAnswer(refusal)) {
    draft.warn('webhook-unavailable', desired, `An admission webhook could not check it: ${reason}`);
    return deferred('A webhook could not check it.');
  }
  const awaited = awaitedChange(context, desired, refusal);
  if (awaited) await checkAgainstCrd(context, desired);
  if (awaited) return deferred(`It needs ${awaited}, which this plan changes first.`);
  draft.block('invalid-object', desired, `The server refuses it: ${reason}`, adviceFor(refusal));
  return BY_SERVER;
}

async function checkAgainstCrd({ catalog, desired, draft }: Context, one: Desired): Promise<void> {
  const { apiVersion, kind } = one.ref;
  const crd = desired.get(keyOf({ ...Kinds.Crd, name: catalog.crdOf(one.ref) ?? '' }));
  if (!crd) return;
  const { schemaFaultsOf } = await import('./crd-schema.js');
  const peers = (): KubeObject[] =>
    [...desired.values()].flatMap(({ manifest }) =>
      manifest.apiVersion === apiVersion && manifest.kind === kind ? manifest : [],
    );
  const faults = schemaFaultsOf(one.manifest, crd.manifest, peers);
  if (faults.length === 0) return;
  const next = `Correct it, or the CRD in ${crd.origin.file}.`;
  draft.block('invalid-object', one, `Its CRD will refuse it: ${faults.join('; ')}.`, next);
}

function awaitedChange(context: Context, { ref, manifest }: Desired, refusal: Refusal): string | undefined {
  const { catalog, draft, world } = context;
  const crd = catalog.crdOf(ref);
  if (crd && draft.changes.has(keyOf({ ...Kinds.Crd, name: crd }))) return `its CRD, ${crd}`;
  if (exceedsQuota(refusal)) {
    const name = /exceeded quota: ([^,]+),/.exec(refusal.message)?.[1] ?? '';
    return draft.changes.has(keyOf({ ...Kinds.Quota, namespace: ref.namespace, name }))
      ? `the quota ${name}`
      : undefined;
  }
  if (refusal.status !== 403 && refusal.status !== 404) return undefined;
  const missing = referencesOf(manifest).find(
    (other) =>
      context.desired.has(keyOf(other.ref)) && !world.live(other.ref) && refusal.message.includes(other.ref.name),
  );
  return missing && `${missing.ref.kind}/${missing.ref.name}`;
}

export function reportWarnings({ draft, world }: Context, desired: Desired, warnings: string[]): void {
  for (const warning of warnings) draft.warn('server-warning', desired, `The server warns: ${world.redact(warning)}`);
}
