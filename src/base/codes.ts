import { CODES } from './codes.generated.js';

export type Code = keyof typeof CODES;

/** Where a code applies. codes.yaml explains each column. */
interface Columns {
  inStatus?: 'fault' | 'remark';
  needsCluster?: true | 'to-block';
  saidOnce?: true;
  folds?: true;
  isNote?: true;
  toData?: true;
}

/** A stored plan may have a code that this release no longer raises. */
export function columnsOf(code: string): Columns {
  return (CODES as Record<string, Columns>)[code] ?? {};
}
