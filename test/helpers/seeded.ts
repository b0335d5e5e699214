// What node:crypto makes at random, but the same in every run, so that a failure can be repeated.
import { createHash } from 'node:crypto';

export function seeded(seed = process.env.GATEPLAN_SEED ?? '') {
  let draws = 0;
  const randomBytes = (outputLength: number) =>
    createHash('shake128', { outputLength }).update(`${seed} ${draws++}`).digest();
  return {
    randomBytes,
    randomInt: (below: number) => randomBytes(6).readUIntBE(0, 6) % below,
    randomUUID: () =>
      randomBytes(16)
        .toString('hex')
        .replace(/(.{8})(.{4})(.{4})(.{4})/, '$1-$2-$3-$4-'),
  };
}
