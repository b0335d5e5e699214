import { createHash } from 'node:crypto';
import { canonicalJson } from '../kube/json.js';
import type { Plan, TargetPlan } from './model.js';

export function sha256(value: unknown): string {
  return createHash('sha256').update(canonicalJson(value)).digest('hex');
}

/**
 * Names what a reviewer approves. It leaves out the time, the commit, paths, resource versions and all that a dry
 * run works out, so that one change has one digest before and after its merge, whoever plans it.
 */
export function digestOf(target: Omit<TargetPlan, 'digest'>): string {
  const hash = createHash('sha256');
  const add = (part: unknown): void => void hash.update(`${canonicalJson(part)}\n`);
  const { name, namespace, basis, secrets } = target;
  const clusters = Object.entries(target.clusters).map(([alias, { id }]) => [alias, id]);
  add({ name, namespace, basis, secrets, clusters: Object.fromEntries(clusters) });
  for (const { action, object, cluster, fields, live } of target.changes) {
    // A field with no prior value is either in the manifest, which the steps hold, or one that the server fills in.
    const prior = fields.filter((field) => field.before !== undefined).map(({ path, before }) => ({ path, before }));
    add({ action, object, cluster, uid: live?.uid, prior });
  }
  for (const step of target.steps) add(step);
  for (const { risk, object } of target.findings) if (risk) add({ risk, object });
  return `sha256:${hash.digest('hex')}`;
}

export function checksumOf(plan: Omit<Plan, 'checksum'>): string {
  return `sha256:${sha256({ ...plan, checksum: undefined })}`;
}
