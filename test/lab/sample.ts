/** `npm run test:full` sets this. Without it, a behaviour is tested in the first of its variants. */
export const IS_FULL_RUN = process.env.GATEPLAN_TEST_FULL === '1';

export function sampled<T>(variants: readonly T[]): readonly T[] {
  return IS_FULL_RUN ? variants : variants.slice(0, 1);
}
