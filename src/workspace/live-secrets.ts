// The planner masks what git shows to be secret. This masks the rest in a finished plan: live passwords, and checksums.
import { listOf } from '../base/wording.js';
import { diffFields } from '../kube/field-diff.js';
import { managersOf } from '../kube/field-ownership.js';
import { jsonEqual, leavesOf } from '../kube/json.js';
import { isKind, Kinds } from '../kube/kinds.js';
import { MANAGER } from '../kube/marks.js';
import { type KubeObject, keyOf, keyOfObject, type ObjectRef } from '../kube/object.js';
import { viewOf } from '../kube/object-view.js';
import { describePath, overlaps, type Path, startsWith, valueAt, withValueAt, withValuesFrom } from '../kube/path.js';
import { configurationOf } from '../kube/pods.js';
import { hasOtherWriters, livePasswordsOf, withoutLiveSecrets } from '../plan/live-secrets.js';
import type { Change, Check, FieldChange, Finding, Step, TargetPlan } from '../plan/model.js';
import { digestMaskFor } from '../plan/secret-digests.js';
import { secretChecksumsOf } from '../plan/secret-hashes.js';
import { isOrdinaryWord } from '../plan/secret-parts.js';
import { MASK, masked, maskedView, secretValuesOf } from '../plan/secrets.js';
import { Unreadable } from '../planner/facts/cluster-reader.js';
import type { Facts } from '../planner/facts/facts.js';
import { Redactor } from '../report/redaction.js';

type SecretSources = Pick<Facts, 'desired' | 'reader' | 'state'>;
type Shown = Pick<TargetPlan, 'changes' | 'steps' | 'fallbacks' | 'findings'>;
type Redact = (text: string) => string;

/** Anything shorter could be part of another value by chance. */
const SHORTEST = 6;

export async function withLiveSecretsMasked<T extends Shown>(known: SecretSources, plan: T): Promise<T> {
  const held = plan.steps.flatMap((step) => (step.object && (takesHold(step) || isFromHold(step)) ? step.object : []));
  const redact = await redactorFor(known, [
    ...plan.changes.flatMap(({ object, live }) => (live?.view ? object : [])),
    ...held,
  ]);
  const changes = plan.changes.map((change) => maskedChange(known, change, redact));
  const byKey = new Map(changes.map((change) => [keyOf(change.object), change]));
  const mask = (steps: Step[]): Step[] =>
    steps.map((step) => withMaskedGate(withMaskedHold(known, withMaskedChecksums(known, step), redact), byKey));
  const findings = plan.findings.map((finding) => ({ ...finding, message: redact(finding.message) }));
  return {
    ...plan,
    changes,
    steps: mask(plan.steps),
    fallbacks: plan.fallbacks?.map((fallback) => ({ ...fallback, steps: mask(fallback.steps) })),
    findings: [...plan.steps.filter(isFromHold).flatMap((step) => refuseToLose(known, step, redact)), ...findings],
  };
}

const takesHold = ({ before = [] }: Step): boolean => before.some((entry) => entry.type === 'hold' && !entry.only);
const isFromHold = ({ action }: Step): boolean => action?.type === 'create' && !action.manifest;

/** A redactor for the Secrets that these objects' pods read, now or after the plan, and for their named passwords. */
async function redactorFor({ desired, reader }: SecretSources, refs: ObjectRef[]): Promise<Redact> {
  const lives = refs.flatMap((ref) => (isKind(ref, Kinds.Secret, Kinds.Crd) ? [] : (reader.live(ref) ?? [])));
  const manifestOf = (live: KubeObject): KubeObject | undefined => desired.get(keyOfObject(live))?.manifest;
  const ofOthers = new Set(lives.filter(hasOtherWriters).map(keyOfObject));
  // A ConfigMap's password is told by the Secrets of the pods that read it.
  const users = [...(ofOthers.size > 0 ? desired.values() : [])]
    .flatMap(({ key, ref, manifest }) =>
      [manifest, reader.live(ref)].map((one) => ({ key, read: one ? configurationOf(one) : [] })),
    )
    .filter(({ key, read }) => ofOthers.has(key) || read.some((ref) => ofOthers.has(keyOf(ref))));
  const isSecret = (ref: ObjectRef): boolean => isKind(ref, Kinds.Secret);
  const asked = await Promise.all(users.flatMap(({ read }) => read.filter(isSecret)).map((ref) => reader.get(ref)));
  const atHand = lives
    .flatMap((live) => [live, manifestOf(live)].flatMap((one) => (one ? configurationOf(one).filter(isSecret) : [])))
    .flatMap((ref) => [reader.live(ref), desired.get(keyOf(ref))?.manifest]);
  const values = [
    ...[...new Set([...asked, ...atHand])].flatMap((one) =>
      !one || one instanceof Unreadable ? [] : secretValuesOf(one),
    ),
    ...lives.flatMap((live) => livePasswordsOf(live, manifestOf(live))),
  ];
  const redactor = new Redactor();
  const telling = values.filter((value) => value.length >= SHORTEST && !isOrdinaryWord(value));
  redactor.learn(() => telling);
  const withoutDigests = digestMaskFor(telling);
  return (text) => withoutDigests(redactor.text(text));
}

