// A CRD that loses a field strips it from every object that has it, and one that loses a version cuts off its users.
import { distinct } from '../../base/grouping.js';
import { listOf } from '../../base/wording.js';
import { resourcesDefinedBy } from '../../kube/api-resources.js';
import { fieldsPrunedFrom, schemaOf } from '../../kube/crd-fields.js';
import { jsonEqual } from '../../kube/json.js';
import { isKind, Kinds } from '../../kube/kinds.js';
import { MANAGER } from '../../kube/marks.js';
import { describeRef, type KubeObject, keyOfObject, refOf } from '../../kube/object.js';
import type { DataMaps } from '../data/data-maps.js';
import { Unreadable } from '../facts/cluster-reader.js';
import { type Facts, subjectFor } from '../facts/facts.js';
import { combineAll, consequence, type Remarks, risk, unchecked } from '../procedure/object-plan.js';

const NEXT = 'Put a CRD in git that is at least as new as the one in the cluster.';

export async function checkCrdLoss(facts: Facts, maps: DataMaps): Promise<Remarks> {
  const checks = [...facts.outcomes].map(([key, { object, replaces }]) => {
    const was = isKind(object, Kinds.Crd) && !replaces ? maps.before.objects.get(key) : undefined;
    // An apply replaces the list of versions whole, which a comparison without a dry run cannot know.
    return was && checkCrd(facts, maps, was, facts.desired.get(key)?.manifest ?? object);
  });
  return combineAll(await Promise.all(checks));
}

async function checkCrd(facts: Facts, { gone }: DataMaps, was: KubeObject, is: KubeObject): Promise<Remarks> {
  const versionOf = ({ apiVersion }: { apiVersion: string }): string => apiVersion.replace(/.*\//, '');
  const [before, after] = [resourcesDefinedBy(was), resourcesDefinedBy(is).map(versionOf)];
  const dropped = before.filter((resource) => !after.includes(versionOf(resource))).map(({ apiVersion }) => apiVersion);
  // Objects are read at a version that stays, if there is one, and so in the shape of its schema.
  const resource = before.find((one) => after.includes(versionOf(one))) ?? before[0];
  const schema = resource && (schemaOf(is, versionOf(resource)) ?? schemaOf(is, after[0] ?? ''));
  if (!resource || (dropped.length === 0 && jsonEqual(schema, schemaOf(was, versionOf(resource))))) return {};

  const subject = subjectFor(facts, is);
  const listed = await facts.reader.list(resource, undefined);
  if (listed instanceof Unreadable) return unchecked(subject, `that no ${resource.kind} loses a field`, listed.reason);
  const staying = listed.filter((object) => !gone.has(keyOfObject(object)));
  const stripped = staying.flatMap((live) => {
    const planned = facts.outcomes.get(keyOfObject(live))?.object;
    const fields = fieldsPrunedFrom(planned?.apiVersion === live.apiVersion ? planned : live, schema);
    return fields.length > 0 ? { ref: refOf(live), fields } : [];
  });
  // Git's own objects are written at the version that git has from now on.
  const writers = staying.flatMap((live) =>
    (live.metadata.managedFields ?? []).filter(
      ({ manager, apiVersion = '', subresource }) =>
        dropped.includes(apiVersion) && !subresource && !(manager === MANAGER && facts.desired.has(keyOfObject(live))),
    ),
  );
  const lacking = listOf(distinct(stripped.flatMap(({ fields }) => fields)));
  const stripping = `The CRD's new schema lacks ${lacking}, which the server would strip from ${listOf(stripped.map(({ ref }) => describeRef(ref)))}.`;
  const versions = listOf(distinct(writers.map(({ apiVersion }) => String(apiVersion))));
  const cutOff = `The CRD would no longer serve ${versions}, at which ${listOf(distinct(writers.map(({ manager }) => manager)))} last wrote its objects.`;
  return combineAll([
    stripped.length > 0 && risk('data-loss', subject, stripping, NEXT),
    ...stripped.map(({ ref, fields }) => consequence('destroy', ref, `loses ${listOf(fields)}`)),
    writers.length > 0 &&
      risk('data-loss', subject, cutOff, `${NEXT} Or move those writers to a version that stays, first.`),
  ]);
}
