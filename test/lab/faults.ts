// What the fault proxy can do to a request, and ways to choose the requests.
import type { ChildProcess } from 'node:child_process';
import { createHash } from 'node:crypto';
import { once } from 'node:events';
import type { ProxiedRequest } from './proxied-request.js';

export interface Reply {
  status: number;
  headers: Record<string, string | string[] | undefined>;
  body: string | Buffer | AsyncIterable<Buffer>;
}

/** Stands between a request and the server, which `forward` asks. 'drop' closes the connection unanswered. */
export type Fault = (request: ProxiedRequest, forward: () => Promise<Reply | 'drop'>) => Promise<Reply | 'drop'>;

/** A test, or fields that must be equal: `{ write: true, resource: 'jobs' }`, `{ writeNumber: 3 }`, `{}` for all. */
export type Match = Partial<ProxiedRequest> | ((request: ProxiedRequest) => boolean);

export function matches(match: Match, request: ProxiedRequest): boolean {
  if (typeof match === 'function') return match(request);
  return Object.entries(match).every(([field, value]) => request[field as keyof ProxiedRequest] === value);
}

/** That share of the matching requests. The same seed picks the same places in their sequence. */
export function atRandom(rate: number, seed: number, among: Match = {}): Match {
  let draws = 0;
  return (request) =>
    matches(among, request) &&
    createHash('sha256').update(`${seed}/${draws++}`).digest().readUInt32BE() / 2 ** 32 < rate;
}

export function before(hook: (request: ProxiedRequest) => unknown): Fault {
  return async (request, forward) => {
    await hook(request);
    return forward();
  };
}

/** Runs once the server has acted, and before the client hears of it. */
export function after(hook: (request: ProxiedRequest) => unknown): Fault {
  return async (request, forward) => {
    const reply = await forward();
    await hook(request);
    return reply;
  };
}

export const loseRequest: Fault = async () => 'drop';

export const loseResponse: Fault = async (_, forward) => {
  await forward();
  return 'drop';
};

/** SIGKILL, with the request never reaching the server, or with its effect made and never heard of. */
export function kill(when: 'before' | 'after', victim: () => ChildProcess): Fault {
  return async (_, forward) => {
    if (when === 'after') await forward();
    const child = victim();
    if (child.kill('SIGKILL')) await once(child, 'exit');
    return 'drop';
  };
}

const REFUSALS: Record<number, [reason: string, message: string]> = {
  401: ['Unauthorized', 'Unauthorized'],
  403: ['Forbidden', 'forbidden by the fault proxy'],
  409: ['Conflict', 'the object has been modified; please apply your changes to the latest version and try again'],
  500: ['InternalError', 'Internal error occurred: etcdserver: leader changed'],
  503: ['ServiceUnavailable', 'the server is currently unable to handle the request'],
};

/** Answers in the server's place. A 429 is plain text with Retry-After, as the server's own is. */
export function refuse(status: number, options: { message?: string; retryAfter?: number } = {}): Fault {
  const { retryAfter = status === 429 ? 1 : undefined } = options;
  const headers = retryAfter === undefined ? {} : { 'retry-after': String(retryAfter) };
  if (status === 429) {
    const body = options.message ?? 'Too many requests, please try again later.\n';
    return async () => ({ status, headers: { ...headers, 'content-type': 'text/plain; charset=utf-8' }, body });
  }
  const [reason, message] = REFUSALS[status] ?? ['Unknown', 'refused by the fault proxy'];
  const body = JSON.stringify(failure(status, reason, options.message ?? message));
  return async () => ({ status, headers: { ...headers, 'content-type': 'application/json' }, body });
}

export const EXPIRED_EVENT = `${JSON.stringify({ type: 'ERROR', object: failure(410, 'Expired', 'too old resource version') })}\n`;

/** Answers a new watch as the server does when its resourceVersion is too old: an ERROR event inside a 200. */
export const expireWatch: Fault = async () => ({
  status: 200,
  headers: { 'content-type': 'application/json' },
  body: EXPIRED_EVENT,
});

function failure(code: number, reason: string, message: string): object {
  return { kind: 'Status', apiVersion: 'v1', metadata: {}, status: 'Failure', message, reason, code };
}
