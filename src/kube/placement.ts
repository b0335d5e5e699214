// Which nodes a pod or a volume can be on, in the terms of a node affinity.

import { itemsOf, type PersistentVolume, type PodSpec } from './kinds.js';
import { type Path, valueAt } from './path.js';

interface Requirement {
  key: string;
  operator: string;
  values?: string[];
}

/** A node must meet all the requirements of a term. */
export interface NodeTerm {
  matchExpressions?: Requirement[];
  matchFields?: Requirement[];
}

/** A node must meet one of the terms. Undefined: any node will do. */
export type NodeTerms = NodeTerm[] | undefined;

export const REQUIRED = 'requiredDuringSchedulingIgnoredDuringExecution';

/** The fields of a pod's spec that choose among nodes. */
export const PLACEMENT: Path[] = [['nodeName'], ['nodeSelector'], ['tolerations'], ['affinity', 'nodeAffinity']];

export function termsOfVolume({ spec }: PersistentVolume): NodeTerms {
  return valueAt(spec, ['nodeAffinity', 'required', 'nodeSelectorTerms']) as NodeTerms;
}

export function termsOfPod(spec: PodSpec | undefined): NodeTerms {
  const selector = Object.entries(spec?.nodeSelector ?? {});
  const matchExpressions = selector.map(([key, value]) => ({ key, operator: 'In', values: [value] }));
  const affinity = valueAt(spec, ['affinity', 'nodeAffinity', REQUIRED, 'nodeSelectorTerms']) as NodeTerms;
  return inAll([affinity, selector.length > 0 ? [{ matchExpressions }] : undefined]);
}

/** The nodes that are in each of these. */
export function inAll(all: NodeTerms[]): NodeTerms {
  const both = (one: NodeTerm, other: NodeTerm): NodeTerm => {
    const [matchExpressions, matchFields] = (['matchExpressions', 'matchFields'] as const).map((field) => {
      const requirements = [...itemsOf(one[field]), ...itemsOf(other[field])];
      return requirements.length > 0
        ? [...new Map(requirements.map((its) => [describe(its), its])).values()]
        : undefined;
    });
    return { matchExpressions, matchFields };
  };
  return all.reduce(
    (left, right) => (left && right ? left.flatMap((one) => right.map((other) => both(one, other))) : (left ?? right)),
    undefined,
  );
}

/** False only if the terms contradict themselves, so that no node which the cluster may ever get can meet them. */
export function canBeMet(terms: NodeTerms): boolean {
  const allows = (value: string, { operator, values = [] }: Requirement): boolean =>
    operator === 'In'
      ? values.includes(value)
      : operator === 'NotIn'
        ? !values.includes(value)
        : operator !== 'DoesNotExist';
  const agree = (all: Requirement[]): boolean =>
    all.every(
      ({ key, operator, values = [] }) =>
        operator !== 'In' || values.some((value) => all.every((one) => one.key !== key || allows(value, one))),
    );
  return terms?.some(({ matchExpressions }) => agree(itemsOf(matchExpressions))) ?? true;
}

function describe({ key, operator, values }: Requirement): string {
  return `${key} ${operator}${values ? ` (${values.join(', ')})` : ''}`;
}

/** Such as `topology.kubernetes.io/zone In (a)`. */
export function describeTerms(terms: NodeTerms): string {
  return itemsOf(terms)
    .map((term) => [...itemsOf(term.matchExpressions), ...itemsOf(term.matchFields)].map(describe).join(' and '))
    .join(', or ');
}

/** `preferred`: where the scheduler goes if it can. */
export function nodeAffinityFor(required: NodeTerms, preferred?: NodeTerms): object | undefined {
  if (!required && !preferred) return undefined;
  return {
    [REQUIRED]: required && { nodeSelectorTerms: required },
    preferredDuringSchedulingIgnoredDuringExecution: preferred?.map((preference) => ({ weight: 100, preference })),
  };
}
