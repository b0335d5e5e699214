// Grows every claim of a StatefulSet, all at once: storage spends no availability budget.
import { covers } from '../../kube/field-diff.js';
import { type Claim, itemsOf, Kinds, type Workload } from '../../kube/kinds.js';
import { describeRef, keyOf, refOf } from '../../kube/object.js';
import { type Path, withValueAt } from '../../kube/path.js';
import { atLeast, sameQuantity } from '../../kube/quantity.js';
import { listOf } from '../../kube/wording.js';
import type { Gate, Step, WantedClaim } from '../../plan/model.js';
import { identityOf } from '../compare/changed-fields.js';
import type { Desired } from '../desired.js';
import type { Context, Subject } from '../draft.js';
import { type Expansion, guardExpansions, SIZE } from '../guards/expansion.js';
import { ordinalsOf, requestOf, type TemplateClaim, templateClaimsAmong } from '../storage.js';
import { Unreadable } from '../world.js';

export const CLAIM_TEMPLATES: Path = ['spec', 'volumeClaimTemplates'];

export interface SizedClaim extends TemplateClaim {
  size: string;
}

export interface Growth {
  patches: Step[];
  /** Every claim of the templates that have a claim to grow, or to wait for. */
  claims: SizedClaim[];
}

function sizesOf(set: Workload): Map<string, string> {
  return new Map(
    itemsOf(set.spec?.volumeClaimTemplates).map((template) => [String(template.metadata?.name), requestOf(template)]),
  );
}

/** The claim templates whose size git changes, provided that it changes nothing else about any of them. */
export function resizedTemplates(live: Workload, manifest: Workload): { name: string; from: string; to: string }[] {
  const withoutSizes = (set: Workload): unknown[] =>
    itemsOf(set.spec?.volumeClaimTemplates).map(({ metadata, spec }) =>
      withValueAt({ metadata, spec }, SIZE, undefined),
    );
  if (!covers(withoutSizes(live), withoutSizes(manifest))) return [];
  const before = sizesOf(live);
  const sizes = [...sizesOf(manifest)].map(([name, to]) => ({ name, from: before.get(name) ?? to, to }));
  // What is no quantity is left for the server to refuse.
  return sizes.every(({ to }) => sameQuantity(to, to)) ? sizes.filter(({ from, to }) => !sameQuantity(from, to)) : [];
}

export const hasCapacity = (claim: Claim, size: string): boolean => atLeast(claim.status?.capacity?.storage, size);

export function awaitsMount(claim: Claim, size: string): boolean {
  const isPending = itemsOf(claim.status?.conditions).some(
    ({ type, status }) => type === 'FileSystemResizePending' && status === 'True',
  );
  return isPending && atLeast(requestOf(claim), size);
}

/** Looks at the claims themselves, so it also finds those that lag behind an unchanged template. */
export async function planGrowth(context: Context, set: Desired, live: Workload | undefined): Promise<Growth> {
  const { draft, world } = context;
  const sizes = sizesOf(set.manifest);
  const resized = live ? resizedTemplates(live, set.manifest) : [];
  const listed = sizes.size > 0 ? await world.list(Kinds.Claim, set.ref.namespace) : [];
  if (listed instanceof Unreadable) {
    const report = resized.length > 0 ? draft.block.bind(draft) : draft.warn.bind(draft);
    report(
      'unreadable',
      set,
      `The size of its claims cannot be checked: ${listed.reason}`,
      'Plan with credentials that can list claims.',
    );
    return { patches: [], claims: [] };
  }

  const all = templateClaimsAmong(listed, set.manifest)
    .map((found) => ({ ...found, size: sizes.get(found.template) ?? '' }))
    .filter(
      ({ claim, size }) =>
        sameQuantity(size, size) && !context.desired.has(keyOf(refOf(claim))) && !claim.metadata.deletionTimestamp,
    );
  if (live) guardResizedTemplates(context, set, live, all);

  const mounted = live ? ordinalsOf(live) : [];
  const tooSmall = all.filter(({ claim, size }) => !atLeast(requestOf(claim), size));
  const growing = all.filter(
    ({ claim, size, ordinal }) =>
      claim.status?.phase === 'Bound' &&
      !hasCapacity(claim, size) &&
      (mounted.includes(ordinal) || !awaitsMount(claim, size)),
  );
  const templates = new Set([
    ...resized.map(({ name }) => name),
    ...[...tooSmall, ...growing].map(({ template }) => template),
  ]);
  await guardExpansions(context, set, tooSmall);
  const note = resized.length > 0 ? undefined : `It is smaller than its template in ${describeRef(set.ref)}.`;
  return {
    patches: tooSmall.map((expansion) => growStep(context, set, expansion, note)),
    claims: all.filter(({ template }) => templates.has(template)),
  };
}

