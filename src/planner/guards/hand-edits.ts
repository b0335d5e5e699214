import { pathsOwnedBy } from '../../kube/field-ownership.js';
import type { KubeObject } from '../../kube/object.js';
import { viewOf } from '../../kube/object-view.js';
import { describePath, startsWith, valueAt } from '../../kube/path.js';
import { listOf } from '../../kube/wording.js';
import { ignoredPaths } from '../compare/ignore-rules.js';
import type { Desired } from '../desired.js';
import type { Context } from '../draft.js';

const BY_HAND =
  /^(kubectl-(edit|patch|set|label|annotate|client-side-apply|replace)|k9s|Lens|headlamp|node-fetch|dashboard)$/;

/** A dry run cannot show what someone added by hand, since an apply leaves it in place. */
export function warnOfHandEdits(context: Context): void {
  for (const desired of context.desired.values()) {
    const live = context.world.live(desired.ref);
    if (live) warnOfAdditions(context, desired, live);
  }
}

function warnOfAdditions({ draft, ignore }: Context, desired: Desired, live: KubeObject): void {
  const isAdopted = draft.changes.get(desired.key)?.action === 'adopt';
  for (const entry of live.metadata.managedFields ?? []) {
    if (entry.subresource || !BY_HAND.test(entry.manager) || (isAdopted && /apply|replace/.test(entry.manager)))
      continue;
    const [view, ignored] = [viewOf(live), ignoredPaths(ignore, live)];
    const added = pathsOwnedBy(entry).filter(
      (path) =>
        valueAt(view, path) !== undefined &&
        valueAt(desired.manifest, path) === undefined &&
        !ignored.some((rule) => startsWith(path, rule)),
    );
    if (added.length === 0) continue;
    const message = `${entry.manager} added ${listOf(added.map(describePath))}, which git does not have. An apply leaves that in place.`;
    draft.warn('hand-edit', desired, message, 'Add it to git, or remove it by hand.');
  }
}
