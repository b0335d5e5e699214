// Who uses each claim, and how. One map is drawn of the cluster as it is, and one as the plan will leave it.
import { groupBy } from '../../base/grouping.js';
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
  /** Absent while it does not exist. */
  claim?: Claim;
  /** For the claim of a StatefulSet's member. */
  member?: { template: string; ordinal: number };
  /** False where no pod is meant to run on it: its member is scaled away, or its workload is at 0. */
  isActive: boolean;
  /** Absent under an operator, whose pods git does not describe. */
  mounts?: Mount[];
}

export interface DataMap {
  get: Lookup;
  /** The target's objects, and those that go with them, by key. */
  objects: ReadonlyMap<string, KubeObject>;
  /** Those, and the objects around them. */
  all: KubeObject[];
  uses: Use[];
  usesBy(userKey: string): Use[];
  usesOf(claimKey: string): Use[];
  /** By the key of a workload. */
  autoscalers: ReadonlyMap<string, ReplicaRange & { object: KubeObject }>;
}

/** `others`: the claims, autoscalers, ConfigMaps and Secrets around them. A claim in `renamed` is known by its new name. */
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
  const byPrefix = groupBy(claims, ({ metadata }) => `${metadata.namespace}/${metadata.name.replace(/\d+$/, '')}`);

  const usesFor = (user: Workload): Use[] => {
    const { namespace } = user.metadata;
    const use = (claimName: string, how: Pick<Use, 'isActive' | 'member' | 'mounts'>): Use => {
      const named = { ...Kinds.Claim, namespace, name: claimName };
      const ref = renamed.get(keyOf(named)) ?? named;
      return { user, userKey: keyOfObject(user), claimName, claimKey: keyOf(ref), claim: get(ref), ...how };
    };
    if (!podTemplateOf(user)) {
      const operated = operatedClaimsOf(facts, user, byNamespace.get(namespace) ?? []);
      return operated.map(({ claim, isActive }) => use(claim.metadata.name, { isActive }));
    }
    // A Job borrows a claim, and ends.
    if (!hasStorage(user) || isKind(user, Kinds.Job)) return [];

    const mounts = groupBy(mountsOf(user, get, facts.imageRules), ({ volume }) => volume);
    const templates = templateNamesOf(user);
    const volumes = itemsOf(podTemplateOf(user)?.spec?.volumes).filter(({ name }) => !templates.includes(name));
    const byName = groupBy(volumes, ({ persistentVolumeClaim }) => persistentVolumeClaim?.claimName ?? []);
    const named = [...byName].map(([claimName, own]) =>
      use(String(claimName), { isActive: startsPods(user), mounts: own.flatMap(({ name }) => mounts.get(name) ?? []) }),
    );
    const active = new Set(templates.length > 0 ? ordinalsOf(user) : []);
    const ofMembers = templates.flatMap((template) => {
      const prefix = `${template}-${user.metadata.name}-`;
      const existing = byPrefix.get(`${namespace}/${prefix}`) ?? [];
      const ordinals = new Set([
        ...active,
        ...existing.flatMap(({ metadata }) => ordinalAfter(prefix, metadata.name) ?? []),
        ...[...renamed.keys()].flatMap(
          (key) => ordinalAfter(keyOf({ ...Kinds.Claim, namespace, name: prefix }), key) ?? [],
        ),
      ]);
      return [...ordinals]
        .sort((left, right) => left - right)
        .map((ordinal) =>
          use(prefix + ordinal, {
            member: { template, ordinal },
            isActive: active.has(ordinal),
            mounts: mounts.get(template) ?? [],
          }),
        );
    });
    return [...named, ...ofMembers];
  };

  const uses = [...objects.values()].flatMap(usesFor);
  const [byUser, byClaim] = [groupBy(uses, ({ userKey }) => userKey), groupBy(uses, ({ claimKey }) => claimKey)];
  return {
    get,
    objects,
    all,
    uses,
    usesBy: (key) => byUser.get(key) ?? [],
    usesOf: (key) => byClaim.get(key) ?? [],
    autoscalers: new Map(
      all.filter(isAutoscaler).map((object) => [scaleTargetOf(object), { ...rangeOf(object), object }]),
    ),
  };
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