function guardResizedTemplates({ draft, ledger }: Context, set: Desired, live: Workload, claims: SizedClaim[]): void {
  const resized = resizedTemplates(live, set.manifest);
  for (const { name, from, to } of resized) {
    const own = claims.filter(({ template }) => template === name);
    // A template may come down to the size that its claims really have.
    if (atLeast(from, to) && !(own.length > 0 && own.every(({ claim }) => atLeast(to, requestOf(claim))))) {
      draft.block(
        'shrink',
        set,
        `Its claim template ${name} would shrink from ${from} to ${to}, and a volume cannot shrink.`,
        `Set it back to ${from}, or move the data to a new StatefulSet.`,
      );
    }
  }
  if (resized.length === 0 || ledger.holds.has(set.key)) return;

  const { observedGeneration = 0, replicas = 0, updatedReplicas = 0 } = live.status ?? {};
  const expected = resized.flatMap(({ name }) =>
    ordinalsOf(live).map((ordinal) => `${name}-${set.ref.name}-${ordinal}`),
  );
  const missing = expected.filter((name) => !claims.some(({ claim }) => claim.metadata.name === name));
  if (observedGeneration < (live.metadata.generation ?? 0) || updatedReplicas < replicas || missing.length > 0) {
    const progress =
      missing.length > 0 ? `${listOf(missing)} not created yet` : `${updatedReplicas} of ${replicas} pods updated`;
    const message = `A rollout is under way (${progress}), and the set cannot be recreated in the middle of one.`;
    draft.block(
      'rollout-under-way',
      set,
      message,
      'Let the rollout finish, or fix it, in a commit that leaves the size alone.',
    );
  }
}

export function growStep({ draft }: Context, owner: Subject, { claim, size, cluster }: Expansion, note?: string): Step {
  const ref = refOf(claim);
  const from = requestOf(claim);
  draft.change({
    action: 'update',
    object: ref,
    cluster,
    origin: owner.origin,
    checked: 'server',
    note,
    fields: [{ path: SIZE, before: from, after: size }],
    live: { ...identityOf(claim), view: withValueAt({ ...Kinds.Claim, metadata: { name: ref.name } }, SIZE, from) },
  });
  draft.consequence('irreversible', ref, `grows from ${from} to ${size}, and can never shrink back`, cluster);
  const action = { type: 'patch' as const, uid: claim.metadata.uid, patch: withValueAt({}, SIZE, size) };
  const step = draft.step('grow', ref, {
    title: `Ask ${describeRef(ref)}${cluster ? ` in ${cluster}` : ''} to grow to ${size}`,
    cluster,
    action,
  });
  for (const [key, unit] of draft.units) {
    const enables =
      key === keyOf({ ...Kinds.StorageClass, name: claim.spec?.storageClassName ?? '' }) ||
      key.startsWith(`${Kinds.Quota.kind}/${ref.namespace}/`);
    if (enables && !cluster) draft.need(step, unit.written, 'it must allow the growth');
  }
  return step;
}

export function claimsGate(
  namespace: string | undefined,
  wanted: Omit<WantedClaim, 'query'>[],
  timeoutSeconds?: number,
): Gate {
  const sizes = listOf([...new Set(wanted.map(({ size }) => size))]);
  const pending = wanted.some(({ pendingOk }) => pendingOk) ? ', or waiting only for a mount' : '';
  return {
    wants: `${wanted.length === 1 ? 'the claim' : `all ${wanted.length} claims`} at a real capacity of ${sizes}${pending}`,
    queries: { claims: { ...Kinds.Claim, namespace, names: wanted.map(({ name }) => name) } },
    check: { type: 'claims', claims: wanted.map((claim) => ({ ...claim, query: 'claims' })) },
    essential: true,
    timeoutSeconds,
  };
}
