// Whether a workload's next pods would start. An obstacle is a warning, and a blocker where the old pods go first.

import { isCustom, isKind, itemsOf, Kinds, type Workload } from '../../kube/kinds.js';
import { shortened } from '../../kube/marks.js';
import { type KubeObject, keyOf, type ObjectRef } from '../../kube/object.js';
import { describeNeed, meets, needsOf, type PodNeed } from '../../kube/pod-needs.js';
import { podTemplateOf } from '../../kube/pods.js';
import { templateNamesOf } from '../../kube/statefulsets.js';
import { exceedsQuota, isByPolicy, lacksPermission, reasonOf, webhookCannotAnswer } from '../compare/refusals.js';
import { awaitedChange } from '../compare/validation.js';
import { reasonToCreateOnly } from '../desired/create-only.js';
import type { Desired } from '../desired/desired.js';
import { type Refusal, Unreadable } from '../facts/cluster-reader.js';
import type { Facts } from '../facts/facts.js';
import { block, combineAll, type Remarks, unchecked, warn } from '../procedure/object-plan.js';
import { checkClass } from './new-claims.js';

interface NewPods {
  /** What describes the pods, if not the subject's manifest, as for the runs of a per-replica Job. */
  manifests?: KubeObject[];
  running?: Workload;
  oldGoesFirst: boolean;
  /** The workload is stopped, and then nothing is left to chance. */
  stops?: boolean;
  /** The keys of claims that the plan creates for the pods. */
  provided?: string[];
}

const COST = ', and the old ones would be gone by then';

export async function checkNewPods(facts: Facts, subject: Desired, pods: NewPods): Promise<Remarks> {
  const { manifests = [subject.manifest], provided = [] } = pods;
  const open = manifests.flatMap(needsOf).filter(({ ref }) => !provided.includes(keyOf(ref)));
  const needs = new Map(open.map((need) => [idOf(need), need]));
  const unmet = combineAll(await Promise.all([...needs.values()].map((need) => checkNeed(facts, subject, need, pods))));
  const lacksSomething = unmet.findings?.some(({ code }) => code === 'missing-need');
  return combineAll([
    unmet,
    manifests[0] && !lacksSomething && (await checkAdmission(facts, subject, manifests[0], pods)),
  ]);
}

export function refusedPods(subject: Desired, oldGoesFirst: boolean, reason: string): Remarks {
  const message = `The workload's new pods would be refused${oldGoesFirst ? COST : ''}: ${reason}`;
  const next = 'Change its pod template, or the rule that refuses it.';
  return (oldGoesFirst ? block : warn)('pod-refused', subject, message, next);
}

const idOf = ({ ref, key }: PodNeed): string => `${keyOf(ref)} ${key}`;

/** Every claim, ConfigMap, Secret, key and service account that the pods name must be there by then. */
async function checkNeed(
  facts: Facts,
  subject: Desired,
  need: PodNeed,
  { running, oldGoesFirst, stops }: NewPods,
): Promise<Remarks> {
  const { ref } = need;
  const name = `${ref.kind}/${ref.name}`;
  const found = await objectAfterPlan(facts, ref);
  const isNew = !running || !needsOf(running).some((one) => idOf(one) === idOf(need));
  if (found instanceof Unreadable)
    return stops || (oldGoesFirst && isNew) ? unchecked(subject, `that ${name} exists`, found.reason) : {};
  if (found && isKind(ref, Kinds.Claim) && oldGoesFirst && isNew && !found.status && !facts.reader.live(ref))
    return checkClass(facts, subject, found);
  if (meets(found, need)) return {};
  const isCertain = stops || !mayBeMadeByPlan(facts, subject, ref);
  if (!isCertain && !oldGoesFirst) return {};
  return (oldGoesFirst && isCertain ? block : warn)(
    'missing-need',
    subject,
    `The ${subject.ref.kind}'s pods need ${found ? describeNeed(need) : name}, which neither git nor the cluster has. They would not start without it${oldGoesFirst ? COST : ''}.`,
    'Add it to git, or correct the name. If something else creates it, apply that first, in a commit of its own.',
  );
}

/** A missing object may yet be made by an operator that knows its name, by a Job, or from a claim template. */
function mayBeMadeByPlan({ desired, changes }: Facts, subject: Desired, { name, namespace }: ObjectRef): boolean {
  return [...desired.values()].some(({ key, ref, manifest }) => {
    if (key === subject.key || !changes.has(key) || (ref.namespace ?? namespace) !== namespace) return false;
    if (isKind(ref, Kinds.StatefulSet))
      return templateNamesOf(manifest).some((one) => name.startsWith(`${one}-${ref.name}-`));
    if (isKind(ref, Kinds.Job)) return podTemplateOf(manifest)?.spec?.serviceAccountName !== undefined;
    return isCustom(ref) && (name.includes(ref.name) || JSON.stringify(manifest.spec ?? '').includes(`"${name}"`));
  });
}

