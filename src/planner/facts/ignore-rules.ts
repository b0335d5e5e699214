import type { IgnoreRule } from '../../base/config.generated.js';
import { pathsOwnedBy } from '../../kube/field-ownership.js';
import { parseFieldPattern, pathsMatching } from '../../kube/field-pattern.js';
import type { Json } from '../../kube/json.js';
import type { KubeObject } from '../../kube/object.js';
import { viewOf } from '../../kube/object-view.js';
import type { Path } from '../../kube/path.js';

/** The fields of a live object that the target's rules leave alone. */
export function ignoredPaths(rules: IgnoreRule[], live: KubeObject): Path[] {
  const { name, namespace, managedFields = [] } = live.metadata;
  const fitting = rules.filter(
    (rule) =>
      (rule.kind ?? live.kind).toLowerCase() === live.kind.toLowerCase() &&
      (rule.namespace ?? namespace) === namespace &&
      (rule.name ?? name) === name,
  );
  return fitting.flatMap(({ paths = [], managers = [] }) => [
    ...paths.flatMap((text) => pathsMatching(parseFieldPattern(text) ?? [''], viewOf(live) as Json)),
    ...managedFields.filter(({ manager }) => managers.includes(manager)).flatMap(pathsOwnedBy),
  ]);
}
