import { listOf } from '../../base/wording.js';
import { pathsOwnedBy } from '../../kube/field-ownership.js';
import { viewOf } from '../../kube/object-view.js';
import { describePath, startsWith, valueAt } from '../../kube/path.js';
import type { Desired } from '../desired/desired.js';
import type { Facts } from '../facts/facts.js';
import { ignoredPaths } from '../facts/ignore-rules.js';
import { combineAll, type Remarks, warn } from '../procedure/object-plan.js';

const BY_HAND =
  /^(kubectl-(edit|patch|set|label|annotate|client-side-apply|replace)|k9s|Lens|headlamp|node-fetch|dashboard)$/;

/** A dry run cannot show what someone added by hand, since an apply leaves it in place. */
export function warnOfHandEdits(facts: Facts): Remarks {
  return combineAll([...facts.desired.values()].flatMap((desired) => additionsTo(facts, desired)));
}

function additionsTo({ changes, ignore, reader }: Facts, desired: Desired): Remarks[] {
  const live = reader.live(desired.ref);
  if (!live) return [];
  const isInherited = (manager: string): boolean =>
    changes.get(desired.key)?.action === 'adopt' && /apply|replace/.test(manager);
  const byHand = (live.metadata.managedFields ?? []).filter(
    ({ manager, subresource }) => !subresource && BY_HAND.test(manager) && !isInherited(manager),
  );
  return byHand.flatMap((entry) => {
    const [view, ignored] = [viewOf(live), ignoredPaths(ignore, live)];
    const added = pathsOwnedBy(entry).filter(
      (path) =>
        valueAt(view, path) !== undefined &&
        valueAt(desired.manifest, path) === undefined &&
        !ignored.some((rule) => startsWith(path, rule)),
    );
    const message = `${entry.manager} added ${listOf(added.map(describePath))}, which git does not have. An apply leaves that in place.`;
    return added.length > 0 ? warn('hand-edit', desired, message, 'Add it to git, or remove it by hand.') : [];
  });
}
