// Consent in the config, and an annotation that moves data, are each for one change. Both tend to stay in git afterwards,
// so an apply that finishes under them uses them up.

import { columnsOf } from '../../base/codes.js';
import { SIZE } from '../../kube/claims.js';
import { managersOf } from '../../kube/field-ownership.js';
import { canonicalJson, jsonEqual } from '../../kube/json.js';
import { type Claim, type ClaimSpec, isKind, itemsOf, Kinds, type Workload } from '../../kube/kinds.js';
import { Annotation, MANAGER } from '../../kube/marks.js';
import type { KubeObject } from '../../kube/object.js';
import { withValuesFrom } from '../../kube/path.js';
import type { TargetState } from '../../plan/target-state.js';
import type { Desired } from '../desired/desired.js';
import type { Facts } from './facts.js';

type Spent = NonNullable<TargetState['spent']>;

const allowKeyOf = (entry: string): string => `allow ${entry}`;
const renameKeyOf = ({ key }: Desired): string => `${key} rename`;
const restoreKeyOf = ({ key }: Desired): string => `${key} restore`;
const shapeKeyOf = ({ key, annotations }: Desired, name: string): string => `${key} ${annotations.moveData} ${name}`;

export function isRiskToData(entry: string): boolean {
  return columnsOf(entry.replace(/:.*/s, '')).toData === true;
}

export function isSpentAllowance({ spent = {} }: TargetState, entry: string): boolean {
  return allowKeyOf(entry) in spent;
}

/** Whether the object's `moved-from` and `claims-from` have done their work. */
export function isSpentRename({ state }: Facts, desired: Desired): boolean {
  return state.spent?.[renameKeyOf(desired)] === renameIn(desired);
}

/** Whether an apply has finished under the same `moved-from`, whatever `claims-from` said then. */
export function isSpentMovedFrom({ state }: Facts, desired: Desired): boolean {
  const [movedFrom] = JSON.parse(state.spent?.[renameKeyOf(desired)] ?? '[]');
  return jsonEqual(movedFrom, JSON.parse(renameIn(desired))[0]);
}

/** Whether the workload's `restore-from` has done its work. A rollback never takes data back. */
export function isSpentRestore({ state, isRollback }: Facts, desired: Desired): boolean {
  return isRollback === true || state.spent?.[restoreKeyOf(desired)] === desired.annotations.restoreFrom;
}

/** What git asked of a claim, or of a template's, when an apply last finished under the same `move-data`. */
export function spentShapeOf(facts: Facts, desired: Desired, name: string): ClaimSpec | undefined {
  const recorded = facts.state.spent?.[shapeKeyOf(desired, name)];
  if (facts.state.spent) return recorded === undefined ? undefined : JSON.parse(recorded);

  // Releases before 0.3 kept no record, but the object that they applied has the annotation.
  const live = facts.reconciled || facts.state.holds.size > 0 ? undefined : facts.reader.live(desired.ref);
  if (!live || live.metadata.annotations?.[Annotation.moveData] !== desired.annotations.moveData) return undefined;
  const isResizedByHand = isKind(live, Kinds.Claim) && !managersOf(live, SIZE).includes(MANAGER);
  return shapesIn(isResizedByHand ? withValuesFrom(live, desired.manifest, [SIZE]) : live).get(name);
}

/** All that is spent once this plan is applied. `allowances`: the entries of the config that it uses up. */
export function spentAfter(facts: Facts, allowances: string[]): Spent {
  const { desired, state, scope, command } = facts;
  const ofOthers = Object.entries(scope === 'part' ? (state.spent ?? {}) : {}).filter(
    ([name]) => !desired.has(name.replace(/ .*/, '')),
  );
  const ofAnnotations = [...desired.values()].flatMap((one) => {
    const { movedFrom, claimsFrom, moveData, restoreFrom } = one.annotations;
    const shapes = moveData ? [...shapesIn(one.manifest)] : [];
    return [
      ...((movedFrom ?? claimsFrom) ? [[renameKeyOf(one), renameIn(one)]] : []),
      ...(restoreFrom && (!command || isSpentRestore(facts, one)) ? [[restoreKeyOf(one), restoreFrom]] : []),
      ...shapes.map(([name, shape]) => [shapeKeyOf(one, name), canonicalJson(shape)]),
    ];
  });
  const ofConfig = allowances.filter(isRiskToData).map((entry) => [allowKeyOf(entry), '']);
  return Object.fromEntries([...ofOthers, ...ofAnnotations, ...ofConfig]);
}

function renameIn({ annotations: { movedFrom, claimsFrom } }: Desired): string {
  return canonicalJson([movedFrom ?? null, [...(claimsFrom ?? [])]]);
}

/** The shapes that an object asks for, by the name of the claim or of each template. */
function shapesIn(object: KubeObject): Map<string, ClaimSpec> {
  const claims = isKind(object, Kinds.Claim)
    ? [object as Claim]
    : itemsOf((object as Workload).spec?.volumeClaimTemplates);
  return new Map(
    claims.map(({ metadata, spec }) => [
      String(metadata?.name),
      { storageClassName: spec?.storageClassName, accessModes: spec?.accessModes, resources: spec?.resources },
    ]),
  );
}
