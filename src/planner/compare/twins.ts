// The server fills some fields in from a twin, for no field manager. An apply then leaves the old value standing, or
// puts it back. So where the two no longer agree, the apply names both.
import { managersOf } from '../../kube/field-ownership.js';
import { type JsonObject, jsonEqual } from '../../kube/json.js';
import { isKind, itemsOf, Kinds, WORKLOAD_KINDS } from '../../kube/kinds.js';
import type { KubeObject } from '../../kube/object.js';
import { type Path, valueAt, withValueAt } from '../../kube/path.js';

interface TwinFields {
  /** Each path gets `value`, if that is not what the cluster has. */
  paths: Path[];
  value: string | string[];
  /** The value follows from other fields in git. Any other value is ours to change only if we once set it. */
  followsFromGit: boolean;
}

/** `ours`: the field managers whose fields are, or become, this target's. */
export function twinsOverlay(live: KubeObject, manifest: KubeObject, ours: string[]): JsonObject | undefined {
  const twins = accountTwins(manifest) ?? policyTwins(manifest) ?? familyTwins(manifest);
  if (!twins) return undefined;
  const { paths, value, followsFromGit } = twins;
  const managers = paths.flatMap((path) => managersOf(live, path));
  const isInGit = paths.some((path) => valueAt(manifest, path) !== undefined);
  const isOurs = managers.every((manager) => ours.includes(manager)) && (followsFromGit || managers.length > 0);
  const differs = paths.some((path) => !jsonEqual(valueAt(live, path) ?? '', value));
  const isSet = paths.some((path) => valueAt(live, path) !== undefined);
  return differs && isSet && (isInGit || isOurs)
    ? paths.reduce((overlay, path) => withValueAt(overlay, path, value), {})
    : undefined;
}

function accountTwins(manifest: KubeObject): TwinFields | undefined {
  if (!isKind(manifest, Kinds.CronJob, ...WORKLOAD_KINDS)) return undefined;
  const pod = ['spec', ...(isKind(manifest, Kinds.CronJob) ? ['jobTemplate', 'spec'] : []), 'template', 'spec'];
  const paths = ['serviceAccountName', 'serviceAccount'].map((field) => [...pod, field]);
  const value = paths.map((path) => valueAt(manifest, path)).find(Boolean) ?? '';
  // A new name wins over the deprecated field by itself.
  if (valueAt(manifest, [...pod, 'serviceAccountName']) || typeof value !== 'string') return undefined;
  return { paths, value, followsFromGit: false };
}

/** Left as they were, the types would block all egress once its rules go, or ignore the first that come. */
function policyTwins(manifest: KubeObject): TwinFields | undefined {
  const path = ['spec', 'policyTypes'];
  if (!isKind(manifest, Kinds.NetworkPolicy) || valueAt(manifest, path)) return undefined;
  const hasEgress = itemsOf(valueAt(manifest, ['spec', 'egress']) as unknown[]).length > 0;
  return { paths: [path], value: hasEgress ? ['Ingress', 'Egress'] : ['Ingress'], followsFromGit: true };
}

/** The server keeps the policy, to match the addresses that the Service has. */
function familyTwins(manifest: KubeObject): TwinFields | undefined {
  const path = ['spec', 'ipFamilyPolicy'];
  const isSilent = [path, ['spec', 'ipFamilies'], ['spec', 'clusterIPs']].every((one) => !valueAt(manifest, one));
  return isKind(manifest, Kinds.Service) && isSilent && valueAt(manifest, ['spec', 'selector'])
    ? { paths: [path], value: 'SingleStack', followsFromGit: false }
    : undefined;
}
