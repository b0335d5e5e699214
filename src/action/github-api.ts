// Requests to GitHub: one at a time, and patient with its rate limits.
import { once } from 'node:events';
import http from 'node:http';
import https from 'node:https';
import { json as readJson } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { formatDuration } from '../base/duration.js';
import { GateplanError, type Problem } from '../base/problem.js';
import { agentMaker } from '../cluster/agent.js';
import { proxyFor } from '../cluster/proxy.js';

/** Enterprise servers know only the first for years to come. GitHub answers 410 to one that it has retired. */
const API_VERSIONS = ['2022-11-28', '2026-03-10'];
/** GraphQL gives its refusals the status 200. */
const GRAPHQL_STATUSES: Record<string, number> = {
  FORBIDDEN: 403,
  INSUFFICIENT_SCOPES: 403,
  RATE_LIMITED: 429,
  RATE_LIMIT: 429,
};
const MOST_TRIES = 4;
const LONGEST_WAIT_SECONDS = 300;
const TIMEOUT_MS = 30_000;

export class GitHubError extends GateplanError {
  /** `status` is 0 if there was no answer. */
  constructor(
    readonly status: number,
    request: string,
    cause: string,
    readonly isRateLimit = false,
  ) {
    const isDenied = !isRateLimit && (status === 403 || status === 404);
    super({
      code: 'github-failed',
      message: `GitHub ${status ? `answered ${status} to` : 'did not answer'} ${request}: ${cause}`,
      next: isDenied
        ? 'Give the job "permissions: pull-requests: write". The token of a fork or of Dependabot is read-only.'
        : status === 401
          ? 'Check the input token.'
          : 'Rerun the job later.',
    });
  }

  /** The token may not do this, or the server has no such thing. Asking again will not help. */
  get isDenied(): boolean {
    return !this.isRateLimit && (this.status === 403 || this.status === 404);
  }

  /** A write may have taken effect all the same. */
  get isTransient(): boolean {
    return this.status === 0 || this.status >= 500;
  }
}

/** A `catch` handler for requests where GitHub's refusal is an answer. */
export function undefinedIfDenied(error: unknown): undefined {
  if (error instanceof GitHubError && error.isDenied) return undefined;
  throw error;
}

interface HttpAnswer {
  status: number;
  headers: http.IncomingHttpHeaders;
  json?: unknown;
  message: string;
}

interface ErrorBody {
  message?: string;
  errors?: { type?: string; message: string }[];
}

export class GitHubApi {
  private readonly root: string;
  private readonly proxy: URL | undefined;
  private readonly versions = [...API_VERSIONS];

  constructor(
    url: string,
    private readonly token: string | undefined,
    private readonly onWait: (problem: Problem) => void,
    env: NodeJS.ProcessEnv = {},
  ) {
    this.root = url.replace(/\/+$/, '');
    this.proxy = proxyFor(new URL(url), undefined, env);
  }

  async request<T>(method: 'GET' | 'POST' | 'PATCH', path: string, body?: object): Promise<T> {
    return (await this.send(method, this.root + path, body, method !== 'POST')).json as T;
  }

  async list<T>(path: string): Promise<T[]> {
    const items: T[] = [];
    for (let url: string | undefined = `${this.root}${path}?per_page=100`; url; ) {
      const { json, headers } = await this.send('GET', url, undefined, true);
      items.push(...(json as T[]));
      url = String(headers.link).match(/<([^>]+)>;\s*rel="next"/)?.[1];
      if (url && !url.startsWith(`${this.root}/`))
        throw new GitHubError(200, `GET ${path}`, 'its next page is on another server, which is not given the token.');
    }
    return items;
  }

