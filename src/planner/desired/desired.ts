import type { Manifest, Release } from '../../base/manifest.js';
import type { Origin, Problem } from '../../base/problem.js';
import { hookOf, isSkippedHook, type Phase } from '../../kube/hooks.js';
import { isJsonObject, type Json, jsonEqual } from '../../kube/json.js';
import { isKind, Kinds } from '../../kube/kinds.js';
import { ignoreMarkOf, OWNER_LABEL } from '../../kube/marks.js';
import { groupOf, type KubeObject, keyOf, type ObjectRef, refOf } from '../../kube/object.js';
import type { Path } from '../../kube/path.js';
import type { InheritedValue, WriteAction } from '../../plan/model.js';
import { hiddenPathsOf, secretPathsOf, withSecretMark } from '../../plan/secrets.js';
import { annotated, entriesFor, type PlacedAnnotations } from './annotate.js';
import { type Annotations, readAnnotations } from './annotations.js';
import { isGateplansJob, isPassedOver, runsHooks, settleTwins, underReconciler } from './beside-reconciler.js';
import type { Catalog } from './catalog.js';
import { asHookJob } from './hook-job.js';
import type { Complain } from './object-name.js';
import { asRun } from './template-job.js';

/** A manifest, ready to be sent. */
export interface Desired extends Pick<Manifest, 'application' | 'isOnlyCreated' | 'isSealed' | 'secondRender'> {
  key: string;
  ref: ObjectRef;
  manifest: KubeObject;
  origin: Origin;
  secretPaths: Path[];
  /** The secret paths that a chart makes up anew at every render. */
  unstablePaths: Path[];
  /** The unstable paths whose made-up part an edit cuts, drops or makes up anew. */
  remadePaths?: Path[];
  /** New fields with a salted hash of another password than the live one. */
  mishashedPaths?: Path[];
  /** The generated fields, and what each is made from. */
  madeFrom?: string[];
  /** Generated fields that git has edited. */
  replacedValues?: WriteAction['replacedValues'];
  /** Generated fields whose live value does not fit the chart, and stays since it is someone's own. */
  keptAsFound?: string[];
  /** The fields that a chart's `lookup` read from the cluster. */
  lookedUpPaths?: Path[];
  /** The fields that are secret only while some Secret has the same password. */
  copiedPaths?: Path[];
  /** For a new Secret: the made-up values that it takes from the Secret which opened the same data before. */
  generatedFrom?: InheritedValue[];
  annotations: Annotations;
  release?: Release;
  /** For one Job of a per-replica Job: the key that git has for them all. */
  replicaOf?: string;
  /** For a hook Job: the state of its release that it runs for, and when. */
  hookRun?: { revision: string; coversSecret?: boolean; phase?: Phase };
}

export interface Resolved {
  desired: Map<string, Desired>;
  /** The keys of objects that git has and the plan leaves alone, such as hooks that are never applied. */
  skippedHooks: Set<string>;
  /** The hooks that run before the target is removed. */
  deleteHooks: Map<string, Desired>;
  errors: Problem[];
  notes: Problem[];
}

/** What `kubectl get -o yaml` adds, and the server would refuse or ignore. */
const SERVER_METADATA = ['uid', 'resourceVersion', 'generation', 'creationTimestamp', 'managedFields', 'selfLink'];
const LAST_APPLIED = 'kubectl.kubernetes.io/last-applied-configuration';

interface ResolveSettings {
  catalog: Catalog;
  target: { namespace: string; owner: string };
  annotate?: PlacedAnnotations[];
}

type Skip = (manifest: Manifest, annotations: Annotations) => Problem[] | undefined;

/** Gives each manifest its namespace and its owner, and reports every fault that needs no dry run. */
export function resolveManifests(
  manifests: Manifest[],
  catalog: Catalog,
  target: ResolveSettings['target'],
  annotate?: PlacedAnnotations[],
): Resolved {
  const settings = { catalog, target, annotate };
  const beforeDelete = manifests.filter(({ object, application }) => !application && hookOf(object)?.beforeDelete);
  const { desired: deleteHooks } = resolveEach(beforeDelete, settings, () => undefined);
  return { ...resolveEach(manifests, settings, whyNotApplied), deleteHooks };
}

