// The state as JSON. Each format has a version of its own, checked before anything else is read.
import { isJsonObject, type JsonObject, parseJson, stringifyJson } from '../kube/json.js';
import { keyOf } from '../kube/object.js';
import type { InventoryItem, KeptRender, Plan, Receipt } from '../plan/model.js';
import type { Hold, Journal, Run, TargetState } from '../plan/target-state.js';
import { damaged, tooNew } from './failures.js';
import type { StateRef } from './state-ref.js';

export const VERSION = 1;
const MAX_HISTORY = 50;

/** Name, uid and stamp, then any other fields. An empty string stands for none. */
type Row = [string, string, string, Partial<InventoryItem>?];
interface Group {
  apiVersion: string;
  kind: string;
  namespace?: string;
  rows: Row[];
}

export function encodeInventory(inventory: TargetState['inventory']): string {
  const groups = new Map<string, Group>();
  for (const { object, uid = '', stamp = '', ...rest } of inventory.values()) {
    const { apiVersion, kind, namespace, name } = object;
    const key = `${apiVersion} ${kind} ${namespace}`;
    const group = groups.get(key) ?? { apiVersion, kind, namespace, rows: [] };
    groups.set(key, group);
    group.rows.push(Object.keys(rest).length > 0 ? [name, uid, stamp, rest] : [name, uid, stamp]);
  }
  return JSON.stringify({ version: VERSION, groups: [...groups.values()] });
}

export function decodeInventory(ref: StateRef, text: string): TargetState['inventory'] {
  const { groups } = versioned<{ groups: Group[] }>(ref, 'inventory', parse(text), ['groups']);
  const inventory: TargetState['inventory'] = new Map();
  for (const { apiVersion, kind, namespace, rows } of groups) {
    for (const [name, uid, stamp, rest] of rows) {
      const object = namespace ? { apiVersion, kind, namespace, name } : { apiVersion, kind, name };
      const item: InventoryItem = { object };
      if (uid) item.uid = uid;
      if (stamp) item.stamp = stamp;
      Object.assign(item, rest);
      inventory.set(keyOf(item.object), item);
    }
  }
  return inventory;
}

export function encodeRecords({ journal, holds, receipts, history, said, spent }: TargetState): string {
  return stringifyJson({
    version: VERSION,
    history: history.slice(0, MAX_HISTORY),
    journal: { ...journal, version: VERSION },
    holds: { version: VERSION, entries: [...holds] },
    receipts: { version: VERSION, entries: [...receipts] },
    said: said?.length ? { version: VERSION, entries: said } : undefined,
    spent: spent && { version: VERSION, entries: Object.entries(spent) },
  });
}

export function decodeRecords(ref: StateRef, text: string): Omit<TargetState, 'inventory'> {
  type Records = {
    history: Run[];
    journal: unknown;
    holds: unknown;
    receipts: unknown;
    said?: unknown;
    spent?: unknown;
  };
  const { history, journal, holds, receipts, said, spent } = versioned<Records>(ref, 'history', parse(text), [
    'history',
  ]);
  const entriesOf = <T>(what: string, value: unknown): Map<string, T> =>
    new Map(versioned<{ entries: [string, T][] }>(ref, what, value, ['entries']).entries);
  return {
    history,
    journal: versioned<Journal>(ref, 'journal', journal, ['begun', 'done']),
    holds: entriesOf<Hold>('list of holds', holds),
    receipts: entriesOf<Receipt>('list of receipts', receipts),
    ...(said !== undefined && {
      said: versioned<{ entries: string[] }>(ref, 'list of findings', said, ['entries']).entries,
    }),
    ...(spent !== undefined && { spent: Object.fromEntries(entriesOf<string>('list of what is spent', spent)) }),
  };
}

export function encodePlan(plan: Plan): string {
  return stringifyJson({ version: VERSION, plan });
}

export function decodePlan(ref: StateRef, text: string): Plan {
  return versioned<{ plan: Plan }>(ref, 'plan', parse(text)).plan;
}

export function encodeRenders(renders: KeptRender[]): string {
  return stringifyJson({ version: VERSION, renders });
}

export function decodeRenders(ref: StateRef, text: string): KeptRender[] {
  return versioned<{ renders: KeptRender[] }>(ref, 'renders', parse(text), ['renders']).renders;
}

/** Undefined if it is not JSON. */
export function parse(text: string): unknown {
  try {
    return parseJson(text);
  } catch {
    return undefined;
  }
}

/** The content of a stored value, once its version is known to be ours and it has the lists that it must. */
export function versioned<T>(ref: StateRef, what: string, value: unknown, lists: string[] = []): T {
  const { version, ...content }: JsonObject = isJsonObject(value) ? value : {};
  if (typeof version === 'number' && version > VERSION) throw tooNew(ref, what, version);
  if (version !== VERSION || !lists.every((list) => Array.isArray(content[list]))) {
    throw damaged(ref, what, 'it is not in the form that gateplan writes');
  }
  return content as T;
}