function checksumsOf({ desired }: SecretSources, object: KubeObject | undefined): Path[] {
  return object ? secretChecksumsOf(object, (ref) => Boolean(desired.get(keyOf(ref))?.secretPaths.length)) : [];
}

function maskedChange(known: SecretSources, change: Change, redact: Redact): Change {
  if (change.cluster || (change.fields.length === 0 && !change.live?.view)) return change;
  const [live, manifest] = [known.reader.live(change.object), known.desired.get(keyOf(change.object))?.manifest];
  const checksums = [...checksumsOf(known, live), ...checksumsOf(known, manifest)];
  const shown = <V>(value: V, path: Path): V => {
    const inside = checksums
      .filter((checksum) => startsWith(checksum, path))
      .map((checksum) => checksum.slice(path.length));
    const rest = inside.reduce(
      (one, place) => (valueAt(one, place) === undefined ? one : withValueAt(one, place, MASK)),
      value,
    );
    return live && !isKind(live, Kinds.Secret, Kinds.Crd)
      ? withoutLiveSecrets(rest, path, live, manifest, redact)
      : rest;
  };
  const fields = change.fields.map((field): FieldChange => {
    const [before, after] = [shown(field.before, field.path), shown(field.after, field.path)];
    return { ...field, before, after, secret: field.secret || (after === MASK && field.after !== MASK) || undefined };
  });
  return {
    ...change,
    fields,
    live: change.live?.view ? { ...change.live, view: shown(change.live.view, []) } : change.live,
  };
}

/** The apply reads them from the commit again, as it does every secret field. */
function withMaskedChecksums(known: SecretSources, step: Step): Step {
  const { action } = step;
  if (!action || !('manifest' in action) || !action.manifest || !known.desired.has(keyOfObject(action.manifest)))
    return step;
  const checksums = checksumsOf(known, action.manifest);
  return checksums.length > 0
    ? { ...step, action: { ...action, manifest: masked(action.manifest, checksums), secret: true } }
    : step;
}

/** The fields of a live object that hold a password, with the object as it may be shown. */
function passwordsIn(
  { desired }: SecretSources,
  live: KubeObject,
  redact: Redact,
): { paths: Path[]; shown: KubeObject } {
  const inGit = desired.get(keyOfObject(live));
  const view = maskedView(live, inGit?.secretPaths ?? []);
  const shown = withoutLiveSecrets(view, [], live, inGit?.manifest, redact);
  // Fields that gateplan has written come from an earlier commit, and a recreation needs them.
  const paths = diffFields(view, shown).flatMap(({ path }) => (managersOf(live, path).includes(MANAGER) ? [] : [path]));
  return { paths, shown };
}

function withMaskedHold(known: SecretSources, step: Step, redact: Redact): Step {
  const live = step.object && takesHold(step) ? known.reader.live(step.object) : undefined;
  if (!live) return step;
  const { paths, shown } = passwordsIn(known, live, redact);
  if (paths.length === 0) return step;
  const masks = withValuesFrom({}, shown, paths);
  return { ...step, before: step.before?.map((entry) => (entry.type === 'hold' ? { ...entry, masks } : entry)) };
}

/** A hold stores no password, so an object that is recreated from one would lose it. */
function refuseToLose(known: SecretSources, { object }: Step, redact: Redact): Finding[] {
  if (!object) return [];
  const [live, inGit] = [known.reader.live(object), known.desired.get(keyOf(object))];
  const saved = known.state.holds.get(keyOf(object))?.object;
  const masks = diffFields({}, saved && viewOf(saved)).flatMap(function leaves({ path, after }): Path[] {
    if (!leavesOf(after).some((text) => text.includes(MASK))) return [];
    const parts = typeof path.at(-1) === 'object' ? diffFields({}, after, path) : [];
    return parts.length > 0 ? parts.flatMap(leaves) : [path];
  });
  const lost = live
    ? passwordsIn(known, live, redact).paths
    : masks.filter((path) => !inGit?.secretPaths.some((secret) => overlaps(secret, path)));
  if (lost.length === 0) return [];
  const message = `The object must be recreated as it is, but git does not have the password in ${listOf(lost.map(describePath))}, and gateplan stores none.`;
  const next = live
    ? 'Move the password to a Secret and apply that first. Then make this change.'
    : 'Create the object again with kubectl, with no replicas. Then plan again.';
  return [{ severity: 'blocker', code: 'secret-moved', message, next, object, origin: inGit?.origin }];
}

/** A wait for a reconciler quotes the values that are to be replaced. */
function withMaskedGate(step: Step, changes: Map<string, Change>): Step {
  const change = step.object && changes.get(keyOf(step.object));
  if (!change || !step.gate) return step;
  const mask = (check: Check): Check => {
    if (check.type === 'all') return { ...check, checks: check.checks.map(mask) };
    if (check.type !== 'arrived') return check;
    const fields = check.fields.filter(({ path, before }) =>
      change.fields.some((field) => jsonEqual(field.path, path) && jsonEqual(field.before, before)),
    );
    return { ...check, fields, resourceVersion: fields.length > 0 ? undefined : change.live?.resourceVersion };
  };
  return { ...step, gate: { ...step.gate, check: mask(step.gate.check) } };
}
