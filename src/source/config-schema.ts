import type { ErrorObject } from 'ajv';
import type { Json } from '../kube/json.js';
import { validate } from './config-validator.js';
import { didYouMean } from './did-you-mean.js';
import { describeType, type FieldFault } from './object-shape.js';

const TYPES: Record<string, [name: string, next: string]> = {
  string: ['a string', 'Give it a value, in quotes.'],
  array: ['a list', 'Start each item with "- ", or put the items in [brackets].'],
  object: ['a mapping', 'Write it as "key: value" lines.'],
};

export function schemaFaults(value: Json): FieldFault[] {
  const errors = validate(value) ? [] : (validate.errors ?? []);
  // A misspelt key is one mistake, not an unknown key and a missing one.
  const meant = new Set(errors.map((error) => `${error.instancePath}/${intendedKey(error)}`));
  return errors
    .filter(
      ({ instancePath, params }) => !params.missingProperty || !meant.has(`${instancePath}/${params.missingProperty}`),
    )
    .map(explain);
}

function knownKeys({ parentSchema }: ErrorObject): string[] {
  return Object.keys(parentSchema?.properties ?? {});
}

function intendedKey(error: ErrorObject): string | undefined {
  return error.keyword === 'additionalProperties'
    ? didYouMean(error.params.additionalProperty, knownKeys(error))
    : undefined;
}

function explain(error: ErrorObject): FieldFault {
  const { keyword, params, instancePath, data } = error;
  const path = instancePath
    .split('/')
    .slice(1)
    .map((step) => step.replaceAll('~1', '/').replaceAll('~0', '~'));
  const place = path.join('.').replace(/\.(\d+)(?=\.|$)/g, '[$1]') || 'The config';
  const fault = (complaint: string, next?: string): FieldFault => ({ path, message: `${place} ${complaint}.`, next });
  switch (keyword) {
    case 'additionalProperties': {
      const meant = intendedKey(error);
      const next = meant ? `Did you mean "${meant}"?` : `The keys here are: ${knownKeys(error).join(', ')}.`;
      return {
        ...fault(`has an unknown key "${params.additionalProperty}"`, next),
        path: [...path, params.additionalProperty],
      };
    }
    case 'required':
      return fault(`has no "${params.missingProperty}"`, 'Add it.');
    case 'type': {
      const [name, next] = TYPES[params.type] ?? [params.type];
      const advice = path.at(-2) === 'sources' ? 'Write it as "- path: FOLDER".' : next;
      return fault(`must be ${name}, but reads as ${describeType(data)}`, advice);
    }
    case 'minProperties':
    case 'maxProperties':
      return fault('must have either "path" or "helm"', 'Start each source with its own "- ".');
    case 'pattern':
      if (path.at(-1) === 'version') return fault('must be one exact version, such as 1.2.3');
      if (path.at(-1) === 'object') return fault('must be Kind/name or namespace/Kind/name');
      if (path.at(-1) === 'repo') return fault('must start with https://, http:// or oci://');
      if (path.at(-2) !== 'allow') {
        return fault('may hold only lower-case letters and digits, with dashes between them');
      }
      return fault(
        'must be RISK, RISK:Kind/name or RISK:namespace/Kind/name',
        `The risks are: ${params.pattern.match(/[a-z|-]+/)[0].replaceAll('|', ', ')}.`,
      );
    case 'enum':
      return fault(`must be one of ${params.allowedValues.join(', ')}`);
    case 'const':
      return fault(`must be ${params.allowedValue}`);
    case 'minItems':
    case 'minLength':
      return fault('must not be empty');
    case 'maxLength':
      return fault(`must have at most ${params.limit} characters`);
    default:
      return fault(error.message ?? 'is invalid');
  }
}
