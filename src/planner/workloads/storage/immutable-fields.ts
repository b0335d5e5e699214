// The fields that the server will not change in place, and that can change by recreating the workload around its pods.

import { hasStorage, SIZE, templateSizesOf } from '../../../kube/claims.js';
import { covers, mergePatchBetween } from '../../../kube/field-diff.js';
import { managersOf } from '../../../kube/field-ownership.js';
import { type Json, type JsonObject, jsonEqual } from '../../../kube/json.js';
import { isKind, itemsOf, Kinds, type LabelSelector, type Workload } from '../../../kube/kinds.js';
import { MANAGER } from '../../../kube/marks.js';
import { type Path, valueAt, withValueAt, withValuesFrom } from '../../../kube/path.js';
import { containersOf } from '../../../kube/pods.js';
import { isQuantity, sameQuantity } from '../../../kube/quantity.js';
import { selects } from '../../../kube/selector.js';
import { templateNamesOf } from '../../../kube/statefulsets.js';
import { CLAIM_TEMPLATES, claimTemplatesOf } from '../../compare/claim-templates.js';
import { kappLabelPaths } from '../../compare/kept-fields.js';
import type { Desired } from '../../desired/desired.js';
import { managersToInherit } from '../../facts/other-owners.js';

export const SELECTOR: Path = ['spec', 'selector'];
export const SERVICE_NAME: Path = ['spec', 'serviceName'];
const DEFAULTS: [Path, string][] = [
  [SERVICE_NAME, ''],
  [['spec', 'podManagementPolicy'], 'OrderedReady'],
];
/** What a claim can be given afterwards, in place or by a move. */
const REACHABLE: Path[] = [
  ['metadata', 'labels'],
  ['metadata', 'annotations'],
  SIZE,
  ['spec', 'storageClassName'],
  ['spec', 'accessModes'],
];
const LEGACY_CLASS: Path = ['metadata', 'annotations', 'volume.beta.kubernetes.io/storage-class'];

export interface Recreation {
  /** The fields that differ. */
  paths: Path[];
  /** The workload as it is, with git's values for those fields. */
  object: Workload;
  resized: { name: string; from: string; to: string }[];
  /** Nothing differs but the sizes of claim templates. */
  onlyResizes: boolean;
  /** The names of claim templates that the workload has not had under any name. */
  added: string[];
  renamesTemplates: boolean;
}

/**
 * Undefined if no immutable field differs, or if one differs in a way that takes a replacement. A claim template gets a
 * new name only while the workload `isDown`.
 */
export function recreationOf(live: Workload, workload: Desired, isDown: boolean): Recreation | undefined {
  const wanted = withValuesFrom(workload.manifest, live, kappLabelPaths(workload.manifest, live));
  const formerNames = (isDown && workload.annotations.claimsFrom) || new Map<string, string>();
  const differing = canRecreate(live, wanted, formerNames) ? differingFields(live, wanted) : [];
  if (differing.length === 0) return undefined;
  if (!isKind(live, Kinds.StatefulSet) && ![live, wanted].every(canRunTwice)) return undefined;

  const paths = differing.map(({ path }) => path);
  const before = templateSizesOf(live);
  const resized = [...templateSizesOf(wanted)]
    .map(([name, to]) => ({ name, from: before.get(name) ?? to, to }))
    .filter(({ from, to }) => !sameQuantity(from, to));
  const unsized = (set: Workload): object[] => claimTemplatesOf(set).map((one) => withValueAt(one, SIZE, undefined));
  const onlyResizes = jsonEqual(paths, [CLAIM_TEMPLATES]) && isSame(unsized(live), unsized(wanted));
  if (onlyResizes && resized.length === 0) return undefined;
  return {
    paths,
    object: differing.reduce((result, { path, value }) => withValueAt(result, path, value), live),
    resized,
    onlyResizes,
    added: templateNamesOf(wanted).filter((name) => !before.has(name) && !before.has(formerNames.get(name) ?? '')),
    renamesTemplates: [...before.keys()].some((name) => !templateNamesOf(wanted).includes(name)),
  };
}

