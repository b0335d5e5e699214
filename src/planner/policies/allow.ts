import type { Problem } from '../../base/problem.js';
import { listOf } from '../../base/wording.js';
import type { ObjectRef } from '../../kube/object.js';
import { type Finding, RISKS, type Risk } from '../../plan/model.js';
import { isNamedBy, type ObjectName, parseObjectName } from '../desired/object-name.js';
import { isRiskToData } from '../facts/spent.js';
import { type Remarks, warn } from '../procedure/object-plan.js';

function parseAllowance(text: string): { risk: string; scope?: ObjectName } | undefined {
  const [, risk = '', scope] = /^([^:]*)(?::(.*))?$/s.exec(text) ?? [];
  const named = scope === undefined ? undefined : parseObjectName(scope);
  return RISKS.includes(risk as Risk) && (scope === undefined || named) ? { risk, scope: named } : undefined;
}

export function faultsInAllowances(allow: string[]): Problem[] {
  return allow
    .filter((text) => !parseAllowance(text))
    .map((text) => ({
      code: 'invalid-allow',
      message: `"${text}" is not something that can be allowed.`,
      next: `Write RISK, RISK:Kind/name or RISK:namespace/Kind/name. The risks are ${RISKS.join(', ')}.`,
    }));
}

function covers(entry: string, { risk, object }: Finding): boolean {
  const allowance = parseAllowance(entry);
  return allowance !== undefined && allowance.risk === risk && (!allowance.scope || isNamedBy(object, allowance.scope));
}

export function neededAmong(entries: string[], findings: Finding[]): string[] {
  return entries.filter((entry) => findings.some((finding) => covers(entry, finding)));
}

export function warnOfUnusedAllowances(findings: Finding[], inConfig: string[]): Remarks {
  const needed = neededAmong(inConfig, findings);
  const unused = inConfig.filter((entry) => !needed.includes(entry));
  if (unused.length === 0) return {};
  const standing = unused.some((entry) => !isRiskToData(entry))
    ? ' That would let a later change through unasked.'
    : '';
  const message = `The config allows ${listOf(unused, 8)}, which this plan does not need.${standing}`;
  return warn('unused-allow', undefined, message, 'Remove it from "allow".');
}

/** Marks each risk as allowed or not, and says how to allow those that are not. */
export function withAllowances(findings: Finding[], allow: string[], inConfig: string[]): Finding[] {
  return findings.map((finding) => {
    const { risk, object, next } = finding;
    if (!risk) return finding;
    const allowed = allow.some((entry) => covers(entry, finding));
    if (allowed) return { ...finding, allowed, next: risk === 'takeover' ? next : undefined };
    const spent = inConfig.find((entry) => covers(entry, finding));
    const flag = `--allow ${risk}${object ? `:${scopeFor(object, risk, findings)}` : ''}`;
    const lines = [
      next,
      spent &&
        `The config's "${spent}" was spent by an earlier apply. It counts again once a commit without it has been applied.`,
      `To accept this: ${flag}`,
    ];
    return { ...finding, allowed, next: lines.filter(Boolean).join(next?.includes('\n\n') ? '\n\n' : '\n') };
  });
}

/** The namespace is spelled out only where the short form would also allow a namesake. */
function scopeFor({ kind, name, namespace }: ObjectRef, risk: Risk, findings: Finding[]): string {
  const hasNamesake = findings.some(
    (other) => other.risk === risk && isNamedBy(other.object, { kind, name }) && other.object?.namespace !== namespace,
  );
  return [hasNamesake && namespace, kind, name].filter(Boolean).join('/');
}
