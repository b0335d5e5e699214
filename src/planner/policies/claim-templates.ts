// A claim template shapes only the claims that are yet to be made.

import { groupBy } from '../../base/grouping.js';
import { listOf } from '../../base/wording.js';
import { type ClaimSpec, itemsOf } from '../../kube/kinds.js';
import { Annotation } from '../../kube/marks.js';
import { holdsData, type Use } from '../data/data-map.js';
import type { DataMaps } from '../data/data-maps.js';
import { inConfigIfFromChart } from '../desired/annotate.js';
import { type Facts, subjectFor } from '../facts/facts.js';
import { spentShapeOf } from '../facts/spent.js';
import { block, combineAll, type Remarks, warn } from '../procedure/object-plan.js';

const TRAITS: Record<string, (spec: ClaimSpec | undefined) => string | undefined> = {
  class: (spec) => spec?.storageClassName || undefined,
  'access mode': (spec) => itemsOf(spec?.accessModes).toSorted().join('+') || undefined,
  'volume mode': (spec) => spec?.volumeMode ?? 'Filesystem',
};

export function checkClaimTemplates(facts: Facts, { before, after }: DataMaps): Remarks {
  const differing = after.uses.flatMap((use) =>
    Object.entries(TRAITS).flatMap(([trait, read]) => {
      const [wanted, real] = [read(templateOf(use)), read(use.claim?.spec) ?? 'none'];
      // A claim that git describes itself is as git wants it.
      if (!use.member || !use.claim || facts.desired.has(use.claimKey) || !wanted || wanted === real) return [];
      const isRebuilt = facts.desired.get(use.userKey)?.annotations.moveData === 'rebuild';
      // A rebuild needs a running member, and leaves the claims of the others behind.
      if (isRebuilt && (!use.isActive || facts.outcomes.get(use.userKey)?.givesUp?.includes(use.claimKey))) return [];
      const earlier = before.usesOf(use.claimKey).find(({ userKey }) => userKey === use.userKey);
      const isAskedFor = !isRebuilt && earlier !== undefined && read(templateOf(earlier)) !== wanted;
      return {
        use,
        isAskedFor,
        difference: `the ${trait} ${real}, while the template ${use.member.template} has ${wanted}`,
      };
    }),
  );
  const remarks = [...groupBy(differing, ({ use, difference }) => `${use.userKey} ${difference}`).values()].map(
    (alike) => {
      const [{ use, isAskedFor, difference }] = alike as [(typeof differing)[number]];
      const subject = subjectFor(facts, use.user);
      const names = listOf(
        alike.map((one) => one.use.claimName),
        8,
      );
      const message = `${names} ${alike.length === 1 ? 'has' : 'have'} ${difference}. A template never changes the PVCs that exist.`;
      const copy = `${Annotation.moveData}: copy`;
      const inConfig = inConfigIfFromChart(subject, [copy]);
      const inGit = facts.desired.get(use.userKey);
      const again =
        inGit?.annotations.moveData && spentShapeOf(facts, inGit, use.member?.template ?? '')
          ? '\nThe annotation that git has is spent. Take it out and apply, and then add it again.'
          : '';
      if (!alike.some((one) => holdsData(one.use)))
        return warn(
          'claims-differ',
          subject,
          message,
          'The PVCs hold no data. After the apply, delete them and their pods, and they are made anew.',
        );
      return isAskedFor
        ? block(
            'claims-differ',
            subject,
            `${message} No data would move.`,
            `Undo that change. Or, to copy the data to such volumes while it is stopped, annotate the StatefulSet ${copy}\nFor a replicated database, "rebuild" does it with no stop.${inConfig}`,
          )
        : warn(
            'claims-differ',
            subject,
            message,
            `Bring the template back to what its PVCs have, or have their data copied, with ${copy}${inConfig}${again}`,
          );
    },
  );
  return combineAll(remarks);
}

function templateOf({ user, member }: Use): ClaimSpec | undefined {
  return itemsOf(user.spec?.volumeClaimTemplates).find(({ metadata }) => metadata?.name === member?.template)?.spec;
}
