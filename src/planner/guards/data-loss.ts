// Names every claim and object that a delete would take with it. What cannot be read is assumed to be at risk.
import { namedLike } from '../../gates/claim-groups.js';
import { resourcesDefinedBy } from '../../kube/api-resources.js';
import { type Claim, isCustom, isKind, Kinds, type Workload } from '../../kube/kinds.js';
import { keepMarkOf, ownerOf } from '../../kube/marks.js';
import { describeRef, type KubeObject, keyOfObject, refOf } from '../../kube/object.js';
import { count, listOf } from '../../kube/wording.js';
import type { Gate, Query } from '../../plan/model.js';
import type { Context, Subject } from '../draft.js';
import { claimGroupsOf, evaluated, profileOf } from '../operators/profile.js';
import { ordinalsOf, requestOf, templateClaimsAmong } from '../storage.js';
import { orNone, Unreadable } from '../world.js';

const KEEP_ADVICE =
  'To keep it, put it back in git with the annotation gateplan/keep: "true", apply, and then remove it.';

/** Returns a guard for the delete step, where more could be lost by then than the plan has shown. */
export async function guardDataLoss(context: Context, subject: Subject, live: KubeObject): Promise<Gate | undefined> {
  if (isKind(live, Kinds.Namespace)) return guardNamespace(context, subject);
  if (isKind(live, Kinds.Crd)) return guardCrd(context, subject, live);
  if (isKind(live, Kinds.Claim, Kinds.Volume)) {
    report(context, subject, [live], 'Deleting it destroys its data.', KEEP_ADVICE);
  } else if (isKind(live, Kinds.StatefulSet) || isCustom(live)) {
    await guardOwnedClaims(context, subject, live);
  }
  return undefined;
}

function report({ draft }: Context, subject: Subject, lost: KubeObject[], message: string, next: string): void {
  draft.risk('data-loss', subject, message, next);
  for (const object of lost) {
    const size = isKind(object, Kinds.Claim)
      ? ` (${(object as Claim).status?.capacity?.storage ?? requestOf(object as Claim)})`
      : '';
    const isSubject = describeRef(refOf(object)) === describeRef(subject.ref);
    draft.consequence(
      'destroy',
      refOf(object),
      `is destroyed${size}${isSubject ? '' : `, through ${describeRef(subject.ref)}`}`,
    );
  }
}

const namesOf = (objects: KubeObject[]): string =>
  listOf(
    objects.map(({ kind, metadata }) => `${kind}/${metadata.name}`),
    8,
  );

function reportUnknown({ draft }: Context, subject: Subject, what: string, { reason }: Unreadable): void {
  draft.risk(
    'data-loss',
    subject,
    `It may take ${what} with it, and those cannot be read: ${reason}`,
    'Plan with credentials that can list them.',
  );
}

async function guardOwnedClaims(context: Context, subject: Subject, live: Workload): Promise<void> {
  const { namespace, uid } = live.metadata;
  const byPolicy = live.spec?.persistentVolumeClaimRetentionPolicy?.whenDeleted === 'Delete';
  if (namespace === undefined) return;
  const claims = await context.world.list(Kinds.Claim, namespace);
  const profile = profileOf(context, live);
  const byProfile = evaluated(profile?.destroysData, live) === true;
  if (claims instanceof Unreadable) {
    if (byPolicy || byProfile) reportUnknown(context, subject, 'its claims', claims);
    return;
  }
  // An operator's claims are often owned through a StatefulSet of its own.
  const sets =
    isCustom(live) && claims.length > 0 ? orNone(await context.world.list(Kinds.StatefulSet, namespace)) : [];
  const isOwnedBy = (object: KubeObject, uids: unknown[]): boolean =>
    object.metadata.ownerReferences?.some((owner) => uids.includes(owner.uid)) ?? false;
  const owners = [uid, ...sets.filter((set) => isOwnedBy(set, [uid])).map((set) => set.metadata.uid)];
  const ofTemplates = templateClaimsAmong(claims, live).map(({ claim }) => claim);
  const patterns = (byProfile && profile && claimGroupsOf(profile, live)) || [];
  const isInProfile = ({ metadata }: Claim): boolean => patterns.some(({ names }) => namedLike(names)(metadata.name));
  const lost = claims.filter(
    (claim) => isOwnedBy(claim, owners) || isInProfile(claim) || (byPolicy && ofTemplates.includes(claim)),
  );
  if (lost.length > 0) {
    const next = byPolicy
      ? 'To keep them, first apply persistentVolumeClaimRetentionPolicy.whenDeleted: Retain.'
      : KEEP_ADVICE;
    report(context, subject, lost, `Deleting it destroys ${namesOf(lost)}.`, next);
  } else if (byProfile) {
    report(context, subject, [live], 'Its operator destroys its data when it is deleted.', KEEP_ADVICE);
  } else if (ofTemplates.length > 0) {
    context.draft.note('claims-kept', subject, `Its claims stay: ${namesOf(ofTemplates)}.`);
  }
}

