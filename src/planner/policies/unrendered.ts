// What gateplan could not render needs consent if the change touches it, and only then.

import type { Unrendered } from '../../base/application.js';
import type { Problem } from '../../base/problem.js';
import { count, listOf } from '../../base/wording.js';
import { ArgoCd, sourcesOf } from '../../kube/argocd.js';
import { type FluxSource, RESOURCE_SET } from '../../kube/flux.js';
import { type Json, jsonEqual } from '../../kube/json.js';
import { isKind, itemsOf } from '../../kube/kinds.js';
import { describeRef, type KubeObject, keyOf, type ObjectRef } from '../../kube/object.js';
import { valueAt } from '../../kube/path.js';
import type { Facts } from '../facts/facts.js';
import { type Base, isApplication } from '../facts/reconciled.js';
import { block, combine, combineAll, hasFindings, note, type Remarks, risk, warn } from '../procedure/object-plan.js';

/** These say when and how patiently a reconciler works, and not what it makes. */
const NOT_WHAT_IT_MAKES =
  /^(interval|retryInterval|timeout|dependsOn|wait|healthChecks|healthCheckExprs|suspend|maxHistory|test|rollback|remediation|strategy|cleanupOnFail|disableWait\w*|driftDetection|retry|revisionHistoryLimit|info|secretRef|verify)$/;
const GENERATORS = [ArgoCd.ApplicationSet, RESOURCE_SET];

export async function checkUnrendered(facts: Facts): Promise<Remarks> {
  const { unrendered = [], base } = facts.reconciled ?? {};
  if (!base) return checkAsPlainObjects(facts);
  const remarks = await Promise.all(unrendered.map((one) => checkChanged(facts, base, one)));
  const untouched = unrendered.filter(({ generated }, at) => !generated && !hasFindings(remarks[at] as Remarks));
  return combine(
    combineAll(remarks),
    checkGone(facts, base, unrendered),
    checkNewRevisions(facts),
    checkUnseenInputs(facts),
    listUntouched(untouched),
  );
}

async function checkChanged(facts: Facts, base: Base, one: Unrendered): Promise<Remarks> {
  const { ref, cause, isBroken } = one;
  const why = describeCause(cause);
  if (!facts.reader.live(ref) && facts.changes.has(keyOf(ref)))
    return warn(
      'unrendered',
      one,
      `The new ${ref.kind} is not rendered, so this plan leaves out all that it makes.\n${why}`,
      cause.next,
    );
  const touched = await whatTouches(facts, base, one);
  // With no cluster, the base has been rendered anyway.
  const wasRendered = (touched ? isBroken : facts.reader.isAssumed) && (await base.renders(one));
  if (wasRendered && isBroken)
    return block(
      'unrendered',
      one,
      `The ${ref.kind} rendered before this change, and does not now.\n${why}`,
      cause.next,
    );
  if (!touched && !wasRendered) return {};
  const message = `The ${ref.kind} is not rendered, and ${touched ?? 'it was before this change'}. So nothing is known of what that does to its objects and their data.\n${why}`;
  return risk('unexamined', one, message, cause.next ?? 'Review the change by other means.');
}

async function whatTouches(facts: Facts, base: Base, one: Unrendered): Promise<string | undefined> {
  if (isEdited(facts, one.ref)) return 'its spec changes';
  const input = one.inputs.find((ref) => isEdited(facts, ref));
  if (input) return `${describeRef(input)} changes, from which it is made`;
  // A generator names no commit. It has seen the files of any commit that one of its applications has synced.
  const witnesses = one.generated?.map((ref) => ({ ref, parent: one.parent })) ?? [one];
  const differs = await Promise.all(witnesses.map((witness) => base.differsIn(witness, one.paths)));
  return differs.every(Boolean) ? `files change in ${listOf(one.paths)}` : undefined;
}

function isEdited({ changes }: Facts, ref: ObjectRef): boolean {
  const { action, fields = [] } = changes.get(keyOf(ref)) ?? {};
  const matters = ([root, ...path]: (string | object | number)[]): boolean =>
    root !== 'metadata' &&
    (root !== 'spec' || path[0] === 'values' || !path.slice(0, 3).some((name) => NOT_WHAT_IT_MAKES.test(String(name))));
  return action === 'create' || action === 'delete' || fields.some(({ path }) => matters(path));
}

/** The planned commit shows what a merge brings to a branch, but not what a switch to that branch does. */
function checkNewRevisions({ reconciled, reader, desired }: Facts): Remarks {
  const switches = [...(reconciled?.applications.values() ?? [])].flatMap(
    ({ ref, repository = ref, standsInFor = [] }) => {
      const live = reader.live(repository);
      const named = [
        ...Object.values((live as FluxSource | undefined)?.spec?.ref ?? {}),
        ...(live ? sourcesOf(live) : []).map((one) => one.targetRevision),
      ];
      const revision = live && standsInFor.find((one) => !named.map(String).includes(one));
      return revision ? [[keyOf(repository), revision] as const] : [];
    },
  );
  const risks = [...new Map(switches)].map(([key, revision]) => {
    const message = `It switches to the revision ${revision}. This plan has the planned commit in its place, so nothing is known of how the two differ.`;
    return (
      desired.has(key) && risk('unexamined', desired.get(key), message, 'Check that revision out, and plan there.')
    );
  });
  return combineAll(risks);
}

