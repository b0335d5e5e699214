// The build puts the compiled code in this file's place: see scripts/build-plugins.mjs.
import { Ajv } from 'ajv';
import schema from '../../schemas/plan.schema.json' with { type: 'json' };
import type { Plan } from './model.js';

export const ajv = new Ajv({
  discriminator: true,
  keywords: ['tsType'],
  allowUnionTypes: true,
  code: { source: true, esm: true },
});
export const validate = ajv.compile<Plan>(schema);
