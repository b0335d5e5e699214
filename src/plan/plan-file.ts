import type { ValidateFunction } from 'ajv';
import type { Code } from '../base/codes.js';
import { ExitCode, GateplanError, type Problem } from '../base/problem.js';
import { isJsonObject, parseJson, stringifyJson } from '../kube/json.js';
import { checksumOf, digestOf } from './digest.js';
import { PLAN_FORMAT, PLAN_VERSION, type Plan } from './model.js';

const PLAN_AGAIN = 'Make a new plan with "gateplan plan --out FILE".';
/** What JSON leaves unescaped, but a terminal or a CI runner would act on. */
const ACTIVE = /[\u007f-\u009f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069]|#(?=#\w{0,16}\[)/g;

export function serializePlan(plan: Plan): string {
  return `${inertJson(plan, 2)}\n`;
}

/** JSON that reads back as the same value, and is safe to print. */
export function inertJson(value: unknown, indent?: number): string {
  const escaped = (character: string): string => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`;
  return stringifyJson(value, indent).replace(ACTIVE, escaped);
}

/** No error quotes the file: someone may have named a file of secrets by mistake. */
export async function parsePlan(text: string, fileName: string): Promise<Plan> {
  const json = text.replace(/^\ufeff/, '').trim();
  let value: unknown;
  try {
    value = parseJson(json);
  } catch {
    if (json === '') throw unreadable(fileName, 'plan-truncated', 'The plan file is empty.');
    if (!json.startsWith('{')) throw notAPlan(fileName);
    throw unreadable(fileName, 'plan-truncated', 'The plan file is truncated or damaged: it is not complete JSON.');
  }
  return checkPlan(value, fileName);
}

/** The value as a plan, if it is one of this version that nobody has altered. */
export async function checkPlan(value: unknown, name: string): Promise<Plan> {
  const header = isJsonObject(value) ? value : {};
  if (header.format !== PLAN_FORMAT) throw notAPlan(name);
  if (typeof header.version === 'number' && header.version > PLAN_VERSION) {
    const message = `The plan has format version ${header.version}, and this gateplan reads up to ${PLAN_VERSION}.`;
    throw unreadable(name, 'plan-too-new', message, 'Upgrade gateplan, or make a new plan with this one.');
  }
  const { validate } = await import('./plan-validator.js');
  const problems = alterationsOf(value, validate).map((problem) => ({ ...problem, origin: { file: name } }));
  if (problems.length > 0) throw new GateplanError(problems, ExitCode.stale);
  return value as Plan;
}

export function checkIntegrity(plan: Plan): Problem[] {
  const edited = plan.targets.filter((target) => digestOf(target) !== target.digest);
  if (edited.length > 0) return edited.map(({ name }) => altered(`target ${name} does not match its digest`));
  return checksumOf(plan) === plan.checksum ? [] : [altered('it does not match its checksum')];
}

function alterationsOf(value: unknown, validate: ValidateFunction<Plan>): Problem[] {
  try {
    if (validate(value)) return checkIntegrity(value);
  } catch (error) {
    if (error instanceof RangeError) return [altered('it is nested too deeply')];
    throw error;
  }
  const [error] = validate.errors ?? [];
  // Ajv's words for a discriminator quote the value.
  const complaint = error?.keyword === 'discriminator' ? 'has an unknown type' : error?.message;
  return [altered(`${error?.instancePath || 'its top level'} ${complaint}`)];
}

function altered(how: string): Problem {
  return { code: 'plan-altered', message: `The plan was altered after it was made: ${how}.`, next: PLAN_AGAIN };
}

function notAPlan(file: string): GateplanError {
  const next = 'Save a plan with "gateplan plan --out FILE". To name manifests, use -f PATH --name NAME.';
  return unreadable(file, 'not-a-plan', 'This is not a gateplan plan.', next);
}

function unreadable(file: string, code: Code, message: string, next = PLAN_AGAIN): GateplanError {
  return new GateplanError({ code, message, next, origin: { file } });
}
