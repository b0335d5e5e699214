// All that a delete takes with it: by being what it is, by what it holds, by a policy, or through owner references.

import { resourcesDefinedBy } from '../../kube/api-resources.js';
import { type Claim, isCustom, isKind, Kinds } from '../../kube/kinds.js';
import { Annotation } from '../../kube/marks.js';
import { isLostWithNamespace, kindsInNamespaces } from '../../kube/namespaces.js';
import { type KubeObject, keyOfObject, refOf } from '../../kube/object.js';
import { deletesClaims, templateClaimsAmong } from '../../kube/statefulsets.js';
import { isStorage } from '../../kube/volumes.js';
import { Unreadable } from '../facts/cluster-reader.js';
import type { Facts } from '../facts/facts.js';
import { orNone } from '../facts/or-none.js';
import { evaluated } from '../facts/profiles.js';
import { manners } from '../facts/reconciled.js';
import { consentToDelete } from './consent.js';
import { dependentsGoneGate } from './dependents.js';
import { type Loss, type Taken, taken, taking, unreadIn } from './loss.js';
import { claimsAround, destroysDataIf, operatedClaimsOf, retainedClaimsOf } from './operated-claims.js';
import { findDependents } from './owners.js';
import { deployedBy, deployerOf } from './reconcilers.js';

const RETAIN_ADVICE = 'To keep the PVCs, first apply persistentVolumeClaimRetentionPolicy.whenDeleted: Retain.';
const TERMINATING_ADVICE =
  'A delete cannot be taken back. To save the data, set persistentVolumeReclaimPolicy: Retain on its volumes now, with kubectl.';

export async function lossesByDeletion(facts: Facts): Promise<Loss[]> {
  const going = [...facts.changes].flatMap(([key, { action, object }]) =>
    action === 'delete' || facts.outcomes.get(key)?.replaces ? (facts.reader.live(object) ?? []) : [],
  );
  const roots = await withoutDeployed(facts, going);
  const direct = await Promise.all(roots.map((root) => takenWith(facts, root, new Set())));
  const goneWith = (at: number): KubeObject[] => [...(direct[at]?.destroyed ?? []), ...(direct[at]?.removed ?? [])];
  const dependents = await findDependents(facts, new Map(roots.map((root, at) => [root, goneWith(at)])));
  return Promise.all(
    roots.map(async (root, at) => {
      const { owners = [], ...owned } = dependents.get(root) ?? {};
      const { destroyed, ...rest } = taken(direct[at], owned);
      const kept = new Set(retainedClaimsOf(facts, root, destroyed).map(keyOfObject));
      const inGit = facts.desired.get(keyOfObject(root));
      return {
        ...rest,
        destroyed: destroyed.filter((object) => !kept.has(keyOfObject(object))),
        cause: inGit ?? { ref: refOf(root) },
        how: `${inGit ? 'Replacing' : 'Deleting'} this object destroys`,
        next: adviceFor(facts, root, inGit !== undefined),
        safeguard: {
          on: 'delete' as const,
          precondition: await consentToDelete(facts, root, destroyed, owners),
          gate: await dependentsGoneGate(facts, root),
        },
      };
    }),
  );
}

/** What goes with its application is a part of that one loss. */
async function withoutDeployed(facts: Facts, going: KubeObject[]): Promise<KubeObject[]> {
  const applications = facts.reconciled ? going.filter(deployerOf) : [];
  const deployed = applications.map(async (one) =>
    (await deployedBy(facts, one)).removed.map(keyOfObject).filter((key) => key !== keyOfObject(one)),
  );
  const covered = new Set((await Promise.all(deployed)).flat());
  return going.filter((object) => !covered.has(keyOfObject(object)));
}

function adviceFor({ reconciled }: Facts, root: KubeObject, isReplaced: boolean): string {
  if (root.metadata.deletionTimestamp) return TERMINATING_ADVICE;
  if (deletesClaims(root, 'whenDeleted')) return RETAIN_ADVICE;
  if (isReplaced) return 'To keep the data, undo that change.';
  const application = reconciled?.deployedBy.get(keyOfObject(root));
  const mark = application ? manners(application).keepMark : `${Annotation.keep}: "true"`;
  const keep = `To keep it, put it back in git with the annotation ${mark}, apply, and then remove it.`;
  return deployerOf(root)?.advice ?? keep;
}

async function takenWith(facts: Facts, live: KubeObject, seen: Set<string>): Promise<Taken> {
  if (seen.has(keyOfObject(live))) return taken();
  seen.add(keyOfObject(live));
  const [contents, claims, deployed] = await Promise.all([
    contentsOf(facts, live),
    claimsDeletedWith(facts, live),
    deployedBy(facts, live),
  ]);
  const inTurn = [...contents.destroyed, ...deployed.removed].map((object) => takenWith(facts, object, seen));
  const all = taken(taking(live), contents, claims, { unread: deployed.unread }, ...(await Promise.all(inTurn)));
  return { ...all, removed: all.removed.filter((object) => !all.destroyed.includes(object)) };
}

/** The claims that a StatefulSet's retention policy, or an object's operator, deletes with it. */
async function claimsDeletedWith(facts: Facts, live: KubeObject): Promise<Partial<Taken>> {
  const byOperator = isCustom(live) && evaluated(destroysDataIf(facts, live), live) === true;
  if (!byOperator && !deletesClaims(live, 'whenDeleted')) return {};
  const found: Claim[] | Unreadable = await claimsAround(facts, live);
  if (found instanceof Unreadable) return { unread: unreadIn('its PVCs', found, true) };
  if (!byOperator) return { destroyed: templateClaimsAmong(found, live).map(({ claim }) => claim) };
  const claims = operatedClaimsOf(facts, live, found).map(({ claim }) => claim);
  const kept = retainedClaimsOf(facts, live, claims);
  // An operator's claims may have names that the profile does not know.
  return { destroyed: claims.length > 0 ? claims.filter((claim) => !kept.includes(claim)) : [live] };
}

/** What a Namespace or a CRD holds, but for what this plan deletes by steps of their own. */
async function contentsOf(facts: Facts, live: KubeObject): Promise<Taken> {
  const isNamespace = isKind(live, Kinds.Namespace);
  if (!isNamespace && !isKind(live, Kinds.Crd)) return taken();
  const kinds = isNamespace ? kindsInNamespaces(facts.catalog.discovery) : resourcesDefinedBy(live).slice(0, 1);
  const namespace = isNamespace ? live.metadata.name : undefined;
  const lists = await Promise.all(kinds.map((kind) => facts.reader.list(kind, namespace)));
  const found = lists.find((list) => list instanceof Unreadable);
  const contents = lists
    .flatMap(orNone)
    .filter((object) => !isNamespace || isLostWithNamespace(object))
    .filter((object) => facts.changes.get(keyOfObject(object))?.action !== 'delete');
  const what = isNamespace ? 'objects of others' : `every ${kinds[0]?.kind}`;
  return taken({ destroyed: [...contents.filter(isStorage), ...contents], unread: unreadIn(what, found, true) });
}
