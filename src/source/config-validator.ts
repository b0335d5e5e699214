// The build puts the compiled code in this file's place: see scripts/build-plugins.mjs.
import { Ajv } from 'ajv';
import schema from '../../schemas/config.schema.json' with { type: 'json' };
import profileSchema from '../../schemas/profile.schema.json' with { type: 'json' };

export const ajv = new Ajv({ allErrors: true, verbose: true, code: { source: true, esm: true } });
export const validate = ajv.addSchema(profileSchema).compile(schema);