/** With no cluster, a value that git lacks is stood in for, or left out if it is optional, and so reads alike in both commits. */
function checkUnseenInputs({ reconciled, reader, desired }: Facts): Remarks {
  const applications = reader.isAssumed ? [...(reconciled?.applications.values() ?? [])] : [];
  const risks = applications.map((application) => {
    const { ref, object, isUnrendered } = application;
    const unseenIn = (one: KubeObject | undefined): Json[] =>
      [valueAt(one, ['spec', 'valuesFrom']), valueAt(one, ['spec', 'postBuild', 'substituteFrom'])]
        .flatMap((list) => itemsOf(list as { kind: string; name: string }[]))
        .filter(({ kind, name }) => {
          const input = { apiVersion: 'v1', kind, name, namespace: ref.namespace };
          return !desired.has(keyOf(input)) && !reader.live(input);
        });
    const live = reader.live(ref);
    const wasUnrendered = reconciled?.base?.unrendered.some((one) => keyOf(one.ref) === keyOf(ref));
    if (!live || isUnrendered || wasUnrendered || jsonEqual(unseenIn(live), unseenIn(object))) return undefined;
    const message = `The ${ref.kind} changes which values it takes from a ConfigMap or a Secret that git does not have.`;
    return risk('unexamined', application, message, 'Plan against the cluster.');
  });
  return combineAll(risks);
}

/** A cluster shows what an application has deployed, but not what a generator's controller would take with it. */
function checkGone({ changes, desired }: Facts, base: Base, unrendered: Unrendered[]): Remarks {
  const stillUnrendered = new Set(unrendered.map(({ ref }) => keyOf(ref)));
  const unseen = new Map(base.unrendered.map((one) => [keyOf(one.ref), one]));
  const deleted = [...changes].flatMap(([key, { action, object: ref }]) => {
    const why = unseen.has(key) ? `\n${describeCause(unseen.get(key)?.cause)}` : '';
    const message = `The ${ref.kind} is deleted, and it is not rendered. So nothing is known of the objects and the data that go with it.${why}`;
    const isUnknown = action === 'delete' && (unseen.has(key) || isKind(ref, ...GENERATORS));
    return isUnknown && risk('unexamined', { ref }, message, 'Look at what it has deployed, above all at its PVCs.');
  });
  const mended = [...unseen].map(([key, { cause }]) => {
    const message = `The application is not rendered at the base commit, so nothing shows what this change does to it.\n${describeCause(cause)}`;
    const next = 'Give --base a commit in which it renders, or plan against the cluster.';
    return desired.has(key) && !stillUnrendered.has(key) && risk('unexamined', desired.get(key), message, next);
  });
  return combineAll([...deleted, ...mended]);
}

/** Each keeps a quiet note with its cause. */
function listUntouched(untouched: Unrendered[]): Remarks {
  const [first, second] = untouched;
  const leftOut = 'The change does not touch it, and it is not rendered, so this plan leaves out all that it makes.';
  const describe = ({ cause }: Unrendered): string => `${leftOut}\n${describeCause(cause)}`;
  if (!second) return first ? warn('unrendered', first, describe(first), first.cause.next) : {};
  const names = listOf(
    untouched.map(({ ref }) => describeRef(ref)),
    5,
  );
  const message = `${count(untouched.length, 'application')} that the change does not touch are not rendered: ${names}. "--full" says why.`;
  const notes = combineAll(untouched.map((one) => note('unrendered', one, describe(one), one.cause.next)));
  return combine(warn('unrendered', undefined, message), {
    findings: notes.findings?.map((one) => ({ ...one, quiet: true })),
  });
}

/** A target of plain manifests may have an application among them, and follows none. */
function checkAsPlainObjects(facts: Facts): Remarks {
  const risks = [...facts.changes].map(([key, { action, object: ref }]) => {
    const isGenerator = isKind(ref, ...GENERATORS);
    const isUnseen = action === 'delete' ? isGenerator : action !== 'create' && (isGenerator || isApplication(ref));
    if (!isUnseen || !isEdited(facts, ref)) return undefined;
    const message = `The ${ref.kind} ${action === 'delete' ? 'is deleted' : 'changes'}, and this target does not render what it makes.`;
    const next = 'To have that reviewed, give the target a "flux" or an "argocd" source.';
    return risk('unexamined', facts.desired.get(key) ?? { ref }, message, next);
  });
  return combineAll(risks);
}

export function describeCause({ message = '', origin }: Partial<Problem> = {}): string {
  return origin ? `${origin.file}${origin.line ? `:${origin.line}` : ''}: ${message}` : message;
}
