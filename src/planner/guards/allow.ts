import type { ObjectRef } from '../../kube/object.js';
import type { Problem } from '../../kube/problem.js';
import { type Finding, RISKS, type Risk } from '../../plan/model.js';
import { type Mention, parseMention } from '../directives.js';

interface Allowance {
  risk: string;
  scope?: Mention;
}

function parseAllowance(text: string): Allowance | undefined {
  const [, risk = '', scope] = /^([^:]*)(?::(.*))?$/s.exec(text) ?? [];
  const mention = scope === undefined ? undefined : parseMention(scope);
  return RISKS.includes(risk as Risk) && (scope === undefined || mention) ? { risk, scope: mention } : undefined;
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

function isWithin(object: ObjectRef | undefined, { kind, name, namespace }: Mention): boolean {
  return (
    object?.kind.toLowerCase() === kind.toLowerCase() &&
    object.name === name &&
    (namespace ?? object.namespace) === object.namespace
  );
}

/** Marks each risk as allowed or not, and says how to allow those that are not. */
export function withAllowances(findings: Finding[], allow: string[]): Finding[] {
  const allowances = allow.flatMap((text) => parseAllowance(text) ?? []);
  return findings.map((finding) => {
    const { risk, object, next } = finding;
    if (!risk) return finding;
    const allowed = allowances.some((one) => one.risk === risk && (!one.scope || isWithin(object, one.scope)));
    if (allowed) return { ...finding, allowed, next: risk === 'takeover' ? next : undefined };
    const flag = `--allow ${risk}${object ? `:${scopeFor(object, risk, findings)}` : ''}`;
    return {
      ...finding,
      allowed,
      next: [next, `To accept this: ${flag}`].filter(Boolean).join(next?.includes('\n\n') ? '\n\n' : '\n'),
    };
  });
}

/** The namespace is spelled out only where the short form would also allow a namesake. */
function scopeFor({ kind, name, namespace }: ObjectRef, risk: Risk, findings: Finding[]): string {
  const hasNamesake = findings.some(
    (other) => other.risk === risk && isWithin(other.object, { kind, name }) && other.object?.namespace !== namespace,
  );
  return [hasNamesake && namespace, kind, name].filter(Boolean).join('/');
}
