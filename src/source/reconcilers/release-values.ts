// The values of a HelmRelease, from its ConfigMaps and Secrets and from itself.
import type { HelmRelease } from '../../kube/flux.js';
import { isJsonObject, type Json, type JsonObject, leavesOf, own } from '../../kube/json.js';
import { itemsOf } from '../../kube/kinds.js';
import { describeRef } from '../../kube/object.js';
import { decoyOf, type WithDecoy } from '../render/decoys.js';
import { valuesIn } from '../yaml/documents.js';
import { absent, cannotRender, type ReconcilerScope, settingsOf } from './scope.js';

interface Layer extends WithDecoy<Json> {
  targetPath?: string;
}

export async function valuesOf(
  scope: ReconcilerScope,
  { plain, decoy }: WithDecoy<HelmRelease>,
): Promise<WithDecoy<Json>> {
  const layers: Layer[] = [];
  for (const reference of itemsOf(plain.spec?.valuesFrom)) {
    const { kind = '', name = '', valuesKey = 'values.yaml', targetPath, optional, literal } = reference;
    const ref = { apiVersion: 'v1', kind, namespace: plain.metadata.namespace, name };
    const found = await scope.find(ref);
    // Without a cluster, one value can be stood in for.
    const standIn = targetPath && !scope.around.cluster ? { text: 'unknown', isSecret: true } : undefined;
    const setting = found ? settingsOf(found).get(valuesKey) : standIn;
    if (!setting && optional) continue;
    if (!setting)
      throw found ? cannotRender(`${describeRef(ref)} has no key ${valuesKey}.`) : absent(ref, scope.around);

    const value = targetPath ? (literal ? setting.text : typed(setting.text)) : (valuesIn(setting.text, name)[0] ?? {});
    if (!targetPath && !isJsonObject(value))
      throw cannotRender(`The key ${valuesKey} of ${describeRef(ref)} holds no map of values.`);
    for (const secret of setting.isSecret && found ? leavesOf(value) : []) scope.reading.secrets.add(secret);
    layers.push({ plain: value, decoy: setting.isSecret ? decoyOf(value) : value, targetPath });
  }
  const inline: Layer = { plain: plain.spec?.values ?? {}, decoy: decoy.spec?.values ?? {} };
  const ordered = [...layers.filter((one) => !one.targetPath), inline, ...layers.filter((one) => one.targetPath)];
  const whole = (variant: keyof WithDecoy<Json>): Json =>
    ordered.reduce<Json>(
      (values, layer) =>
        layer.targetPath ? withSetting(values, layer.targetPath, layer[variant]) : merged(values, layer[variant]),
      {},
    );
  return { plain: whole('plain'), decoy: whole('decoy') };
}

/** A null stays, to remove the chart's default. */
function merged(earlier: Json | undefined, later: Json): Json {
  if (!isJsonObject(earlier) || !isJsonObject(later)) return later;
  const fields = Object.entries(later).map(([key, value]) => [key, merged(own(earlier, key), value ?? null)]);
  return { ...earlier, ...Object.fromEntries(fields) };
}

/** A value, typed as Helm's `--set` types it. */
function typed(text: string): Json {
  if (/^(".*"|'.*')$/s.test(text)) return text.slice(1, -1);
  if (/^\{.*}$/s.test(text)) return text.slice(1, -1).split(',').map(typed);
  return /^(true|false|null|0|-?[1-9]\d{0,14})$/i.test(text)
    ? JSON.parse(text.toLowerCase())
    : text.replace(/\\(.)/g, '$1');
}

/** `path` is as for `--set`, such as `a.b[0].c\.d`. */
export function withSetting(values: Json, path: string, value: Json): Json {
  const segments = [...path.matchAll(/\[(\d{1,4})]|((?:\\.|[^.[\\])+)/g)].map(([, index, key = '']) =>
    index ? Number(index) : key.replace(/\\(.)/g, '$1'),
  );
  const set = (parent: Json | undefined, [segment, ...rest]: (string | number)[]): Json => {
    if (segment === undefined) return value;
    const fields: JsonObject = isJsonObject(parent) ? parent : {};
    if (typeof segment === 'string') return { ...fields, [segment]: set(own(fields, segment), rest) };
    const items = itemsOf(parent as Json[]);
    return Array.from({ length: Math.max(items.length, segment + 1) }, (_, at) =>
      at === segment ? set(items[at], rest) : (items[at] ?? null),
    );
  };
  return set(values, segments);
}
