// Who uses each claim, and how. One map is drawn of the cluster as it is, and one as the plan will leave it.
import { distinct, groupBy } from '../../base/grouping.js';
import { listOf } from '../../base/wording.js';
import { isAutoscaler, type ReplicaRange, rangeOf, scaleTargetOf } from '../../kube/autoscalers.js';
import { hasStorage } from '../../kube/claims.js';
import { type Claim, isKind, itemsOf, Kinds, type Workload } from '../../kube/kinds.js';
import { type KubeObject, keyOf, keyOfObject, type ObjectRef } from '../../kube/object.js';
import { podTemplateOf, startsPods } from '../../kube/pods.js';
import { ordinalAfter, ordinalsOf, templateNamesOf } from '../../kube/statefulsets.js';
import type { Lookup } from '../../kube/variables.js';
import type { Facts } from '../facts/facts.js';
import { type Mount, mountsOf } from './mounts.js';
import { operatedClaimsOf } from './operated-claims.js';

/** One claim, as one workload uses it. */
export interface Use {
  user: Workload;
  userKey: string;
  claimName: string;
  claimKey: string;
  /** Absent while the claim does not exist. */
  claim?: Claim;
  /** For the claim of a StatefulSet's member. */
  member?: { template: string; ordinal: number };
  /** False where no pod is meant to run on the claim: its member is scaled away, or its workload is at 0. */
  isActive: boolean;
  /** For a hostPath, of which each node has its own. */
  isOfNode?: boolean;
  /** Absent under an operator, whose pods git does not describe. */
  mounts?: Mount[];
}

export interface DataMap {
  get: Lookup;
  /** The target's objects, and those that go with them, by key. */
  objects: ReadonlyMap<string, KubeObject>;
  /** `objects`, and the claims, autoscalers and configuration around them. */
  all: KubeObject[];
  uses: Use[];
  usesBy(userKey: string): Use[];
  usesOf(claimKey: string): Use[];
  /** The uses of the same claim by the same workload. `use` may be of the other map. */
  usesLike(use: Use): Use[];
  /** By the key of a workload. */
  autoscalers: ReadonlyMap<string, ReplicaRange & { object: KubeObject }>;
}

type NamedUse = Pick<Use, 'claimName' | 'isActive' | 'member' | 'mounts'>;

/** `others`: the claims, autoscalers, ConfigMaps and Secrets nearby. A claim in `renamed` is known by its new name. */
export function drawMap(
  facts: Facts,
  objects: ReadonlyMap<string, KubeObject>,
  others: ReadonlyMap<string, KubeObject>,
  renamed: ReadonlyMap<string, ObjectRef> = new Map(),
): DataMap {
  const get = (ref: ObjectRef): KubeObject | undefined => objects.get(keyOf(ref)) ?? others.get(keyOf(ref));
  const all = [...objects.values(), ...[...others].flatMap(([key, object]) => (objects.has(key) ? [] : object))];
  const claims: Claim[] = all.filter((object) => isKind(object, Kinds.Claim));
  const byNamespace = groupBy(claims, ({ metadata }) => metadata.namespace);
  const byPrefix = groupBy([...claims.map(keyOfObject), ...renamed.keys()], (key) => key.replace(/\d+$/, ''));

  const namedBy = (user: Workload): NamedUse[] => {
    if (!podTemplateOf(user)) {
      const operated = operatedClaimsOf(facts, user, byNamespace.get(user.metadata.namespace) ?? []);
      return operated.map(({ claim, isActive }) => ({ claimName: claim.metadata.name, isActive }));
    }
    // A Job borrows a claim, and ends.
    if (!hasStorage(user) || isKind(user, Kinds.Job)) return [];
    const mounts = groupBy(mountsOf(user, get, facts.imageRules), ({ volume }) => volume);
    return [...usesOfVolumes(user, mounts), ...usesOfMembers(user, mounts, byPrefix)];
  };
  const uses = [...objects.values()].flatMap((user) =>
    namedBy(user).map((use): Use => {
      const named = claimIn(user, use.claimName);
      const ref = renamed.get(keyOf(named)) ?? named;
      return { ...use, user, userKey: keyOfObject(user), claimKey: keyOf(ref), claim: get(ref) };
    }),
  );
  const autoscalers = new Map(
    all.filter(isAutoscaler).map((object) => [scaleTargetOf(object), { ...rangeOf(object), object }]),
  );
  return withUses({ get, objects, all, autoscalers }, uses);
}

export function withUses(map: Pick<DataMap, 'get' | 'objects' | 'all' | 'autoscalers'>, uses: Use[]): DataMap {
  const [byUser, byClaim] = [groupBy(uses, ({ userKey }) => userKey), groupBy(uses, ({ claimKey }) => claimKey)];
  return {
    ...map,
    uses,
    usesBy: (key) => byUser.get(key) ?? [],
    usesOf: (key) => byClaim.get(key) ?? [],
    usesLike: ({ claimKey, userKey }) => byClaim.get(claimKey)?.filter((use) => use.userKey === userKey) ?? [],
  };
}

function usesOfVolumes(user: Workload, mounts: Map<string, Mount[]>): NamedUse[] {
  const templates = templateNamesOf(user);
  const volumes = itemsOf(podTemplateOf(user)?.spec?.volumes).filter(({ name }) => !templates.includes(name));
  return [...groupBy(volumes, ({ persistentVolumeClaim }) => persistentVolumeClaim?.claimName ?? [])].map(
    ([claimName, own]) => ({
      claimName: String(claimName),
      isActive: startsPods(user),
      mounts: own.flatMap(({ name }) => mounts.get(name) ?? []),
    }),
  );
}

/** `byPrefix`: the keys of all claims, by what comes before the ordinal. A scale-down leaves claims behind. */
function usesOfMembers(set: Workload, mounts: Map<string, Mount[]>, byPrefix: Map<string, string[]>): NamedUse[] {
  return templateNamesOf(set).flatMap((template) => {
    const prefix = claimIn(set, `${template}-${set.metadata.name}-`);
    const existing = (byPrefix.get(keyOf(prefix)) ?? []).flatMap((key) => ordinalAfter(keyOf(prefix), key) ?? []);
    const active = new Set(ordinalsOf(set));
    const ordinals = distinct([...active, ...existing]).sort((left, right) => left - right);
    return ordinals.map((ordinal) => ({
      claimName: prefix.name + ordinal,
      member: { template, ordinal },
      isActive: active.has(ordinal),
      mounts: mounts.get(template) ?? [],
    }));
  });
}

/** The claim that a workload means by this name. */
export function claimIn({ metadata: { namespace } }: KubeObject, name: string): ObjectRef {
  return { ...Kinds.Claim, namespace, name };
}

/** A claim that has never been bound has nothing on it. */
export function holdsData(use: Use): use is Use & { claim: Claim } {
  return use.claim !== undefined && use.claim.status?.phase !== 'Pending';
}

export function writes({ mounts }: Use): boolean {
  return mounts?.some(({ readOnly }) => !readOnly) ?? true;
}

export function nameOfUser({ user }: Pick<Use, 'user'>): string {
  return `${user.kind}/${user.metadata.name}`;
}

export function namesOfClaims(uses: Use[], limit?: number): string {
  return listOf(distinct(uses.map(({ claimName }) => claimName)), limit);
}

/** Whether the plan has this member give up its claim, to be rebuilt. */
export function isGivenUp({ outcomes }: Facts, { userKey, claimKey }: Use): boolean {
  return outcomes.get(userKey)?.givesUp?.includes(claimKey) ?? false;
}