/** Under `whenScaled: Delete`, a smaller count or another first ordinal destroys claims, and no dry run says so. */
export async function guardScaleDown(
  context: Context,
  subject: Subject,
  before: Workload,
  after: Workload,
): Promise<void> {
  if (after.spec?.persistentVolumeClaimRetentionPolicy?.whenScaled !== 'Delete') return;
  const remaining = ordinalsOf(after);
  const leaving = ordinalsOf(before).filter((ordinal) => !remaining.includes(ordinal));
  if (leaving.length === 0) return;
  const claims = await context.world.list(Kinds.Claim, subject.ref.namespace);
  if (claims instanceof Unreadable) return reportUnknown(context, subject, 'claims', claims);
  const lost = templateClaimsAmong(claims, before)
    .filter(({ ordinal }) => leaving.includes(ordinal))
    .map(({ claim }) => claim);
  if (lost.length === 0) return;
  const message = `Under whenScaled: Delete, scaling it down destroys ${namesOf(lost)}.`;
  report(context, subject, lost, message, 'To keep them, set persistentVolumeClaimRetentionPolicy.whenScaled: Retain.');
}

/** This plan deletes it by a step of its own, where it gets its own findings. */
function isPrunedAnyway({ ledger, desired, target }: Context, object: KubeObject): boolean {
  const key = keyOfObject(object);
  return ledger.inventory.has(key) && !desired.has(key) && ownerOf(object) === target.owner && !keepMarkOf(object);
}

function nothingNew(self: Query, known: KubeObject[], what: string): Gate {
  const uids = known.map((object) => object.metadata.uid ?? '').sort();
  return {
    wants: `no ${what} that the plan did not show`,
    queries: { self },
    check: { type: 'only', uids },
    essential: true,
  };
}

async function guardCrd(context: Context, subject: Subject, crd: KubeObject): Promise<Gate | undefined> {
  const [resource] = resourcesDefinedBy(crd);
  if (!resource) return undefined;
  const kind = { apiVersion: resource.apiVersion, kind: resource.kind };
  const instances = await context.world.list(kind, undefined);
  if (instances instanceof Unreadable) return void reportUnknown(context, subject, `every ${kind.kind}`, instances);
  const lost = instances.filter((instance) => !isPrunedAnyway(context, instance));
  if (lost.length > 0) {
    const names = listOf(
      lost.map((instance) => describeRef(refOf(instance))),
      8,
    );
    report(
      context,
      subject,
      lost,
      `Deleting it destroys ${count(lost.length, 'object')} of its kind: ${names}.`,
      KEEP_ADVICE,
    );
    for (const instance of lost) await guardOwnedClaims(context, subject, instance);
  }
  return nothingNew(kind, instances, kind.kind);
}

/** What every namespace has, or what controllers make again by themselves. */
const FURNITURE =
  /^(Event|Endpoints|EndpointSlice|Lease|PodMetrics)\/|^ServiceAccount\/default$|^ConfigMap\/(kube-root-ca\.crt|istio-ca-root-cert|openshift-service-ca\.crt)$/;

async function guardNamespace(context: Context, subject: Subject): Promise<Gate> {
  const { catalog, world } = context;
  const namespace = subject.ref.name;
  const kinds = catalog.discovery.resources.filter(
    (kind) => kind.namespaced && kind.preferred && kind.verbs.includes('list') && !FURNITURE.test(`${kind.kind}/`),
  );
  const lists = await Promise.all(kinds.map((kind) => world.list(kind, namespace)));
  const unreadable = lists.find((list) => list instanceof Unreadable);
  if (unreadable) reportUnknown(context, subject, 'objects of others', unreadable);

  const contents = lists.flatMap(orNone);
  const claims = contents.filter((object) => isKind(object, Kinds.Claim));
  const others = contents.filter(
    (object) =>
      !claims.includes(object) &&
      !object.metadata.ownerReferences?.length &&
      !FURNITURE.test(`${object.kind}/${object.metadata.name}`),
  );
  const lost = [...claims, ...others].filter((object) => !isPrunedAnyway(context, object));
  if (lost.length > 0)
    report(context, subject, lost, `Deleting it destroys all that is in it: ${namesOf(lost)}.`, KEEP_ADVICE);
  return nothingNew({ ...Kinds.Claim, namespace }, claims, 'claim');
}
