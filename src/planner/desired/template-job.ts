// A Job that is only a template is never created as it stands, but run for a member, or for a change of a Secret.

import type { Json, JsonObject } from '../../kube/json.js';
import { itemsOf, Kinds } from '../../kube/kinds.js';
import { Annotation, shortened } from '../../kube/marks.js';
import type { KubeObject, ObjectRef } from '../../kube/object.js';
import { valueAt, withValueAt } from '../../kube/path.js';
import { podTemplateOf } from '../../kube/pods.js';
import { CHOSEN } from '../../plan/model.js';
import { type Complain, parseObjectName } from './object-name.js';

const POD_SPEC = ['spec', 'template', 'spec'];
const PURPOSES = {
  memberCheck: Kinds.StatefulSet,
  switchover: Kinds.StatefulSet,
  beforeScaleDown: Kinds.StatefulSet,
  onChange: Kinds.Secret,
};

export type Purpose = keyof typeof PURPOSES;

export interface TemplateUse {
  purpose: Purpose;
  subject: ObjectRef;
}

export function readTemplateUse({ metadata }: KubeObject, complain: Complain): TemplateUse | undefined {
  const { annotations = {} } = metadata;
  const purpose = (Object.keys(PURPOSES) as Purpose[]).find((one) => Annotation[one] in annotations);
  if (!purpose) return undefined;
  const [name, kind] = [Annotation[purpose], PURPOSES[purpose]];
  const rivals = [...(Object.keys(PURPOSES) as Purpose[]), 'whileStopped' as const, 'done' as const];
  const rival = rivals.map((one) => Annotation[one]).find((other) => other !== name && other in annotations);
  if (rival) complain(`${name} and ${rival} cannot be on one Job.`, 'Remove one, or write a Job for each.');

  const named = parseObjectName(String(annotations[name]).trim());
  const namespace = named?.namespace ?? metadata.namespace;
  if (named?.kind.toLowerCase() !== kind.kind.toLowerCase()) {
    complain(`${name} does not name one ${kind.kind}.`, `Write ${kind.kind}/NAME.`);
    return undefined;
  }
  if (purpose === 'onChange' && namespace !== metadata.namespace)
    complain(`${name} names a Secret that its pod cannot mount.`, "Move the Job to the Secret's namespace.");
  return { purpose, subject: { ...kind, namespace, name: named.name } };
}

/** The Secret that has another's new values for as long as its `on-change` Jobs need them. */
export function newValuesRefOf({ namespace, name }: ObjectRef): ObjectRef {
  return { ...Kinds.Secret, namespace, name: shortened(`gateplan-new-${name}`, 253) };
}

export function valueVolumes(old: ObjectRef, next: ObjectRef): JsonObject[] {
  return [
    { name: 'gateplan-old', secret: { secretName: old.name } },
    { name: 'gateplan-new', secret: { secretName: next.name } },
  ];
}

const VALUE_MOUNTS = ['old', 'new'].map((age) => ({
  name: `gateplan-${age}`,
  mountPath: `/gateplan/${age}`,
  readOnly: true,
}));

/** The Job with what each run is given: the Secret's old and new values, or the member's name. */
export function asRun(job: KubeObject, { purpose, subject }: TemplateUse): KubeObject {
  if (purpose !== 'onChange') {
    return withInContainers(job, 'env', [
      { name: 'GATEPLAN_POD', value: `${subject.name}-${CHOSEN.ordinal}` },
      { name: 'GATEPLAN_ORDINAL', value: CHOSEN.ordinal },
    ]);
  }
  const volumes = prepended(podTemplateOf(job)?.spec, 'volumes', valueVolumes(subject, newValuesRefOf(subject)));
  return withValueAt(withInContainers(job, 'volumeMounts', VALUE_MOUNTS), [...POD_SPEC, 'volumes'], volumes);
}

function withInContainers(job: KubeObject, list: string, given: JsonObject[]): KubeObject {
  return (['initContainers', 'containers'] as const).reduce((result, field) => {
    const containers = podTemplateOf(job)?.spec?.[field];
    const extended: object[] = itemsOf(containers).map((one) => ({ ...one, [list]: prepended(one, list, given) }));
    return containers ? withValueAt(result, [...POD_SPEC, field], extended as Json) : result;
  }, job);
}

/** What is given comes first, so that the Job's own variables may refer to it. */
function prepended(owner: unknown, list: string, given: JsonObject[]): Json[] {
  const own = itemsOf(valueAt(owner, [list]) as Json[]);
  return [...given, ...own.filter((item) => !given.some(({ name }) => name === valueAt(item, ['name'])))];
}
