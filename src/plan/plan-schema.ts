// Imported only when a plan is read: loading Ajv and compiling the schema take longer than starting Node.
import { Ajv } from 'ajv';
import schema from '../../schemas/plan.schema.json' with { type: 'json' };
import type { Plan } from './model.js';

export const validatePlan = new Ajv({
  discriminator: true,
  keywords: ['tsType'],
  allowUnionTypes: true,
  meta: false,
  validateSchema: false,
  code: { optimize: false },
}).compile<Plan>(schema);
