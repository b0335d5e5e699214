// What a restore point's Secret holds. The executor writes it, and a restore reads it.

import type { PodSpec, Workload } from '../kube/kinds.js';
import type { KubeObject } from '../kube/object.js';
import { hiddenPathsOf } from './secrets.js';

export interface SavedSettings extends Pick<PodSpec, 'containers' | 'initContainers'> {
  /** By the name of each variable. */
  passwords: Record<string, string>;
  replicas?: number;
  /** Some of the containers' own fields were secret. */
  hasSecrets?: boolean;
}

/** No variable has a dot in its name. */
const WORKLOAD = 'workload.json';
const VERSION = 1;

/** `workload`: absent if its containers are not known to open the data. `replicas`: the count from before any stop. */
export function settingsAsData(
  workload: Workload | undefined,
  replicas: number | undefined,
  passwords: SavedSettings['passwords'],
): Record<string, string> {
  const { containers, initContainers } = workload?.spec?.template?.spec ?? {};
  const hasSecrets = workload && hiddenPathsOf(workload).length > 0;
  const json = JSON.stringify({ version: VERSION, replicas, hasSecrets, containers, initContainers });
  const encoded = Object.entries(passwords).map(([name, text]) => [
    name,
    Buffer.from(text, 'latin1').toString('base64'),
  ]);
  return { ...Object.fromEntries(encoded), [WORKLOAD]: Buffer.from(json).toString('base64') };
}

/** Undefined if the Secret is gone, or is not in this form. */
export function settingsIn(secret: KubeObject | undefined): SavedSettings | undefined {
  const { [WORKLOAD]: json = '', ...encoded } = (secret?.data ?? {}) as Record<string, string>;
  const decoded = Object.entries(encoded).map(([name, text]) => [name, Buffer.from(text, 'base64').toString('latin1')]);
  try {
    const { version, ...saved } = JSON.parse(Buffer.from(json, 'base64').toString());
    return version === VERSION ? { ...saved, passwords: Object.fromEntries(decoded) } : undefined;
  } catch {
    return undefined;
  }
}
