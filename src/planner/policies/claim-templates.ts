// A claim template shapes only the claims that are yet to be made.

import { type ClaimSpec, itemsOf } from '../../kube/kinds.js';
import { Annotation } from '../../kube/marks.js';
import { type DataMap, holdsData, isGivenUp, namesOfClaims, type Use } from '../data/data-map.js';
import type { DataMaps } from '../data/data-maps.js';
import { inConfigIfFromChart } from '../desired/annotate.js';
import { type Facts, subjectFor } from '../facts/facts.js';
import { spentShapeOf } from '../facts/spent.js';
import { block, type Remarks, warn } from '../procedure/object-plan.js';
import { type Alike, oncePer } from './once-per.js';

const TRAITS: Record<string, (spec: ClaimSpec | undefined) => string | undefined> = {
  class: (spec) => spec?.storageClassName || undefined,
  'access mode': (spec) => itemsOf(spec?.accessModes).toSorted().join('+') || undefined,
  'volume mode': (spec) => spec?.volumeMode ?? 'Filesystem',
};

interface Mismatch {
  use: Use;
  difference: string;
  /** The plan changes the template, and asks for no rebuild. */
  isAskedFor: boolean;
}

export function checkClaimTemplates(facts: Facts, { before, after }: DataMaps): Remarks {
  const mismatches = after.uses.flatMap((use) => mismatchesOf(facts, before, use));
  return oncePer(
    mismatches,
    ({ use, difference }) => `${use.userKey} ${difference}`,
    (alike) => report(facts, alike),
  );
}

function mismatchesOf(facts: Facts, before: DataMap, use: Use): Mismatch[] {
  const { member, claim } = use;
  // A claim that git describes itself is as git wants it.
  if (!member || !claim || facts.desired.has(use.claimKey)) return [];
  const isRebuilt = facts.desired.get(use.userKey)?.annotations.moveData === 'rebuild';
  // A rebuild needs a running member, and leaves the claims of the others behind.
  if ((isRebuilt && !use.isActive) || isGivenUp(facts, use)) return [];
  return Object.entries(TRAITS).flatMap(([trait, read]) => {
    const [wanted, real] = [read(templateOf(use)), read(claim.spec) ?? 'none'];
    if (!wanted || wanted === real) return [];
    const [earlier] = before.usesLike(use);
    // A revert of an unfinished rebuild cannot take back the members that have their new volumes.
    const wasRebuilding =
      facts.state.holds.has(use.userKey) && earlier?.user.metadata.annotations?.[Annotation.moveData] === 'rebuild';
    const isAskedFor = !isRebuilt && !wasRebuilding && earlier !== undefined && read(templateOf(earlier)) !== wanted;
    return { use, isAskedFor, difference: `the ${trait} ${real}, while the template ${member.template} has ${wanted}` };
  });
}

function report(facts: Facts, alike: Alike<Mismatch>): Remarks {
  const [{ use, isAskedFor, difference }] = alike;
  const [subject, uses] = [subjectFor(facts, use.user), alike.map((one) => one.use)];
  const message = `${namesOfClaims(uses, 8)} ${uses.length === 1 ? 'has' : 'have'} ${difference}. A template never changes the PVCs that exist.`;
  if (!uses.some(holdsData)) {
    const next = 'The PVCs hold no data. After the apply, delete them and their pods, and they are made anew.';
    return warn('claims-differ', subject, message, next);
  }
  const copy = `${Annotation.moveData}: copy`;
  const inConfig = inConfigIfFromChart(subject, [copy]);
  if (isAskedFor) {
    const next = `Undo that change. Or, to copy the data to such volumes while it is stopped, annotate the StatefulSet ${copy}\nFor a replicated database, "rebuild" does it with no stop.${inConfig}`;
    return block('claims-differ', subject, `${message} No data would move.`, next);
  }
  const inGit = facts.desired.get(use.userKey);
  const isSpent = inGit?.annotations.moveData && spentShapeOf(facts, inGit, use.member?.template ?? '');
  const again = isSpent ? '\nThe annotation that git has is spent. Take it out and apply, and then add it again.' : '';
  const next = `Bring the template back to what its PVCs have, or have their data copied, with ${copy}${inConfig}${again}`;
  return warn('claims-differ', subject, message, next);
}

function templateOf({ user, member }: Use): ClaimSpec | undefined {
  return itemsOf(user.spec?.volumeClaimTemplates).find(({ metadata }) => metadata?.name === member?.template)?.spec;
}
