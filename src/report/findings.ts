// The findings, gravest first, in any format. What many share is said once, but each risk keeps its own line.

import { columnsOf } from '../base/codes.js';
import { groupBy } from '../base/grouping.js';
import { count, listOf } from '../base/wording.js';
import { describeRef } from '../kube/object.js';
import { blocks, type Finding, type TargetPlan } from '../plan/model.js';
import { describeOrigin } from './summary.js';

/** Findings that have one way out. */
export interface FindingGroup {
  /** The findings of one part have one message. */
  parts: Finding[][];
  /** The warnings or notes that are only named. */
  others?: string;
  next?: string;
}

const MOST_UNFOLDED = 3;
const MOST_NAMED = 5;

/** Of two that are as grave, the rarer kind comes first, so that one risk is not lost among a thousand of another. */
export function gravestFirst(findings: Finding[]): Finding[] {
  const byCode = groupBy(findings, ({ code }) => code);
  const rank = (finding: Finding): number =>
    2 * ['blocker', 'risk', 'warning', 'note'].indexOf(finding.severity) + (blocks(finding) ? 0 : 1);
  const crowd = ({ code }: Finding): number => Math.max(MOST_UNFOLDED, byCode.get(code)?.length ?? 0);
  return findings.toSorted((left, right) => rank(left) - rank(right) || crowd(left) - crowd(right));
}

export const isGrave = ({ severity }: Finding): boolean => severity === 'blocker' || severity === 'risk';

export function findingGroups({ findings }: TargetPlan, full: boolean): FindingGroup[] {
  const groups = groupBy(gravestFirst(findings.filter(({ quiet }) => full || !quiet)), (finding) => {
    const { code, severity, allowed, next } = finding;
    return !full && columnsOf(code).folds ? `${code} ${severity} ${allowed} ${next}` : finding;
  });
  return [...groups.values()].map((alike) => {
    const first = alike[0] as Finding;
    const byMessage = [...groupBy(alike, ({ message }) => message).values()];
    if (isGrave(first) || alike.length <= MOST_UNFOLDED) return { parts: byMessage, next: first.next };
    const shown = byMessage.slice(0, MOST_UNFOLDED).map((same) => same.slice(0, 1));
    const others = alike.filter((one) => !shown.flat().includes(one));
    const likeness = byMessage.length <= MOST_UNFOLDED ? 'The same' : 'The like';
    const names = listOf(others.map(nameOf), MOST_NAMED);
    return {
      parts: shown,
      others: `${likeness} for ${count(others.length, 'other')}${names && `: ${names}`}.`,
      next: first.next,
    };
  });
}

function nameOf({ object, origin, code }: Finding): string {
  return object ? describeRef(object) : origin ? describeOrigin(origin) : code;
}
