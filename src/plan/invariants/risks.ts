import type { Problem } from '../../base/problem.js';
import { isKind, Kinds } from '../../kube/kinds.js';
import { keyOf } from '../../kube/object.js';
import type { Change, Finding, TargetPlan } from '../model.js';
import { breach } from './breach.js';
import { keepsData } from './moves.js';

/** It reads the steps as well as the changes, since only the steps are carried out. */
export function unreportedDataLoss({ changes, steps, findings, data = [], version }: TargetPlan): Problem[] {
  const reported = new Set(
    findings.flatMap(({ risk, object }) => (risk === 'data-loss' && object ? keyOf(object) : [])),
  );
  // What goes with its application, or with a parent of that, has its own Data row, and that application the finding.
  const destroyed = new Set(
    data.flatMap(({ fate, object }) => (['destroyed', 'left-behind'].includes(fate) ? keyOf(object) : [])),
  );
  const losesApplication = changes.some(
    ({ object, application }) => application && keyOf(application) === keyOf(object) && reported.has(keyOf(object)),
  );
  const goesWithApplication = ({ object, application }: Change): boolean =>
    application !== undefined && losesApplication && destroyed.has(keyOf(object));
  const deleted = [
    ...changes.filter((change) => ['delete', 'replace'].includes(change.action) && !goesWithApplication(change)),
    ...steps.filter((step) => step.action?.type === 'delete' && !(version && keepsData(step))),
  ].flatMap(({ object }) => (object && isKind(object, Kinds.Claim) ? object : []));
  return [...new Map(deleted.map((claim) => [keyOf(claim), claim]))]
    .filter(([key]) => !reported.has(key))
    .map(([, claim]) => breach('it destroys a PVC without a data-loss finding', claim));
}

export function unfoundedAllowances({ findings, allow }: TargetPlan): Problem[] {
  const allowed = allowances(allow);
  return findings
    .filter((finding) => finding.severity === 'risk' && finding.allowed && !isCovered(finding, allowed))
    .map(({ risk, object }) => breach(`the risk ${risk} is marked as allowed, but nothing allows it`, object));
}

/** Apart from the invariants, because a blocked plan is sound, and is shown. It only must not be applied. */
export function unallowedRisks({ findings, allow }: TargetPlan): Problem[] {
  const allowed = allowances(allow);
  return findings
    .filter((finding) => finding.severity === 'risk' && !(finding.allowed && isCovered(finding, allowed)))
    .map(({ code, message, next, object, origin }) => ({ code, message, next, object, origin }));
}

function allowances(allow: string[]): Set<string> {
  const lowerKind = (entry: string): string =>
    entry.replace(/^([^:]*:(?:[^/]*\/)?)([^/]*)(\/[^/]*)$/, (_, start, kind, end) => start + kind.toLowerCase() + end);
  return new Set(allow.map(lowerKind));
}

function isCovered({ risk, object }: Finding, allowed: Set<string>): boolean {
  if (!risk) return false;
  if (allowed.has(risk)) return true;
  if (!object) return false;
  const name = `${object.kind.toLowerCase()}/${object.name}`;
  return allowed.has(`${risk}:${name}`) || allowed.has(`${risk}:${object.namespace}/${name}`);
}
