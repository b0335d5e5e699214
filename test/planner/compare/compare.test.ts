import { expect, test } from 'vitest';
import { reasonOf } from '../../../src/planner/compare/refusals.js';

test.each([
  ['.storage: expected any scalar, got &{[1Gi]}', 'storage: expected a single value'],
  ['.spec.containers: expected list, got &{map[name:main]}', 'spec.containers: expected a list'],
  [
    '.data.port: expected string, got &value.valueUnstructured{Value:80}',
    'data.port: expected a string, so put 80 in quotes',
  ],
  ['.spec.replicas: expected numeric (int or float), got string', 'spec.replicas: expected a number, without quotes'],
  [
    'errors:\n  .a: expected map, got &{x\ny}\n  .b: field not declared in schema',
    'a: expected a map; b: field not declared in schema',
  ],
])('a refusal over a type is put in plain words: %j', (fault, plain) => {
  const message = `failed to create typed patch object (shop/web; apps/v1, Kind=Deployment): ${fault}`;
  expect(reasonOf({ status: 500, message, causes: [] }, (text) => text)).toBe(plain);
});
