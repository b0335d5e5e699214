// A workload that is new to the cluster may still start on data.

import { distinct } from '../../base/grouping.js';
import type { Release } from '../../base/manifest.js';
import { type ClaimInGit, hasStorage, templatesOf, usesClaim } from '../../kube/claims.js';
import { isKind, Kinds, type PersistentVolume, type Workload } from '../../kube/kinds.js';
import { type KubeObject, keyOf } from '../../kube/object.js';
import { mountedClaims } from '../../kube/pods.js';
import { ordinalsOf } from '../../kube/statefulsets.js';
import { claimIn } from '../data/data-map.js';
import type { Desired } from '../desired/desired.js';
import { claimsOf } from '../facts/claims.js';
import { Unreadable } from '../facts/cluster-reader.js';
import type { Facts } from '../facts/facts.js';
import { orAbsent, orNone } from '../facts/or-none.js';
import { recordOf } from './snapshots.js';

export interface InheritedData {
  /** In words, such as `the volume pv-1`. */
  source: string;
  /** False for a volume that may as well be empty. */
  isCertain: boolean;
}

/** For a workload that does not exist yet. Undefined if all its volumes are new. */
export async function inheritedDataOf(facts: Facts, { key, manifest }: Desired): Promise<InheritedData | undefined> {
  const claims = await claimsOf(facts, manifest);
  if (claims instanceof Unreadable) return { source: 'PVCs that cannot be read', isCertain: false };
  const bound = claims.filter(({ status }) => status?.phase !== 'Pending');
  const known = bound.find((claim) => facts.moves.byUser.has(key) || Object.keys(recordOf(claim)).length > 0);
  if (known) return { source: known.metadata.name, isCertain: true };

  const wanted = [...claims, ...claimsInGitOf(facts, manifest)].map(({ spec }) => spec);
  const copied = wanted.map((spec) => spec?.dataSourceRef ?? spec?.dataSource).find(Boolean);
  if (copied) return { source: `a copy of ${copied.kind}/${copied.name}`, isCertain: true };
  if (bound[0]) return { source: bound[0].metadata.name, isCertain: false };
  const volume = wanted.map((spec) => spec?.volumeName).find(Boolean) ?? (await volumeReservedFor(facts, manifest));
  return volume ? { source: `the volume ${volume}`, isCertain: false } : undefined;
}

/** The releases that were rendered as a first install, although they take over data. */
export async function releasesOnOldData(facts: Facts): Promise<Release[]> {
  const workloads = [...facts.desired.values()].filter(
    ({ ref, release }) =>
      release?.revision === 1 &&
      release.readsItsRevision &&
      isKind(ref, Kinds.StatefulSet, Kinds.Deployment) &&
      !facts.reader.live(ref) &&
      !facts.state.holds.has(keyOf(ref)),
  );
  const inherits = await Promise.all(
    workloads.map(async (one) => (await inheritedDataOf(facts, one))?.isCertain || (await takesOver(facts, one))),
  );
  return distinct(workloads.flatMap(({ release }, at) => (inherits[at] && release) || []));
}

/** Moves are planned later, so only the annotation shows one. */
async function takesOver({ reader }: Facts, { ref, annotations: { movedFrom } }: Desired): Promise<boolean> {
  return Boolean(
    movedFrom && (await reader.get({ ...ref, name: movedFrom.name, namespace: movedFrom.namespace ?? ref.namespace })),
  );
}

/** The snapshots and the claims that git asks a workload's claims to be copied from. The copies get no record of their own. */
export async function dataSourcesOf(facts: Facts, workload: Workload): Promise<KubeObject[]> {
  const sources = claimsInGitOf(facts, workload).flatMap(({ spec }) => spec?.dataSourceRef ?? spec?.dataSource ?? []);
  const found = sources.map(async ({ kind, name }) => {
    const served = [Kinds.Claim, Kinds.Snapshot].find((one) => one.kind === kind && facts.catalog.isServed(one));
    return served && orAbsent(await facts.reader.get({ ...served, namespace: workload.metadata.namespace, name }));
  });
  return distinct((await Promise.all(found)).flatMap((one) => one ?? []));
}

/** A PVC that git has for a member takes the place of its template. */
function claimsInGitOf({ desired }: Facts, workload: Workload): ClaimInGit[] {
  const inGit = (name: string): ClaimInGit | undefined => desired.get(keyOf(claimIn(workload, name)))?.manifest;
  const ofMembers = templatesOf(workload).flatMap(({ name, wanted }) =>
    ordinalsOf(workload).map((ordinal) => inGit(`${name}-${workload.metadata.name}-${ordinal}`) ?? wanted),
  );
  return distinct([...mountedClaims(workload).flatMap((name) => inGit(name) ?? []), ...ofMembers]);
}

async function volumeReservedFor({ reader, desired }: Facts, workload: Workload): Promise<string | undefined> {
  if (!hasStorage(workload)) return undefined;
  const inGit = [...desired.values()].flatMap(({ ref, manifest }) => (isKind(ref, Kinds.Volume) ? manifest : []));
  const volumes: PersistentVolume[] = [...inGit, ...orNone(await reader.list(Kinds.Volume, undefined))];
  // A reference with a uid is to a claim that has gone, and binds no new one.
  return volumes.find(({ spec }) => {
    const { namespace, name = '', uid } = spec?.claimRef ?? {};
    return !uid && namespace === workload.metadata.namespace && usesClaim(workload, name);
  })?.metadata.name;
}
