// The executor marks a claim with the password that opens it, and a later plan holds another password against that mark.
import { slowHashOf } from '../base/slow-hash.js';
import { PASSWORD_PREFIX } from '../kube/marks.js';
import type { KubeObject } from '../kube/object.js';

export type Fit = 'opens' | 'refused' | 'unrecorded';

export async function passwordMarkOf(password: string, salt: string): Promise<string> {
  return `v1 ${salt} ${await slowHashOf(password, salt)}`;
}

export async function fitOfPassword(claim: KubeObject | undefined, variable: string, password: string): Promise<Fit> {
  const mark = claim?.metadata.annotations?.[PASSWORD_PREFIX + variable];
  const [version, salt] = mark?.split(' ') ?? [];
  if (version !== 'v1' || !salt) return 'unrecorded';
  return mark === (await passwordMarkOf(password, salt)) ? 'opens' : 'refused';
}
