// What a target leaves in a cluster, in a form that is equal for two scenarios that went the same way.
import { gunzipSync } from 'node:zlib';
import type { KubeObject } from './api.js';
import type { Scenario } from './create-scenario.js';

const KINDS = ['ConfigMap', 'Secret', 'Service', 'Deployment', 'StatefulSet', 'Job', 'PersistentVolumeClaim'];
const VOLATILE_ANNOTATION = /^(deployment|pv|volume|volume\.beta)\.kubernetes\.io\//;
const VOLATILE_FIELD = /^(clusterIPs?|volumeName|(batch\.kubernetes\.io\/)?controller-uid)$/;
const TIME = /\d{4}-\d\d-\d\dT[\d:.]+Z/g;
const STAGED = /(gateplan-(?:new|copy)-[\w-]+?)-[0-9a-f]{8}\b/g;
const COMMIT = /(?<=TIME,)[0-9a-f]{40}/g;
const SALTED = /scrypt:[0-9a-f]{32}/g;
const UID = /[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}/g;

export interface StoredState {
  /** Such as `Deployment/web`, sorted. */
  inventory: string[];
  /** Each Job's outcome, by its name. */
  receipts: Record<string, string>;
  holds: string[];
  history: { outcome: string; digest: string }[];
}

/** The state of the target `app`, read without gateplan's code. */
export async function storedState(s: Scenario): Promise<StoredState> {
  const head = await s.get('ConfigMap', 'gateplan-app');
  if (!head) return { inventory: [], receipts: {}, holds: [], history: [] };
  const [{ groups }, { receipts, holds, history }] = await Promise.all([
    readPart(s, head, 'inventory'),
    readPart(s, head, 'records'),
  ]);
  const nameIn = (key: string) => key.split('/').at(-1);
  return {
    inventory: groups.flatMap(({ kind, rows }) => rows.map(([name]) => `${kind}/${name}`)).sort(),
    receipts: Object.fromEntries(receipts.entries.map(([key, { outcome }]) => [nameIn(key), outcome])),
    holds: holds.entries.map(([key]) => nameIn(key)),
    history,
  };
}

async function readPart(s: Scenario, head: KubeObject, part: string): Promise<any> {
  const names: string[] | undefined = JSON.parse(head.data.head).parts[part].chunks;
  const pieces = names
    ? await Promise.all(names.map(async (name) => (await s.get('ConfigMap', name))?.binaryData.chunk))
    : [head.binaryData[part]];
  return JSON.parse(String(gunzipSync(Buffer.concat(pieces.map((piece) => Buffer.from(piece, 'base64'))))));
}

/** The namespace's objects of the usual kinds and of these, by `Kind/name`, without what differs from run to run. */
export async function objectsIn(s: Scenario, moreKinds: string[] = []): Promise<Record<string, KubeObject>> {
  const lists = await Promise.all(
    [...KINDS, ...moreKinds].map(async (kind) => (await s.api.list(kind)).map((object) => ({ kind, object }))),
  );
  const entries = lists
    .flat()
    .filter(({ object: { metadata } }) => metadata.name !== 'kube-root-ca.crt' && !metadata.labels?.['gateplan/state'])
    .map(({ kind, object: { metadata, status, ...content } }) => {
      const annotations = Object.entries(metadata.annotations ?? {}).filter(([key]) => !VOLATILE_ANNOTATION.test(key));
      const kept = { labels: metadata.labels, annotations: Object.fromEntries(annotations) };
      return [`${kind}/${metadata.name}`, { ...content, ...kept, capacity: status?.capacity }];
    });
  return anonymous(s, Object.fromEntries(entries));
}

/** Without the scenario's id, times, uids, salted hashes and allocated values. */
export function anonymous<T>(s: Scenario, value: T): T {
  const text = JSON.stringify(value, (key, field) => (VOLATILE_FIELD.test(key) ? undefined : field));
  return JSON.parse(
    text
      .replaceAll(s.unique(''), '-ID')
      .replace(TIME, 'TIME')
      .replace(COMMIT, 'COMMIT')
      .replace(UID, 'UID')
      .replace(STAGED, '$1')
      .replace(SALTED, 'HASH'),
  );
}