/** What git has, or else what the cluster has and keeps. */
async function objectAfterPlan(
  { desired, reader }: Facts,
  ref: ObjectRef,
): Promise<KubeObject | Unreadable | undefined> {
  const wanted = desired.get(keyOf(ref));
  const inGit = wanted && ((reasonToCreateOnly(wanted) && reader.live(ref)) || wanted.manifest);
  if (inGit && isKind(ref, Kinds.Claim, Kinds.ServiceAccount)) return inGit;
  const listed = isKind(ref, Kinds.Claim) ? await reader.list(Kinds.Claim, ref.namespace) : undefined;
  const live = Array.isArray(listed)
    ? listed.find(({ metadata }) => metadata.name === ref.name)
    : (listed ?? (await reader.get(ref)));
  if (live instanceof Unreadable) return inGit ?? live;
  // A controller may fill in the keys of an object that git leaves empty.
  if (inGit) return inGit.data || inGit.binaryData ? inGit : (live ?? inGit);
  return live?.metadata.deletionTimestamp ? undefined : live;
}

/** A workload's own dry run says nothing of its pods, which Pod Security, a LimitRange or a webhook may refuse. */
async function checkAdmission(
  facts: Facts,
  subject: Desired,
  manifest: KubeObject,
  { running, oldGoesFirst }: NewPods,
): Promise<Remarks> {
  const { reader, changes } = facts;
  const { namespace = '' } = subject.ref;
  const refusalOf = async (owner: KubeObject): Promise<Refusal | undefined> => {
    const result = await reader.dryRun({ type: 'create', object: samplePodOf(owner, running?.metadata.uid) });
    return result && 'refused' in result ? result.refused : undefined;
  };
  const refusal = reader.lacksNamespace(namespace) ? undefined : await refusalOf(manifest);
  // The old pods hold their share of a quota until they go. `objects/room.ts` reckons what is left then.
  if (!refusal || refusal.status === 409 || exceedsQuota(refusal) || awaitedChange(facts, subject, refusal)) return {};

  const reason = reasonOf(refusal, reader.redact);
  const changesRules = [...changes.values()].some(({ object }) =>
    isKind(object, Kinds.Namespace)
      ? object.name === namespace
      : isKind(object, Kinds.LimitRange, Kinds.Quota) && object.namespace === namespace,
  );
  // A policy that would refuse the running pods too may be about who asks, and the controller is someone else.
  const isAboutUs = async (): Promise<boolean> =>
    running !== undefined && isByPolicy(refusal) && (await refusalOf(running))?.message === refusal.message;
  const unknown = (next?: string): Remarks =>
    oldGoesFirst ? unchecked(subject, 'that its pods would be admitted', reason, next) : {};
  if (lacksPermission(refusal)) return unknown();
  if (webhookCannotAnswer(refusal)) return unknown('Bring the webhook back, and plan again.');
  if (changesRules) return unknown("This plan also changes the namespace's rules. Apply those first, by themselves.");
  if (await isAboutUs())
    return unknown("The policy refuses today's pods too. If it is about who asks, exempt dry runs.");
  return refusedPods(subject, oldGoesFirst, reason);
}

/** A pod as the controller would ask for it. */
function samplePodOf(owner: Workload, uid = '00000000-0000-0000-0000-000000000000'): KubeObject {
  const { apiVersion, kind, metadata } = owner;
  const template = podTemplateOf(owner);
  const claims = templateNamesOf(owner).map((name) => ({
    name,
    persistentVolumeClaim: { claimName: `${name}-${metadata.name}-0` },
  }));
  const others = itemsOf(template?.spec?.volumes).filter(({ name }) => !claims.some((claim) => claim.name === name));
  // A label's value is short, which limits the name of a StatefulSet.
  const revision = { 'controller-revision-hash': `${metadata.name}-0123456789` };
  const ownerReferences = [{ apiVersion, kind, name: metadata.name, uid, controller: true }];
  return {
    ...Kinds.Pod,
    metadata: {
      ...template?.metadata,
      labels: { ...template?.metadata?.labels, ...(isKind(owner, Kinds.StatefulSet) && revision) },
      namespace: metadata.namespace,
      name: shortened(`${metadata.name}-dry-run`, 63),
      ownerReferences,
    },
    spec: { ...template?.spec, volumes: [...claims, ...others] },
  };
}
