import { setTimeout as sleep } from 'node:timers/promises';

export interface Patience {
  timeoutMs?: number;
  intervalMs?: number;
}

/**
 * Polls until the probe returns a truthy value, and returns it. A probe that throws is tried again, so it may assert,
 * but it must then end in `return true`: undefined means "not yet", as from a lookup that found nothing.
 */
export async function eventually<T>(
  probe: () => T | Promise<T>,
  { timeoutMs = 60_000, intervalMs = 50 }: Patience = {},
): Promise<NonNullable<T>> {
  const deadline = Date.now() + timeoutMs;
  for (;;) {
    let outcome: string;
    try {
      const value = await probe();
      if (value) return value;
      outcome = `returned ${String(value)}`;
    } catch (error) {
      outcome = `threw ${String(error)}`;
    }
    if (Date.now() > deadline) throw new Error(`Gave up after ${timeoutMs} ms on ${probe}\nIt last ${outcome}`);
    await sleep(intervalMs);
  }
}
