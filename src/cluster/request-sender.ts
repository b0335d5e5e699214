import type { JsonObject } from '../kube/json.js';
import { onAbort, pause, unlessAborted } from './abort.js';
import { isBudgetRefusal } from './api-error.js';
import type { WriteOptions } from './cluster.js';
import type { Credential, Credentials } from './credentials.js';
import type { Endpoint } from './endpoint.js';
import { isTlsFailure, notKubernetes, objectIn, refusalIn, unauthorized, unreachable, warningsIn } from './failures.js';
import type { RequestQueue } from './queue.js';
import { BRIEF, isWebhookOutage, patienceFor, Retries, type RetryLimits, type Timing } from './retry.js';
import { ConnectionLost, type Exchange, type Response, type Transport } from './transport.js';

export interface ApiRequest extends Exchange, Pick<WriteOptions, 'dryRun' | 'beforeSend' | 'onWarning'> {
  unqueued?: boolean;
  /** The request is not worth a long wait, so server errors are retried only briefly. */
  brief?: boolean;
}

export interface SenderParts {
  endpoint: Endpoint;
  proxy?: URL;
  credentials: Credentials;
  transport: Transport;
  queue: RequestQueue;
  timing: Timing;
  closed: AbortSignal;
}

const OUTAGE_MS = 1000;
const WARM_UP_MS = 5000;

/** Sees requests through: the queue, credentials, retries, and what to say when they run out. */
export class RequestSender {
  private answeredAt?: number;
  private lostAt?: number;
  private recoveredAt = Number.NEGATIVE_INFINITY;
  private date?: string;

  constructor(readonly parts: SenderParts) {
    onAbort(parts.closed, (reason) => parts.queue.rejectWaiting(reason));
  }

  serverTime(): number {
    return Date.parse(this.date ?? '') || Date.now();
  }

  async json(request: ApiRequest): Promise<JsonObject> {
    const object = objectIn(await this.text(request));
    if (!object) throw notKubernetes(this.parts.endpoint, 'its answer is not JSON');
    return object;
  }

  async text(request: ApiRequest): Promise<string> {
    const queue = request.urgent || request.unqueued ? undefined : this.parts.queue;
    let retries: Retries | undefined;
    await queue?.enter(request.signal);
    let holdsPlace = true;
    try {
      for (;;) {
        const credential = await this.credential(request.signal);
        request.beforeSend?.();
        const started = performance.now();
        const outcome = await this.attempt(request, credential, this.silenceFor(request));
        if (!(outcome instanceof ConnectionLost) && outcome.status < 300) {
          queue?.speedUp();
          if (request.onWarning) for (const warning of warningsIn(outcome)) request.onWarning(warning);
          return outcome.body;
        }
        retries ??= new Retries();
        const { waitMs, stepAside } =
          outcome instanceof ConnectionLost
            ? this.afterLoss(outcome, retries, started)
            : this.afterRefusal(outcome, retries, started, request, credential);
        // A request keeps its place while it waits, which is what eases the load on a struggling server.
        if (stepAside) queue?.leave();
        holdsPlace = !stepAside;
        await pause(waitMs, request.signal, this.parts.closed);
        if (stepAside) await queue?.enter(request.signal);
        holdsPlace = true;
      }
    } finally {
      if (holdsPlace) queue?.leave();
    }
  }

  /** One attempt at a streamed response, outside the queue. Resolves when the server ends it. */
  async stream(exchange: Exchange, silenceMs: number): Promise<void> {
    const credential = await this.credential(exchange.signal);
    const outcome = await this.attempt(exchange, credential, silenceMs);
    if (outcome instanceof ConnectionLost) throw unreachable(this.parts.endpoint, this.parts.proxy, outcome);
    if (outcome.status === 401) this.parts.credentials.reject(credential);
    if (outcome.status !== 200) throw refusalIn(outcome);
  }

  private async credential(signal: AbortSignal | undefined): Promise<Credential> {
    this.parts.closed.throwIfAborted();
    const current = this.parts.credentials.current();
    if (!(current instanceof Promise)) return current;
    return unlessAborted(
      current.catch((error) => this.failAll(error)),
      signal,
    );
  }

