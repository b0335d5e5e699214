// How a manifest differs from its live object, by the server's own dry run, so that defaults and spellings cancel out.
import { mergePatchBetween } from '../../kube/field-diff.js';
import { managersOf, withoutAbandonedFields } from '../../kube/field-ownership.js';
import { jsonEqual } from '../../kube/json.js';
import { isKind, itemsOf, Kinds } from '../../kube/kinds.js';
import { MANAGER, ownerOf } from '../../kube/marks.js';
import type { KubeObject } from '../../kube/object.js';
import { viewOf } from '../../kube/object-view.js';
import { describePath, type Path, valueAt, withValueAt, withValuesFrom } from '../../kube/path.js';
import { abandonedStrategyOf } from '../../kube/strategy.js';
import type { FieldChange } from '../../plan/model.js';
import { stampOf } from '../../plan/stamp.js';
import type { Desired } from '../desired.js';
import type { Context } from '../draft.js';
import type { DryRunResult, Refusal } from '../world.js';
import { changedFields } from './changed-fields.js';
import { fieldsKeptLive } from './kept-fields.js';
import { managersToInherit } from './other-owners.js';
import { predictApply } from './predict.js';
import { collidesWithItself, immutableFieldsOf, lacksPermission } from './refusals.js';
import { BY_SERVER, type Checked, explainRefusal, reportWarnings, WITHOUT_SERVER } from './validation.js';

export interface Comparison extends Checked {
  live: KubeObject;
  fields: FieldChange[];
  /** It can only get there by being deleted and created again. */
  replaces: boolean;
  keepLive: Path[];
  inherit: string[];
  /** The stored stamp, if it still holds. */
  stamp?: string;
}

type Outcome = Checked & { after: KubeObject; immutable?: string[] };

export interface CompareOptions {
  /** Fields that the caller changes by steps of its own, and that the server would refuse in this dry run. */
  except?: Path[];
  /** `live` is a stored copy, which the server does not have. */
  locally?: boolean;
}

export async function compare(
  context: Context,
  desired: Desired,
  live: KubeObject,
  options: CompareOptions = {},
): Promise<Comparison> {
  const { key, manifest, secretPaths } = desired;
  const keepLive = await fieldsKeptLive(context, desired, live);
  const former = ownerOf(live) === context.target.owner ? [] : managersToInherit(live);
  // Inheriting, if only from ourselves, also takes over the defaults of a rolling update.
  const inherit = abandonedStrategyOf(live, manifest) ? [...former, MANAGER] : former;
  const known = { live, keepLive, inherit };

  const stamp = context.refresh ? undefined : context.ledger.inventory.get(key)?.stamp;
  const sameSecrets = (): boolean =>
    secretPaths.every((path) => jsonEqual(valueAt(manifest, path), valueAt(live, path)));
  if (stamp && stamp === stampOf(manifest, live, secretPaths, keepLive) && sameSecrets()) {
    return { ...known, ...BY_SERVER, fields: [], replaces: false, stamp };
  }

  const sent = withValuesFrom(manifest, live, [...keepLive, ...(options.except ?? [])]);
  const outcome: Outcome = options.locally
    ? { checked: 'deferred', note: 'It is compared with its held copy.', after: predictApply(live, sent) }
    : await dryRunUpdate(context, desired, live, sent, inherit);
  const { after, immutable, checked, note } = outcome;
  const fields = changedFields(live, after, secretPaths).map((field) =>
    immutable?.some((name) => isForbidden(field.path, name, live)) ? { ...field, immutable: true } : field,
  );
  return { ...known, checked, note, fields, replaces: immutable !== undefined };
}

async function dryRunUpdate(
  context: Context,
  desired: Desired,
  live: KubeObject,
  sent: KubeObject,
  inherit: string[],
): Promise<Outcome> {
  if (losesHeadlessness(live, sent, inherit)) return asReplacement(context, desired, live, ['spec.clusterIP']);
  const result =
    inherit.length > 0
      ? await dryRunAsHeir(context, desired, live, sent, inherit)
      : await context.world.dryRun({ type: 'apply', object: sent });
  if (!result) return { ...WITHOUT_SERVER, after: predictApply(live, sent) };
  if ('accepted' in result) {
    reportWarnings(context, desired, result.warnings);
    return { ...BY_SERVER, after: result.accepted };
  }
  const immutable = immutableFieldsOf(result.refused);
  if (immutable.length > 0) return asReplacement(context, desired, live, immutable);
  return { ...(await explainRefusal(context, desired, result.refused)), after: predictApply(live, sent) };
}

/** The real apply first takes over these managers' fields. A dry run cannot, so we drop them, and ask for the defaults. */
async function dryRunAsHeir(
  { world }: Context,
  { ref }: Desired,
  live: KubeObject,
  sent: KubeObject,
  inherit: string[],
): Promise<DryRunResult | undefined> {
  const managers = [...inherit, MANAGER];
  const strategy = abandonedStrategyOf(live, sent);
  const mayDrop = (path: Path): boolean => managersOf(live, path).every((manager) => managers.includes(manager));
  const postponed = strategy && mayDrop([...strategy, 'rollingUpdate']) ? [strategy] : [];
  const result = await world.dryRun({ type: 'apply', object: withValuesFrom(sent, live, postponed) });
  if (!result || 'refused' in result) return result;
  const wanted = withValuesFrom(withoutAbandonedFields(result.accepted, sent, managers), sent, postponed);
  return world.dryRun({ type: 'patch', ref, patch: mergePatchBetween(viewOf(live), viewOf(wanted)) });
}

/** Only a manifest that is valid as a new object may cost the old one its life. */
async function asReplacement(
  context: Context,
  desired: Desired,
  live: KubeObject,
  immutable: string[],
): Promise<Outcome> {
  const after = predictApply(live, desired.manifest);
  const result = await context.world.dryRun({ type: 'create', object: desired.manifest });
  const refusal: Refusal | undefined = result && 'refused' in result ? result.refused : undefined;
  const ownPorts = itemsOf(valueAt(live, ['spec', 'ports']) as { nodePort?: number }[]).map((port) => port.nodePort);
  if (!refusal || collidesWithItself(refusal, ownPorts)) return { ...BY_SERVER, after, immutable };
  // The apply validates it again, with its own rights, before it deletes anything.
  const checked = await explainRefusal(context, desired, refusal);
  return {
    ...checked,
    after,
    immutable: lacksPermission(refusal) || checked.checked === 'deferred' ? immutable : undefined,
  };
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