function resolveEach(
  manifests: Manifest[],
  settings: ResolveSettings,
  whySkipped: Skip,
): Omit<Resolved, 'deleteHooks'> {
  const desired = new Map<string, Desired>();
  const skippedHooks = new Set<string>();
  const errors: Problem[] = [];
  const notes: Problem[] = [];
  for (const manifest of manifests) {
    const { object, origin, application } = manifest;
    const { one, faults } = resolveOne(manifest, settings);
    const { key, ref } = one;
    const skipped = whySkipped(manifest, one.annotations);
    // A reconciler's other objects are still worth a review. A safeguard that is misspelled must not pass.
    const isLeftOut = application && faults.length > 0 && faults.every(({ code }) => code !== 'invalid-annotation');
    if (skipped || isLeftOut) {
      notes.push(...(skipped?.map((note) => ({ ...note, object: refOf(object), origin })) ?? faults));
      skippedHooks.add(key);
      continue;
    }
    errors.push(...faults);

    const twin = desired.get(key);
    const { kept, problem } = twin ? settle(twin, one, manifest) : { kept: one };
    desired.set(key, kept);
    if (problem) (application ? notes : errors).push({ ...problem, object: ref, origin });
  }
  return { desired, skippedHooks, errors, notes };
}

/** Which of two manifests for one object counts. `given` is the second as its source has it. */
function settle(first: Desired, second: Desired, given: Manifest): { kept: Desired; problem?: Problem } {
  const { ref, application, release } = second;
  // A chart may have an object twice: for good, and as a hook for the sake of another hook.
  const hook = first.annotations.hook ?? second.annotations.hook;
  if (hook && first.application === application && !isKind(ref, Kinds.Job)) {
    const lasting = second.annotations.hook ? first : second;
    return { kept: { ...lasting, annotations: { ...lasting.annotations, hook } } };
  }
  if (application) {
    const verdict = settleTwins(first, given);
    if (verdict === 'second') return { kept: second };
    return { kept: first, problem: verdict === 'first' ? undefined : verdict };
  }
  // Two releases of one chart each bring its CRDs.
  if (first.release && release && isKind(ref, Kinds.Crd) && jsonEqual(first.manifest.spec, given.object.spec))
    return { kept: first };
  const { file, line } = first.origin;
  const message = `The object is defined twice: here, and at ${line ? `${file}:${line}` : file}.`;
  return { kept: first, problem: { code: 'duplicate-object', message, next: 'Remove or rename one of them.' } };
}

function resolveOne(given: Manifest, settings: ResolveSettings): { one: Desired; faults: Problem[] } {
  const { catalog, target, annotate } = settings;
  const { origin, release, application, isOnlyCreated, isSealed } = given;
  const { object, placesOf } = runsHooks(given)
    ? asHookJob(given.object)
    : { object: given.object, placesOf: (path: Path) => [path] };
  const namespace = namespaceFor({ ...given, object }, settings);
  const ref = refOf({ ...object, metadata: { name: object.metadata.name, namespace } });
  const faults: Problem[] = catalog.find(object) ? [] : [{ ...unknownKind(object, catalog), object: ref, origin }];
  const complain: Complain = (message, next) =>
    faults.push({ code: 'invalid-manifest', message, next, object: ref, origin });
  if ([ref.name, namespace ?? ''].some((part) => /[/%]|^\.\.?$/.test(part)))
    complain('A name or namespace cannot be "." or "..", or hold "/" or "%".', 'Rename it.');

  const paths = pathsAsSent(given, placesOf);
  // What a reconciler applies gets no mark of ours.
  const unmarked = withSecretData(prepared(object, namespace, application ? undefined : target.owner), complain);
  const marked = withSecretMark(unmarked, [...paths.secretPaths, ...paths.unstablePaths]);
  const manifest = application ? unmarked : marked;
  const annotations = readAnnotations(annotated(manifest, annotate), (message, next) => {
    const place = isSoundAlone(manifest) ? entriesFor(ref, annotate)[0]?.origin : undefined;
    faults.push({ code: 'invalid-annotation', message, next, object: ref, origin: place ?? origin });
  });
  const one: Desired = {
    key: keyOf(ref),
    ref,
    manifest: annotations.template ? asRun(manifest, annotations.template) : manifest,
    origin,
    ...paths,
    secretPaths: secretPathsOf(manifest, hiddenPathsOf(marked)),
    annotations: application ? underReconciler(annotations, given) : annotations,
    release,
    ...(application && { application, isOnlyCreated, isSealed }),
  };
  return { one, faults };
}

function namespaceFor(
  { object, release, application }: Manifest,
  { catalog, target }: ResolveSettings,
): string | undefined {
  if (catalog.find(object)?.namespaced === false) return undefined;
  return object.metadata.namespace || release?.namespace || application?.namespace || target.namespace;
}

type MarkedPaths = Pick<Desired, 'secretPaths' | 'unstablePaths' | 'secondRender' | 'lookedUpPaths' | 'copiedPaths'>;

