import type { ApiError } from './api-error.js';

/** Retrying goes on until both `attempts` and `forMs` are used up. */
export interface RetryLimits {
  attempts: number;
  forMs: number;
  maxDelayMs: number;
}

/** Every limit on time, so that tests can shorten them. */
export interface Timing {
  /** How long a server that has never answered may be silent, and for how long it is tried. */
  firstAnswerMs: number;
  firstContactMs: number;
  /** Longer than the server's own 60 s, so that its explanation arrives first. */
  silenceMs: number;
  /** Short enough to leave time for another try within a lease. */
  urgentSilenceMs: number;
  outageMs: number;
  webhookMs: number;
  pluginMs: number;
  watchSeconds: number;
}

export const DEFAULT_TIMING: Timing = {
  firstAnswerMs: 10_000,
  firstContactMs: 2000,
  silenceMs: 70_000,
  urgentSilenceMs: 8000,
  outageMs: 60_000,
  webhookMs: 30_000,
  pluginMs: 60_000,
  watchSeconds: 60,
};

export const BRIEF: RetryLimits = { attempts: 10, forMs: 0, maxDelayMs: 200 };
const SERVER_ERROR: RetryLimits = { attempts: 16, forMs: 0, maxDelayMs: 1000 };
const FIRST_DELAY_MS = 20;
const MAX_RETRY_AFTER_MS = 30_000;

// The server reports these faults of the request itself as a 500.
const DETERMINISTIC =
  /failed to create typed (patch|live) object|duplicate entries for key|failed to convert (new|live) object|field not declared in schema|request is too large|larger than max|cannot be handled as a|cannot unmarshal/;
const DENIAL = /denied (the )?request/;

export function isWebhookOutage({ status, message }: ApiError): boolean {
  return status >= 500 && message.includes('failed calling webhook');
}

/** How long a refusal is worth retrying. Undefined when the answer would be the same. */
export function patienceFor(error: ApiError, dryRun: boolean, timing: Timing): RetryLimits | undefined {
  const { status, message } = error;
  if ((status < 500 && status !== 429) || status === 501 || DENIAL.test(message)) return undefined;
  if (isWebhookOutage(error)) {
    return { attempts: 2, forMs: dryRun ? Math.min(1000, timing.webhookMs) : timing.webhookMs, maxDelayMs: 1000 };
  }
  if (status !== 500) return { attempts: 3, forMs: timing.outageMs, maxDelayMs: 2000 };
  return DETERMINISTIC.test(message) ? undefined : SERVER_ERROR;
}

/** The wait after the given number of failures: jittered, doubling, and never less than the server asked for. */
export function backoff(failures: number, maxDelayMs: number, retryAfter?: string): number {
  const delay = Math.min(maxDelayMs, FIRST_DELAY_MS * 2 ** (failures - 1)) * (0.5 + Math.random() / 2);
  const asked = /^\d+$/.test(retryAfter ?? '') ? Number(retryAfter) * 1000 : Date.parse(retryAfter ?? '') - Date.now();
  return delay + (asked > 0 ? Math.min(asked, MAX_RETRY_AFTER_MS) : 0);
}

/** One request's failures. Each sort is counted apart, so that an outage does not use up the tries for a 500. */
export class Retries {
  private readonly sorts = new Map<string, { failures: number; since: number }>();

  /** The wait before the next attempt, or undefined when there is to be none. */
  next(sort: string, patience: RetryLimits, attemptStarted: number, retryAfter?: string): number | undefined {
    const record = this.sorts.get(sort) ?? { failures: 0, since: attemptStarted };
    this.sorts.set(sort, record);
    record.failures++;
    if (record.failures >= patience.attempts && performance.now() - record.since >= patience.forMs) return undefined;
    return backoff(record.failures, patience.maxDelayMs, retryAfter);
  }
}
