// How a manifest differs from its live object, by the server's own dry run, so that defaults and spellings cancel out.

import { mergePatchBetween, mergePatched } from '../../kube/field-diff.js';
import { managersOf, withoutAbandonedFields } from '../../kube/field-ownership.js';
import { type JsonObject, jsonEqual } from '../../kube/json.js';
import { isKind, itemsOf, Kinds } from '../../kube/kinds.js';
import { MANAGER } from '../../kube/marks.js';
import type { KindRef, KubeObject } from '../../kube/object.js';
import { viewOf } from '../../kube/object-view.js';
import { describePath, type Path, startsWith, valueAt, withValueAt, withValuesFrom } from '../../kube/path.js';
import { REPLICAS } from '../../kube/statefulsets.js';
import { abandonedStrategyOf } from '../../kube/strategy.js';
import { appliedHashOf } from '../../plan/applied-hash.js';
import type { FieldChange } from '../../plan/model.js';
import type { Desired } from '../desired/desired.js';
import type { DryRunResult, Refusal } from '../facts/cluster-reader.js';
import { type Facts, isOurs } from '../facts/facts.js';
import { managersToInherit } from '../facts/other-owners.js';
import { clientSideManagersOf } from '../facts/reconciler-view.js';
import { changedFields } from './changed-fields.js';
import { withClaimTemplatesOf } from './claim-templates.js';
import { fieldsKeptLive } from './kept-fields.js';
import { predictApply, predictTakeover } from './predict.js';
import { collidesWithItself, immutableFieldsOf, lacksPermission } from './refusals.js';
import { twinsOverlay } from './twins.js';
import { accepted, BY_SERVER, type Checked, explainRefusal, WITHOUT_SERVER } from './validation.js';

export interface Comparison extends Checked {
  live: KubeObject;
  /** What the apply makes of `live`. */
  after: KubeObject;
  fields: FieldChange[];
  /** The object can become `after` only by being deleted and created again. */
  replaces: boolean;
  /** The object was deleted after it was read, as a Job is by its TTL, so the server could not compare it. */
  vanished?: boolean;
  keepLive: Path[];
  inherit: string[];
  /** What the apply must say besides the manifest. */
  overlay?: JsonObject;
  /** The hash that the last apply stored, if it still holds. */
  appliedHash?: string;
}

type Prediction = Checked & { after: KubeObject; immutable?: string[]; vanished?: boolean };

interface CompareOptions {
  /** Fields that the caller changes by steps of its own, and that the server would refuse in this dry run. */
  except?: Path[];
  /** `live` is a stored copy, which the server does not have. */
  locally?: boolean;
}

const WITH_SAVED_COPY: Checked = {
  checked: 'deferred',
  note: 'The object is compared with the copy that gateplan saved.',
};

export async function compare(
  facts: Facts,
  desired: Desired,
  live: KubeObject,
  options: CompareOptions = {},
): Promise<Comparison> {
  const { key, manifest, secretPaths } = desired;
  const keepLive = await fieldsKeptLive(facts, desired, live);
  const former = !isOurs(facts, live) ? managersToInherit(live) : facts.reconciled ? clientSideManagersOf(live) : [];
  // Inheriting, if only from ourselves, also takes over the defaults of a rolling update.
  const inherit = abandonedStrategyOf(live, manifest) ? [...former, MANAGER] : former;
  const known = { live, keepLive, inherit };

  const appliedHash = facts.refresh ? undefined : facts.state.inventory.get(key)?.stamp;
  const sameSecrets = (): boolean =>
    secretPaths.every((path) => jsonEqual(valueAt(manifest, path), valueAt(live, path)));
  if (appliedHash && appliedHash === appliedHashOf(manifest, live, secretPaths, keepLive) && sameSecrets()) {
    return { ...known, ...BY_SERVER, after: live, fields: [], replaces: false, appliedHash };
  }

  const overlay = twinsOverlay(live, manifest, [MANAGER, ...inherit]);
  const sent = withValuesFrom(mergePatched(manifest, overlay), live, [...keepLive, ...(options.except ?? [])]);
  const prediction: Prediction = options.locally
    ? { ...WITH_SAVED_COPY, after: predictApply(live, sent) }
    : await dryRunUpdate(facts, desired, live, sent, inherit);
  const { after, immutable, ...checked } = prediction;
  const fields = changedFields(live, after, secretPaths).map((field) =>
    immutable?.some((name) => isForbidden(field.path, name, live)) ? { ...field, immutable: true } : field,
  );
  return { ...known, ...checked, overlay, after, fields, replaces: immutable !== undefined };
}

async function dryRunUpdate(
  facts: Facts,
  desired: Desired,
  live: KubeObject,
  sent: KubeObject,
  inherit: string[],
): Promise<Prediction> {
  if (losesHeadlessness(live, sent, inherit)) return asReplacement(facts, desired, live, ['spec.clusterIP']);
  const result =
    inherit.length > 0
      ? await dryRunAfterTakeover(facts, desired, live, sent, inherit)
      : await facts.reader.dryRun({ type: 'apply', object: sent });
  const predicted = (checked: Checked): Prediction => ({ ...checked, after: predictApply(live, sent) });
  if (!result) return predicted(WITHOUT_SERVER);
  if ('accepted' in result) {
    if (result.accepted.metadata.uid !== live.metadata.uid) return { ...predicted(WITHOUT_SERVER), vanished: true };
    return { ...accepted(facts, desired, result.warnings), after: result.accepted };
  }
  const immutable = immutableFieldsOf(result.refused);
  if (immutable.length > 0) return asReplacement(facts, desired, live, immutable);
  return predicted(await explainRefusal(facts, desired, result.refused));
}