/** A hook Pod is sent as a Job, and `stringData` as `data`, so the fields that the source has marked move too. */
function pathsAsSent(given: Manifest, placesOf: (path: Path) => Path[]): MarkedPaths {
  const { object, secretPaths = [], unstablePaths = [], secondRender, lookedUpPaths, copiedPaths } = given;
  const isStringData = (path: Path): boolean => isKind(object, Kinds.Secret) && path[0] === 'stringData';
  const asSent = (path: Path): Path[] => (isStringData(path) ? [path.with(0, 'data')] : placesOf(path));
  return {
    secretPaths: secretPaths.flatMap(asSent),
    unstablePaths: unstablePaths.flatMap(asSent),
    secondRender: secondRender?.flatMap(({ path, value, standIn }) => {
      const sent = (one: Json): Json => (isStringData(path) ? Buffer.from(String(one)).toString('base64') : one);
      return asSent(path).map((place) => ({ path: place, value: sent(value), standIn: standIn && sent(standIn) }));
    }),
    lookedUpPaths: lookedUpPaths?.flatMap(asSent),
    copiedPaths: copiedPaths?.flatMap(asSent),
  };
}

/** Where a manifest's own annotations are sound, a fault lies in the config's. */
function isSoundAlone(manifest: KubeObject): boolean {
  const complaints: string[] = [];
  readAnnotations(manifest, (message) => complaints.push(message));
  return complaints.length === 0;
}

function whyNotApplied({ object, application }: Manifest, annotations: Annotations): Problem[] | undefined {
  if (application) {
    // Most charts have a test that their reconciler passes over, so no plan says that.
    return isPassedOver({ object, application }) && !isGateplansJob(annotations) ? [] : undefined;
  }
  const mark = ignoreMarkOf(object);
  if (mark) return [{ code: 'ignored', message: `The object is marked ${mark}, so it is never applied.` }];
  const message = hookOf(object)?.beforeDelete
    ? 'The object is a pre-delete hook, so it runs only before its release or its target is deleted.'
    : 'The object is a hook for tests, rollback or after deletion, or is marked to be skipped, so it is never applied.';
  return isSkippedHook(object) ? [{ code: 'hook-not-applied', message }] : undefined;
}

function prepared(object: KubeObject, namespace: string | undefined, owner: string | undefined): KubeObject {
  const { status: _status, ...content } = object;
  const given = Object.entries(object.metadata).filter(
    ([key, value]) => !SERVER_METADATA.includes(key) && value !== null,
  );
  const metadata = { ...Object.fromEntries(given), name: object.metadata.name, namespace } as KubeObject['metadata'];
  if (owner) metadata.labels = { ...metadata.labels, [OWNER_LABEL]: owner };
  if (metadata.annotations?.[LAST_APPLIED] !== undefined) {
    const { [LAST_APPLIED]: _copy, ...annotations } = metadata.annotations;
    metadata.annotations = annotations;
  }
  return { ...content, metadata };
}

/** A key sent as `stringData` belongs to no field manager, and so would stay when it leaves git. */
function withSecretData(object: KubeObject, complain: Complain): KubeObject {
  if (!isKind(object, Kinds.Secret)) return object;
  const { stringData, data, ...rest } = object;
  const textOf = (field: string, map: unknown): [string, string][] => {
    if (!isJsonObject(map ?? {})) complain(`${field} is not a map.`, 'Give it as key: value lines.');
    return Object.entries(isJsonObject(map) ? map : {}).map(([key, value]) => {
      if (typeof (value ?? '') !== 'string') complain(`${field}.${key} is not a string.`, 'Put its value in quotes.');
      return [key, typeof value === 'string' ? value : ''];
    });
  };
  const encoded = textOf('data', data).map(([key, value]) => {
    const compact = value.replace(/[\r\n]/g, '');
    if (compact.length % 4 !== 0 || !/^[A-Za-z0-9+/]*={0,2}$/.test(compact)) {
      complain(`data.${key} is not base64.`, 'Encode it, or move it to stringData.');
    }
    return [key, compact];
  });
  const plain = textOf('stringData', stringData).map(([key, value]) => [key, Buffer.from(value).toString('base64')]);
  return encoded.length + plain.length > 0 ? { ...rest, data: Object.fromEntries([...encoded, ...plain]) } : rest;
}

function unknownKind({ apiVersion, kind }: KubeObject, catalog: Catalog): Problem {
  if (catalog.discovery.unavailable.includes(apiVersion)) {
    return {
      code: 'api-unavailable',
      message: `The cluster's API for ${apiVersion} does not answer.`,
      next: 'See which APIService is not available: kubectl get apiservices',
    };
  }
  const namesakes = catalog.named(kind);
  const served = namesakes.find((other) => groupOf(other.apiVersion) === groupOf(apiVersion)) ?? namesakes[0];
  return {
    code: 'unknown-kind',
    message: `The cluster has no kind ${kind} in ${apiVersion}, and no CRD in this target defines it.`,
    next: served
      ? `Did you mean apiVersion: ${served.apiVersion} and kind: ${served.kind}?`
      : 'Check the spelling, or add its CRD to the sources.',
  };
}
