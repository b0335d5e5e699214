import type { Claim } from '../../kube/kinds.js';
import { LAST_RAN } from '../../kube/marks.js';
import { engineNamed } from './engines.js';
import type { Version } from './image-rules.js';

export function lastRanOn(claim: Claim | undefined): Version | undefined {
  const [, name, number] = /^v1 (.+) (\S+)$/.exec(claim?.metadata.annotations?.[LAST_RAN] ?? '') ?? [];
  return name && number ? { name, number, engine: engineNamed(name) } : undefined;
}
