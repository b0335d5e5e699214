import { pause } from '../cluster/abort.js';
import { backoff } from '../cluster/retry.js';

const TRIES = 12;
const MAX_DELAY_MS = 500;

/** Yields once for each try at a contended write, with a growing wait in between. */
export async function* tries(signal?: AbortSignal): AsyncGenerator<void> {
  for (let failures = 0; failures < TRIES; failures++) {
    if (failures > 0) await pause(backoff(failures, MAX_DELAY_MS), signal);
    yield;
  }
}
