// The inventory records what each generated field was made from. A live value stays while git makes it from the same.
import { scryptSync } from 'node:crypto';
import { managersOf } from '../../kube/field-ownership.js';
import { canonicalJson } from '../../kube/json.js';
import { isKind, Kinds } from '../../kube/kinds.js';
import { MANAGER } from '../../kube/marks.js';
import { type KubeObject, keyOf, type ObjectRef } from '../../kube/object.js';
import { describePath, overlaps, type Path } from '../../kube/path.js';
import { type Recipe, recipesOf, type Twins } from '../../plan/generated-parts.js';
import type { InventoryItem, Step, WriteAction } from '../../plan/model.js';
import { hiddenPathsOf } from '../../plan/secrets.js';
import type { TargetState } from '../../plan/target-state.js';
import type { Desired } from './desired.js';

/**
 * `found`: adopted, or set by hand. `unchanged`: the chart made it up, from what git has now.
 * `rendered`: the chart made it up, from something else. `literal`: git had all of it.
 */
export type GeneratedEdit = NonNullable<WriteAction['replacedValues']>[number];
export interface GeneratedOrigin extends Omit<GeneratedEdit, 'field'> {
  /** The live value has more made-up parts than the chart still makes. */
  dropsPart?: boolean;
}
export interface Origins {
  of(desired: Desired, path: Path, twins: Twins | undefined): GeneratedOrigin;
  /** What the last apply knew. */
  recordOf?(desired: Desired): InventoryItem | undefined;
}

const slowHashes = new Map<string, string>();

function slowHashOf({ key }: Desired, field: string, text: string): string {
  const salt = `gateplan made from ${key} ${field}`;
  const slow = slowHashes.get(`${salt}\n${text}`) ?? `scrypt:${scryptSync(text, salt, 16).toString('hex')}`;
  slowHashes.set(`${salt}\n${text}`, slow);
  return slow;
}

/** A bare text has nothing of git's, and needs no slow hash. */
function traceOf(desired: Desired, field: string, text: string, isBare: boolean): string {
  return isBare ? `${text.slice(0, 3)}*${text.length}` : slowHashOf(desired, field, text);
}

/** A password's hash counts only in the entry for its whole field. */
export function entryOf(desired: Desired, path: Path, { text, isBare, isRehash, isTime }: Recipe): string {
  const field = describePath(path);
  return isRehash ? `${field} hash` : `${field} ${isTime ? 'time' : 'part'} ${traceOf(desired, field, text, isBare)}`;
}

/** The field's name, the entry for all of it, and one for each part. */
export function entriesOf(desired: Desired, path: Path, twins: Twins): [string, string, ...string[]] {
  const [field, recipes] = [describePath(path), recipesOf(twins)];
  const text = typeof twins[0] === 'string' ? twins[0] : canonicalJson(twins[0]);
  const isBare = recipes.some((one) => one.isBare && one.text === text);
  const whole = `${field} whole ${traceOf(desired, field, text, isBare)}`;
  return [field, whole, ...recipes.map((one) => entryOf(desired, path, one))];
}

export function originsIn({ inventory }: TargetState, liveOf: (ref: ObjectRef) => KubeObject | undefined): Origins {
  const of: Origins['of'] = (desired, path, twins) => {
    const { key, ref, application } = desired;
    const [item, live, field] = [inventory.get(key), liveOf(ref), describePath(path)];
    if (!twins) return { origin: 'found', anew: [] };
    const before = item?.madeFrom?.filter((entry) => `${entry} `.startsWith(`${field} `)) ?? [];
    const now = entriesOf(desired, path, twins);
    const isSame = before.includes(now[1]);
    // With no record, only a hash of what git has is safe to make anew. A reconciler's object never gets a record.
    const isStale = (recipe: Recipe): boolean => {
      if (before.length === 0) return recipe.isRehash && !application;
      return recipe.isRehash || !(recipe.isBare || before.includes(entryOf(desired, path, recipe)));
    };
    const anew = (isSame ? [] : recipesOf(twins).filter(isStale)).map((recipe) => entryOf(desired, path, recipe));
    const isOurs = live && !application && managersOf(live, path).every((manager) => manager === MANAGER);
    if (!item || !isOurs || item.keptAsFound?.includes(field)) return { origin: 'found', anew };
    const partsIn = (entries: string[]): number => entries.filter((one) => one.startsWith(`${field} part `)).length;
    if (before.length > 0)
      return { origin: isSame ? 'unchanged' : 'rendered', anew, dropsPart: partsIn(before) > partsIn(now) };
    return { origin: wasGenerated(item, live, path) ? 'found' : 'literal', anew };
  };
  return { of, recordOf: ({ key }) => inventory.get(key) };
}

function wasGenerated({ generatedKeys }: InventoryItem, live: KubeObject, path: Path): boolean {
  if (isKind(live, Kinds.Secret) && path[0] === 'data') return generatedKeys?.includes(String(path[1])) ?? true;
  return hiddenPathsOf(live).some((hidden) => overlaps(hidden, path));
}

/** An apply changes a live value only where its plan asked to. */
export function originsPlannedIn(steps: Step[]): Origins {
  const planned = new Map<string, GeneratedEdit[]>();
  for (const { object, action } of steps) {
    const edits = action && 'replacedValues' in action && action.replacedValues;
    if (object && edits) planned.set(keyOf(object), edits);
  }
  const of: Origins['of'] = ({ key }, path) =>
    planned.get(key)?.find(({ field }) => field === describePath(path)) ?? { origin: 'found', anew: [] };
  return { of };
}
