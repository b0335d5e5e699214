// kustomize ends a generated Secret's name in a fast hash of its values. A plan has a stand-in for that suffix, which
// says where an apply finds the real one: in the commit, or by the uid of a Secret that the target has.
import { ExitCode, GateplanError } from '../base/problem.js';
import type { Cluster } from '../cluster/cluster.js';
import { type Json, mapStrings, stringifyJson } from '../kube/json.js';
import { isKind, Kinds } from '../kube/kinds.js';
import { shortHash } from '../kube/marks.js';
import { keyOf, type ObjectRef } from '../kube/object.js';
import { configurationOf } from '../kube/pods.js';
import type { InventoryItem, Step, TargetPlan } from '../plan/model.js';
import { isGeneratedSecret, NAME_SUFFIX, suffixOf } from '../plan/secret-hashes.js';
import { mayHaveSecrets } from '../plan/secrets.js';
import type { Desired } from '../planner/desired/desired.js';
import type { Facts } from '../planner/facts/facts.js';
import { readState } from '../state/read.js';
import type { Loaded } from './load-target.js';

const STAND_IN = /\(secret-[\da-f]{8}\)/g;

const standInFor = (source: string): string => `(secret-${shortHash(source.replace(NAME_SUFFIX, ''))})`;
const stemOf = (ref: ObjectRef): string => keyOf(ref).replace(NAME_SUFFIX, '');

/** By suffix. A generated ConfigMap counts if it repeats a secret. */
function standInsInGit(desired: Iterable<Desired>): Map<string, string> {
  const seen = new Map<string, number>();
  const standIns = new Map<string, string>();
  for (const { ref, secretPaths } of desired) {
    const suffix = secretPaths.length > 0 && isKind(ref, Kinds.Secret, Kinds.ConfigMap) && suffixOf(ref.name);
    if (!suffix || standIns.has(suffix)) continue;
    seen.set(stemOf(ref), (seen.get(stemOf(ref)) ?? 0) + 1);
    standIns.set(suffix, standInFor(`${stemOf(ref)} ${seen.get(stemOf(ref))}`));
  }
  return standIns;
}

/** The stand-in for each suffix that a plan of these facts may have. */
export function standInsOf(
  { desired, unselected, reader, state }: Pick<Facts, 'desired' | 'unselected' | 'reader' | 'state'>,
  { changes }: Pick<TargetPlan, 'changes'>,
): Map<string, string> {
  const standIns = standInsInGit([...desired.values(), ...unselected.values()]);
  const stems = new Set(
    [...desired.values()].flatMap(({ ref }) => (standIns.has(suffixOf(ref.name) ?? '') ? stemOf(ref) : [])),
  );
  const isHashed = (ref: ObjectRef): boolean =>
    suffixOf(ref.name) !== undefined &&
    (isGeneratedSecret(ref) ||
      stems.has(stemOf(ref)) ||
      mayHaveSecrets(reader.live(ref) ?? { ...ref, metadata: { name: ref.name } }));
  for (const { object: ref, uid } of state.inventory.values()) {
    if (!isHashed(ref)) continue;
    const [suffix = '', live] = [suffixOf(ref.name), reader.live(ref)?.metadata.uid];
    // A write may change what the inventory says of it.
    const isSteady = uid !== undefined && uid === live && !changes.some(({ object }) => keyOf(object) === keyOf(ref));
    if (isSteady || !standIns.has(suffix)) standIns.set(suffix, standInFor(uid ?? live ?? stemOf(ref)));
  }
  // No apply needs the name of one that only a live pod template has.
  const read = changes.flatMap(({ object }) => reader.live(object) ?? []).flatMap((live) => configurationOf(live));
  for (const ref of read.filter(isHashed)) {
    const suffix = suffixOf(ref.name) ?? '';
    if (!standIns.has(suffix)) standIns.set(suffix, standInFor(`${stemOf(ref)} former`));
  }
  return standIns;
}

export function withStandIns<T>(value: T, standIns: ReadonlyMap<string, string>): T {
  if (standIns.size === 0) return value;
  return mapStrings(value, (text) => text.replace(NAME_SUFFIX, (suffix) => standIns.get(suffix) ?? suffix));
}

/** The stand-in for each suffix of a saved plan. The commit is read only for a name that the cluster cannot tell. */
export async function findStandIns(
  target: TargetPlan,
  cluster: Cluster,
  load: () => Promise<Loaded>,
): Promise<Map<string, string>> {
  const wanted = new Set(stringifyJson(target as unknown as Json).match(STAND_IN));
  if (wanted.size === 0) return new Map();
  const items: Pick<InventoryItem, 'object' | 'uid'>[] = target.reconciler
    ? [...(await (await import('./deployed.js')).readDeployed(await load())).values()].map(({ ref }) => ({
        object: ref,
      }))
    : [...(await readState(cluster, target)).inventory.values()];
  const inCluster = await Promise.all(
    items
      .filter(({ object }) => isKind(object, Kinds.Secret, Kinds.ConfigMap) && suffixOf(object.name))
      .map(async ({ object, uid }) => {
        const source = uid ?? (await cluster.get(object))?.metadata.uid ?? stemOf(object);
        return [suffixOf(object.name) ?? '', standInFor(source)] as const;
      }),
  );
  const found = new Map(inCluster.filter(([, standIn]) => wanted.has(standIn)));
  const missingFrom = (part: unknown): string[] => {
    const known = new Set(found.values());
    return (stringifyJson(part as Json).match(STAND_IN) ?? []).filter((standIn) => !known.has(standIn));
  };
  const manifests = target.steps.flatMap(({ action }) => (action && 'manifest' in action && action.manifest) || []);
  if (missingFrom([target.steps, target.bookkeeping]).length > 0)
    for (const [suffix, standIn] of standInsInGit((await load()).desired.values()))
      if (wanted.has(standIn)) found.set(suffix, standIn);
  if (missingFrom(manifests).length === 0) return found;
  const message = `A generated Secret that the plan for ${target.name} names is no longer the one that was planned.`;
  throw new GateplanError(
    { code: 'secrets-changed', message, next: 'Plan again, and review the new plan.' },
    ExitCode.stale,
  );
}

/** Steps keep their ids and titles, so that no journal or log has a real name. */
export function withRealNames(target: TargetPlan, standIns: ReadonlyMap<string, string>): TargetPlan {
  if (standIns.size === 0) return target;
  const suffixes = new Map([...standIns].map(([suffix, standIn]) => [standIn, suffix]));
  const real = (text: string): string => text.replace(STAND_IN, (standIn) => suffixes.get(standIn) ?? standIn);
  const inStep = (step: Step): Step => {
    const { id, title, needs, wayOut } = step;
    const { action, ...named } = mapStrings(step, real);
    const replacedBy = step.action?.type === 'delete' ? step.action.replacedBy : undefined;
    return {
      ...named,
      id,
      title,
      needs,
      wayOut,
      action: action?.type === 'delete' ? { ...action, replacedBy } : action,
    };
  };
  const { steps, fallbacks, ...rest } = target;
  return {
    ...mapStrings(rest, real),
    steps: steps.map(inStep),
    fallbacks: fallbacks?.map((fallback) => ({ ...fallback, steps: fallback.steps.map(inStep) })),
  };
}
