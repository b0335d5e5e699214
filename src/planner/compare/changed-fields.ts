import { diffFields } from '../../kube/field-diff.js';
import { managersOf } from '../../kube/field-ownership.js';
import { MANAGER, SEQUENCE_MANAGER } from '../../kube/marks.js';
import type { KubeObject } from '../../kube/object.js';
import { viewOf } from '../../kube/object-view.js';
import { overlaps, type Path, valueAt } from '../../kube/path.js';
import type { Baseline, FieldChange } from '../../plan/model.js';
import { hiddenPathsOf, masked, maskedView, secretWritersOf } from '../../plan/secrets.js';
import type { Desired } from '../desired/desired.js';

/** What turns `live` into `after`, for a reviewer: secret values are compared, and then masked. */
export function changedFields(live: KubeObject, after: KubeObject, secretPaths: Path[]): FieldChange[] {
  const [from, to] = [viewOf(live), { ...viewOf(after), apiVersion: live.apiVersion }];
  const differences = diffFields(from, to);
  if (differences.length === 0) return [];

  const hidden = [...secretPaths, ...hiddenPathsOf(live), ...hiddenPathsOf(after)];
  const [shownFrom, shownTo] = [masked(from, hidden), masked(to, hidden)];
  return differences.map(({ path, before }) => {
    const losers = before === undefined ? [] : managersOf(live, path);
    const takenFrom = losers.filter((manager) => manager !== MANAGER && manager !== SEQUENCE_MANAGER);
    return {
      path,
      before: valueAt(shownFrom, path),
      after: valueAt(shownTo, path),
      secret: hidden.some((secret) => overlaps(secret, path)) || undefined,
      takenFrom: takenFrom.length > 0 ? takenFrom : undefined,
    };
  });
}

export function fieldsOfNew({ ref, manifest, secretPaths }: Desired): FieldChange[] {
  const { apiVersion, kind, name, namespace } = ref;
  return changedFields({ apiVersion, kind, metadata: { name, namespace } }, manifest, secretPaths);
}

export function identityOf({ metadata: { uid = '', resourceVersion = '' } }: KubeObject): Baseline {
  return { uid, resourceVersion };
}

export function baselineOf(live: KubeObject, secretPaths: Path[]): Baseline {
  const secretWriters = secretPaths.length > 0 ? secretWritersOf(live, secretPaths) : undefined;
  return { ...identityOf(live), view: maskedView(live, secretPaths), secretWriters };
}