  private async attempt(request: Exchange, credential: Credential, ms: number): Promise<Response | ConnectionLost> {
    this.parts.closed.throwIfAborted();
    request.signal?.throwIfAborted();
    try {
      const response = await this.parts.transport.send(request, credential, ms);
      // A gateway gives 502 to 504 for a server that is not there.
      if (response.status < 502) this.noteAnswer(request.onText ? undefined : response.headers.date);
      else this.lostAt ??= performance.now();
      return response;
    } catch (error) {
      if (!(error instanceof ConnectionLost)) throw error;
      this.lostAt ??= performance.now();
      return error;
    }
  }

  private noteAnswer(date: string | undefined): void {
    this.answeredAt = performance.now();
    if (this.lostAt !== undefined && this.answeredAt - this.lostAt > OUTAGE_MS) this.recoveredAt = this.answeredAt;
    this.lostAt = undefined;
    this.date = date ?? this.date;
  }

  private silenceFor({ urgent }: ApiRequest): number {
    const { firstAnswerMs, urgentSilenceMs, silenceMs } = this.parts.timing;
    if (this.answeredAt === undefined) return firstAnswerMs;
    return urgent ? urgentSilenceMs : silenceMs;
  }

  private afterLoss(lost: ConnectionLost, retries: Retries, started: number): Retry {
    const { endpoint, proxy, timing } = this.parts;
    const patience =
      this.answeredAt === undefined
        ? patienceAtFirstContact(lost, timing)
        : { attempts: 2, forMs: timing.outageMs, maxDelayMs: 1000 };
    const waitMs = retries.next('lost', patience, started);
    if (waitMs !== undefined) return { waitMs };
    const error = unreachable(endpoint, proxy, lost);
    if (this.answeredAt !== undefined && performance.now() - this.answeredAt < timing.outageMs / 2) throw error;
    return this.failAll(error);
  }

  private afterRefusal(
    response: Response,
    retries: Retries,
    started: number,
    request: ApiRequest,
    used: Credential,
  ): Retry {
    const { endpoint, credentials, queue, timing } = this.parts;
    const error = refusalIn(response);
    const { status } = error;
    // A server that has just restarted refuses everyone until it has read its roles and service accounts.
    const warmingUp = performance.now() - this.recoveredAt < WARM_UP_MS;
    if (warmingUp && (status === 401 || (status === 403 && /User ".*" cannot /.test(error.message)))) {
      const waitMs = retries.next('warm-up', { attempts: 1, forMs: WARM_UP_MS, maxDelayMs: 500 }, started);
      if (waitMs !== undefined) return { waitMs };
    }
    if (status === 401) {
      const waitMs = retries.next('credentials', { attempts: 2, forMs: 0, maxDelayMs: 0 }, started);
      if (waitMs === undefined) return this.failAll(unauthorized(endpoint, used));
      credentials.reject(used);
      return { waitMs };
    }
    if (isBudgetRefusal(error)) throw error;
    if (status === 429) queue.slowDown();

    const neverAnswered = this.answeredAt === undefined;
    const full = patienceFor(error, request.dryRun ?? false, timing);
    const patience = full && (neverAnswered || (request.brief && status !== 429)) ? BRIEF : full;
    const stepAside = isWebhookOutage(error);
    const sort = stepAside ? 'webhook' : String(status);
    const waitMs = patience && retries.next(sort, patience, started, response.headers['retry-after']);
    if (waitMs !== undefined) return { waitMs, stepAside };
    if (neverAnswered) return this.failAll(notKubernetes(endpoint, `it answers with status ${status}`));
    if (request.onWarning) for (const warning of warningsIn(response)) request.onWarning(warning);
    throw error;
  }

  /** Fails the queued requests too, which would meet the same end, each after its own long wait. */
  private failAll(error: unknown): never {
    this.parts.queue.rejectWaiting(error);
    throw error;
  }
}

/** A wrong address should fail quickly. A connection that is cut, though, shows that something is there. */
function patienceAtFirstContact(lost: ConnectionLost, timing: Timing): RetryLimits {
  if (isTlsFailure(lost)) return { attempts: 1, forMs: 0, maxDelayMs: 0 };
  const wasCut = lost.code === 'ECONNRESET' || lost.code === 'EPIPE';
  return { attempts: wasCut ? BRIEF.attempts : 1, forMs: timing.firstContactMs, maxDelayMs: 200 };
}

interface Retry {
  waitMs: number;
  /** Give up the place in the queue meanwhile: a webhook's backend may be waiting in it. */
  stepAside?: boolean;
}
