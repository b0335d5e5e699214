import { listOf } from '../../base/wording.js';
import { describePath } from '../../kube/path.js';
import type { Desired } from '../desired/desired.js';
import type { Facts } from '../facts/facts.js';
import { combineAll, type Remarks, risk, warn } from '../procedure/object-plan.js';

export function warnOfUnstableFields({ desired, reconciled }: Facts): Remarks {
  const fate = reconciled
    ? 'The reconciler may overwrite that with each change, which no plan shows.'
    : 'What it makes up is set once, unreviewed, and then keeps its live value.';
  const warnings = [...desired.values()]
    .filter(({ unstablePaths }) => unstablePaths.length > 0)
    .map((one) => {
      const misfit = one.keptAsFound
        ? ` The live value of ${listOf(one.keptAsFound)} does not fit the chart, and stays.`
        : '';
      const message = `The chart makes up ${listOf(one.unstablePaths.map(describePath))} anew at every render. ${inheritanceOf(one) ?? fate}${misfit}`;
      return warn('unstable-render', one, message, 'To choose the value, or to change it, give it in the values.');
    });
  return combineAll([
    ...warnings,
    ...[...desired.values()].flatMap((one) => [checkRemadeParts(one), checkNewHashes(one)]),
  ]);
}

function checkRemadeParts(one: Desired): Remarks | undefined {
  if (!one.remadePaths) return undefined;
  return risk(
    'credentials',
    one,
    `The live value of ${listOf(one.remadePaths.map(describePath))} no longer fits what the chart makes up there. The edit would cut that value, or make it up anew.`,
    'To keep the value, give it in the values, or make the same edit to the live object first.',
  );
}

function checkNewHashes(one: Desired): Remarks | undefined {
  if (!one.mishashedPaths) return undefined;
  const message = `The new ${listOf(one.mishashedPaths.map(describePath))} would be the hash of a password that the chart has just made up, and not of the live one.`;
  return risk(
    'credentials',
    one,
    message,
    'Give the live password in the values, or add its hash to the live object first.',
  );
}

function inheritanceOf({ generatedFrom }: Desired): string | undefined {
  const values = generatedFrom?.map(({ key, secret }) => `${key} from Secret/${secret.name}`);
  return values && `This new Secret takes ${listOf(values)}, since the data needs the old value.`;
}