/** The real apply first takes over these managers' fields. A dry run cannot, so we drop them, and ask for the defaults. */
async function dryRunAfterTakeover(
  { reader }: Facts,
  { ref }: Desired,
  live: KubeObject,
  sent: KubeObject,
  inherit: string[],
): Promise<DryRunResult | undefined> {
  const managers = [...inherit, MANAGER];
  const strategy = abandonedStrategyOf(live, sent);
  const mayDrop = (path: Path): boolean => managersOf(live, path).every((manager) => managers.includes(manager));
  const postponed = strategy && mayDrop([...strategy, 'rollingUpdate']) ? [strategy] : [];
  const result = await reader.dryRun({ type: 'apply', object: withValuesFrom(sent, live, postponed) });
  if (!result || ('refused' in result && result.refused.status !== 422)) return result;
  // The manifest may be invalid only beside a field that the takeover drops, as `valueFrom` is beside `value`.
  const applied =
    'accepted' in result
      ? withoutAbandonedFields(result.accepted, sent, managers)
      : predictTakeover(live, sent, managers);
  const wanted = withValuesFrom(applied, sent, postponed);
  return reader.dryRun({ type: 'patch', ref, patch: mergePatchBetween(viewOf(live), viewOf(wanted)) });
}

/** Only a manifest that is valid as a new object may cost the old one its life. */
async function asReplacement(
  facts: Facts,
  desired: Desired,
  live: KubeObject,
  immutable: string[],
): Promise<Prediction> {
  const after = withClaimTemplatesOf(desired.manifest, predictApply(live, desired.manifest));
  const refusal = await refusalAsNew(facts, desired, live);
  if (!refusal) return { ...BY_SERVER, after, immutable };
  // The apply validates the manifest again, with its own rights, before it deletes anything.
  const checked = await explainRefusal(facts, desired, refusal);
  const mayPass = lacksPermission(refusal) || checked.checked === 'deferred';
  return { ...checked, after, immutable: mayPass ? immutable : undefined };
}

async function refusalAsNew({ reader }: Facts, { manifest }: Desired, live: KubeObject): Promise<Refusal | undefined> {
  const result = await reader.dryRun({ type: 'create', object: manifest });
  const ownPorts = itemsOf(valueAt(live, ['spec', 'ports']) as { nodePort?: number }[]).map((port) => port.nodePort);
  return result && 'refused' in result && !collidesWithItself(result.refused, ownPorts) ? result.refused : undefined;
}

/** For an object that is to be recreated. */
export async function validateAsNew(facts: Facts, desired: Desired, live: KubeObject): Promise<Checked> {
  const refusal = await refusalAsNew(facts, desired, live);
  return refusal ? explainRefusal(facts, desired, refusal) : BY_SERVER;
}

/** The server accepts a headless Service without its `clusterIP: None`, and quietly keeps it headless. */
function losesHeadlessness(live: KubeObject, sent: KubeObject, inherit: string[]): boolean {
  const path = ['spec', 'clusterIP'];
  if (!isKind(live, Kinds.Service) || valueAt(live, path) !== 'None' || valueAt(sent, path)) return false;
  return (
    valueAt(sent, ['spec', 'type']) !== 'ExternalName' &&
    managersOf(live, path).some((manager) => [MANAGER, ...inherit].includes(manager))
  );
}

const MUTABLE_IN_STATEFULSET =
  /^spec\.(replicas|ordinals|template|updateStrategy|persistentVolume|minReady|revisionHistory)/;

/** Whether the server would refuse a plain apply that changes this field of a workload or a claim. */
export function isImmutable(ref: KindRef, { path, immutable }: FieldChange): boolean {
  if (immutable || path[0] !== 'spec') return immutable === true;
  return isKind(ref, Kinds.StatefulSet)
    ? !MUTABLE_IN_STATEFULSET.test(describePath(path))
    : isKind(ref, Kinds.Claim) || path[1] === 'selector';
}

function isForbidden(path: Path, named: string, live: KubeObject): boolean {
  const field = describePath(path);
  if (isKind(live, Kinds.StatefulSet) && MUTABLE_IN_STATEFULSET.test(field)) return false;
  return field.startsWith(named.replace(/s?\[\d+\].*/, ''));
}

/** Adds a difference that the dry run was told to leave out. */
export function withField(comparison: Comparison, path: Path, manifest: KubeObject): Comparison {
  const { live } = comparison;
  const after = withValueAt(live, path, valueAt(predictApply(live, manifest), path));
  return { ...comparison, fields: [...comparison.fields, ...changedFields(live, after, [])] };
}

export function differs({ fields, replaces }: Comparison): boolean {
  return fields.length > 0 || replaces;
}

export function changesPodTemplate({ fields }: { fields: FieldChange[] }): boolean {
  return fields.some(({ path }) => startsWith(path, ['spec', 'template']));
}

export function isAutoscaled({ keepLive }: Comparison): boolean {
  return keepLive.some((path) => startsWith(path, REPLICAS));
}