function canRecreate(live: Workload, wanted: Workload, formerNames: ReadonlyMap<string, string>): boolean {
  const successorOf = (template: object): object | undefined =>
    claimTemplatesOf(wanted).find((one) => [nameOf(one), formerNames.get(nameOf(one))].includes(nameOf(template)));
  // What is no quantity or no selector is left for the server to refuse.
  const isValid = [...templateSizesOf(wanted)].every(([, size]) => isQuantity(size)) && selectsOwnPods(wanted);
  return isValid && claimTemplatesOf(live).every((template) => canBecome(template, successorOf(template)));
}

function differingFields(live: Workload, wanted: Workload): { path: Path; value: Json | undefined }[] {
  const fields = [];
  for (const [path, fallback] of isKind(live, Kinds.StatefulSet) ? DEFAULTS : []) {
    const value = valueAt(wanted, path) ?? valueLeftAt(live, path, fallback);
    if (value !== (valueAt(live, path) ?? fallback)) fields.push({ path, value });
  }
  const inGit = (path: Path) => ({ path, value: valueAt(wanted, path) });
  if (!isSame(valueAt(live, SELECTOR), valueAt(wanted, SELECTOR))) fields.push(inGit(SELECTOR));
  if (!isSame(claimTemplatesOf(live), claimTemplatesOf(wanted))) fields.push(inGit(CLAIM_TEMPLATES));
  return fields;
}

const nameOf = (template: object): string => String(valueAt(template, ['metadata', 'name']));

/** Compares both ways, or a recreation would also remove a field that the plan does not show. */
function isSame(have: unknown, want: unknown): boolean {
  return covers(have, want) && covers(want, have);
}

function canBecome(template: object, successor: object | undefined): boolean {
  if (!successor || valueAt(template, LEGACY_CLASS) !== valueAt(successor, LEGACY_CLASS)) return false;
  const rest = (one: object): object =>
    [...REACHABLE, ['metadata', 'name']].reduce((left, path) => withValueAt(left, path, undefined), one);
  return isSame(rest(template), rest(successor));
}

/** Where git is silent, an apply drops what was ours, and leaves what is another's. */
function valueLeftAt(live: Workload, path: Path, fallback: string): Json {
  const ours = [MANAGER, ...managersToInherit(live)];
  const managers = managersOf(live, path);
  const isOurs = managers.length > 0 && managers.every((manager) => ours.includes(manager));
  return isOurs ? fallback : (valueAt(live, path) ?? fallback);
}

function keysOf(selector: LabelSelector | undefined): string[] {
  return [...Object.keys(selector?.matchLabels ?? {}), ...itemsOf(selector?.matchExpressions).map(({ key }) => key)];
}

function selectsOwnPods({ spec }: Workload): boolean {
  return keysOf(spec?.selector).length > 0 && selects(spec?.selector ?? {}, spec?.template?.metadata?.labels);
}

/** A Deployment's old pods and new ones run side by side. */
function canRunTwice(deployment: Workload): boolean {
  const { template, strategy, paused } = deployment.spec ?? {};
  const hasHostPort = containersOf(template?.spec).some(({ ports }) => itemsOf(ports).some(({ hostPort }) => hostPort));
  const usesHost = hasHostPort || template?.spec?.hostNetwork;
  return !hasStorage(deployment) && strategy?.type !== 'Recreate' && !paused && !usesHost;
}

/** The labels that make a pod match the selector, as a merge patch. */
export function labelsToMatch(selector: LabelSelector | undefined, manifest: Workload): JsonObject {
  const labels = manifest.spec?.template?.metadata?.labels ?? {};
  return Object.fromEntries(keysOf(selector).map((key) => [key, labels[key] ?? selector?.matchLabels?.[key] ?? null]));
}

/** The merge patch that gives the workload's held copy git's values. */
export function overlayOf(current: Workload, { paths, object }: Recreation, manifest: Workload): JsonObject {
  const overlay = paths.reduce<JsonObject>((patch, path) => withValueAt(patch, path, valueAt(object, path)), {});
  if (!paths.includes(SELECTOR)) return overlay;
  const selector = mergePatchBetween(current.spec?.selector, object.spec?.selector);
  const labels = labelsToMatch(object.spec?.selector, manifest);
  return withValueAt(withValueAt(overlay, SELECTOR, selector), ['spec', 'template', 'metadata', 'labels'], labels);
}
