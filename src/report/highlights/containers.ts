// Images, replicas and resources. Custom resources name them as pods do, so they are looked for at any depth.
import { isJsonObject, type Json, type JsonObject } from '../../kube/json.js';
import { isKind, Kinds } from '../../kube/kinds.js';
import { type Path, valueAt } from '../../kube/path.js';
import type { Sides } from '../sides.js';

const COUNTS = { replicas: '', instances: '', minReplicas: 'at least ', maxReplicas: 'at most ' };
const AMOUNTS = ['requests', 'limits'];

const isText = (value: Json | undefined): value is string => typeof value === 'string';
const transition = (before: Json | undefined, after: Json | undefined): string =>
  `${before ?? 'none'} → ${after ?? 'none'}`;

export function imagesIn({ before, after }: Sides): string[] {
  return mappingsIn(after?.spec, ['spec']).flatMap(([path, mapping]) =>
    ['image', 'imageName'].flatMap((field) => {
      const [old, image] = [valueAt(before, [...path, field]), mapping[field]];
      if (!isText(image) || image === old) return [];
      const name = image.replace(/(:[^/@]*)?(@.*)?$/, '');
      const isSameName = isText(old) && [':', '@'].some((mark) => old.startsWith(name + mark) && image !== name);
      return isText(old) ? transition(old, isSameName ? image.slice(name.length + 1) : image) : image;
    }),
  );
}

export function replicasIn({ before, after }: Sides): string[] {
  const mappings = mappingsIn(after?.spec, ['spec']).filter(([path]) => !path.includes('template'));
  return mappings.flatMap(([path, mapping]) =>
    Object.entries(COUNTS).flatMap(([field, words]) => {
      const [old, wanted] = [valueAt(before, [...path, field]), mapping[field]];
      if (typeof wanted !== 'number' || wanted === old || (!before && wanted === 1)) return [];
      return `${nameAt(path)}${words}${old === undefined ? wanted : transition(old, wanted)}`;
    }),
  );
}

export function resourcesIn({ before, after }: Sides): string[] {
  if (!after || isKind(after, Kinds.Claim)) return [];
  const holders = mappingsIn(after.spec, ['spec']).filter(([path]) => path.at(-1) === 'resources');
  if (!before) return requestsOf(holders.map(([, resources]) => resources));
  return holders.flatMap(([path, resources]) => {
    const changes = AMOUNTS.flatMap((amount) => {
      const [old, wanted] = [amountsAt(before, [...path, amount]), amountsAt(resources, [amount])];
      return Object.keys({ ...old, ...wanted })
        .filter((resource) => old[resource] !== wanted[resource])
        .map((resource) => `${resource} ${amount.slice(0, -1)} ${transition(old[resource], wanted[resource])}`);
    });
    return changes.length > 0 ? nameAt(path) + changes.join(', ') : [];
  });
}

/** Such as `requests cpu 100m + 10m, memory 1Gi + 20Mi`, for a pod of two containers. */
function requestsOf(holders: JsonObject[]): string[] {
  const requests = holders.map((resources) => amountsAt(resources, ['requests']));
  const sums = Object.keys(Object.assign({}, ...requests)).map(
    (resource) => `${resource} ${requests.flatMap((one) => one[resource] ?? []).join(' + ')}`,
  );
  return sums.length > 0 ? [`requests ${sums.join(', ')}`] : [];
}

/** Storage has its own section. */
function amountsAt(root: unknown, path: Path): JsonObject {
  const amounts = valueAt(root, path);
  return isJsonObject(amounts)
    ? Object.fromEntries(Object.entries(amounts).filter(([name]) => name !== 'storage'))
    : {};
}

/** Of the container or component that the path leads into. */
function nameAt(path: Path): string {
  const key = path.findLast((segment) => typeof segment === 'object');
  return key ? `${key.name}: ` : '';
}

/** Every mapping beneath a value, but for those in list items that have no name. */
export function mappingsIn(value: unknown, path: Path): [Path, JsonObject][] {
  if (Array.isArray(value))
    return value.flatMap((item) => (isText(item?.name) ? mappingsIn(item, [...path, { name: item.name }]) : []));
  if (!isJsonObject(value)) return [];
  return [
    [path, value],
    ...Object.entries(value).flatMap(([field, child]) =>
      typeof child === 'object' ? mappingsIn(child, [...path, field]) : [],
    ),
  ];
}