  async query<T>(query: string, variables: object = {}): Promise<T> {
    // GitHub Enterprise Server has REST at /api/v3, and GraphQL at /api/graphql.
    const { json } = await this.send('POST', `${this.root.replace(/\/v3$/, '')}/graphql`, { query, variables }, true);
    const { data, errors = [] } = json as ErrorBody & { data?: T };
    // NOT_FOUND is no failure: the missing item is null in the data.
    const error = errors.find(({ type }) => type !== 'NOT_FOUND');
    if (!data || error)
      throw new GitHubError(200, 'POST /graphql', (error ?? errors[0])?.message ?? 'it sent no data.');
    return data;
  }

  private async send(
    method: string,
    url: string,
    body: object | undefined,
    isRepeatable: boolean,
  ): Promise<HttpAnswer> {
    for (let tries = 1; ; tries++) {
      const answer = await this.exchange(method, url, body);
      if (answer.status >= 200 && answer.status < 300) return answer;
      if (answer.status === 410 && this.versions.length > 1 && this.versions.shift()) continue;
      const limited = rateLimitSeconds(answer, tries);
      const error = new GitHubError(
        answer.status,
        `${method} ${new URL(url).pathname}`,
        answer.message,
        limited !== undefined,
      );
      const seconds = limited ?? (error.isTransient && isRepeatable ? 2 ** (tries - 2) : undefined);
      if (seconds === undefined || seconds > LONGEST_WAIT_SECONDS || tries === MOST_TRIES) throw error;
      if (error.isRateLimit)
        this.onWait({ code: 'rate-limit', message: `Waiting ${formatDuration(seconds)} for GitHub's rate limit.` });
      await sleep(seconds * 1000);
    }
  }

  private async exchange(method: string, url: string, body: object | undefined): Promise<HttpAnswer> {
    try {
      const [target, signal] = [new URL(url), AbortSignal.timeout(TIMEOUT_MS)];
      const request = (target.protocol === 'https:' ? https : http).request(target, {
        method,
        signal,
        agent: this.proxy && (await agentMaker(target, this.proxy, signal))(),
        headers: {
          accept: 'application/vnd.github+json',
          connection: 'close',
          'content-type': 'application/json',
          'user-agent': 'gateplan',
          'x-github-api-version': this.versions[0],
          ...(this.token && { authorization: `Bearer ${this.token}` }),
        },
      });
      const [response] = (await once(request.end(body && JSON.stringify(body)), 'response')) as [http.IncomingMessage];
      const { statusCode = 0, statusMessage = '', headers } = response;
      const json = (await readJson(response).catch((error) =>
        statusCode < 300 ? Promise.reject(error) : undefined,
      )) as ErrorBody | undefined;
      const refusal = statusCode === 200 ? json?.errors?.find(({ type = '' }) => type in GRAPHQL_STATUSES) : undefined;
      const status = GRAPHQL_STATUSES[refusal?.type ?? ''] ?? statusCode;
      return { status, headers, json, message: refusal?.message ?? json?.message ?? statusMessage };
    } catch (error) {
      // The error's message may quote a malformed token, so only its kind is passed on.
      const { name, code } = error as NodeJS.ErrnoException;
      return {
        status: 0,
        headers: {},
        message: `${code ?? name}${this.proxy ? `, through the proxy ${this.proxy.origin}` : ''}`,
      };
    }
  }
}

/** How long GitHub asks us to wait, if this is a rate limit. */
function rateLimitSeconds({ status, headers, message }: HttpAnswer, tries: number): number | undefined {
  if (status !== 403 && status !== 429) return undefined;
  const retryAfter = Number.parseFloat(headers['retry-after'] ?? '');
  if (retryAfter >= 0) return retryAfter;
  const reset = Number(headers['x-ratelimit-reset']);
  if (headers['x-ratelimit-remaining'] === '0' && reset) {
    const now = new Date(headers.date ?? Date.now()).getTime();
    return Math.max(1, Math.ceil(reset - now / 1000));
  }
  return status === 429 || /rate limit/i.test(message) ? 60 * tries : undefined;
}
