import { readFileSync } from 'node:fs';
import { parse } from 'yaml';

export const CODE_TABLE = 'src/base/codes.yaml';

/** @type {{ section: string, intro?: string, codes: Record<string, { means: string, waysOn: string }> }[]} */
export const sections = parse(readFileSync(CODE_TABLE, 'utf8'));
