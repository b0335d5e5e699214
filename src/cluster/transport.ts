import http from 'node:http';
import https from 'node:https';
import { isIP } from 'node:net';
import { type ConnectionOptions, checkServerIdentity, type SecureContext } from 'node:tls';
import { promisify } from 'node:util';
import { gunzip } from 'node:zlib';
import { onAbort } from './abort.js';
import type { Credential } from './credentials.js';
import type { Endpoint } from './endpoint.js';
import { flagField, textField } from './kubeconfig.js';
import { hostOf } from './proxy.js';

export interface Exchange {
  method: 'GET' | 'POST' | 'PUT' | 'PATCH' | 'DELETE';
  path: string;
  accept?: string;
  contentType?: string;
  body?: string;
  gzip?: boolean;
  urgent?: boolean;
  signal?: AbortSignal;
  /** Takes the body of a 200 as it arrives, in place of the response. If it throws, the exchange ends. */
  onText?: (text: string) => void;
}

export interface Response {
  status: number;
  headers: http.IncomingHttpHeaders;
  body: string;
}

/** No whole response came. The request may or may not have taken effect. */
export class ConnectionLost extends Error {
  readonly code: string;

  constructor(cause: { code?: string; message: string }) {
    super(cause.message || cause.code);
    this.code = cause.code ?? '';
  }
}

interface Pools {
  shared: http.Agent;
  urgent: http.Agent;
}

const decompress = promisify(gunzip);

/** Makes single attempts, over kept-alive connections. */
export class Transport {
  // A connection keeps the certificate that it was opened with, so a new certificate needs new pools.
  private readonly pools = new Map<SecureContext | undefined, Pools>();
  private readonly target: https.RequestOptions & ConnectionOptions;
  private readonly prefix: string;
  private readonly compress: boolean;

  constructor(
    { server, cluster }: Endpoint,
    private readonly makeAgent: () => http.Agent,
    private readonly closed: AbortSignal,
  ) {
    const host = hostOf(server);
    const name = textField(cluster, 'tls-server-name') ?? host;
    this.target = {
      protocol: server.protocol,
      host,
      port: Number(server.port) || (server.protocol === 'https:' ? 443 : 80),
      servername: isIP(name) ? '' : name,
      checkServerIdentity: (_host, certificate) => checkServerIdentity(name, certificate),
      rejectUnauthorized: !flagField(cluster, 'insecure-skip-tls-verify'),
    };
    this.prefix = server.pathname.replace(/\/+$/, '');
    this.compress = !flagField(cluster, 'disable-compression');
    onAbort(closed, () => {
      for (const { shared, urgent } of this.pools.values()) for (const agent of [shared, urgent]) agent.destroy();
    });
  }

  /** Gives up after `silenceMs` without a byte. */
  send(exchange: Exchange, credential: Credential, silenceMs: number): Promise<Response> {
    return new Promise((resolve, reject) => {
      const request = this.open(exchange, credential);
      let settled = false;
      const settle = (): void => {
        settled = true;
        clearTimeout(deadline);
        for (const forget of listeners) forget();
      };
      const fail = (error: unknown): void => {
        if (settled) return;
        settle();
        request.destroy();
        reject(error);
      };
      const lose = (error: NodeJS.ErrnoException): void => fail(new ConnectionLost(error));
      const listeners = [onAbort(exchange.signal, fail), onAbort(this.closed, fail)];
      // After the process was busy or paused, timers run before the bytes that arrived meanwhile are read.
      let heard = false;
      const deadline = setTimeout(() => {
        heard = false;
        setImmediate(() => {
          if (!heard) fail(new ConnectionLost({ code: 'ETIMEDOUT', message: `no answer in ${silenceMs / 1000} s` }));
        });
      }, silenceMs);
      const hear = (): void => {
        heard = true;
        if (!settled) deadline.refresh();
      };

      request.on('error', lose).on('response', (response) => {
        const { statusCode: status = 0, headers } = response;
        const chunks: Buffer[] = [];
        hear();
        response.on('data', hear).on('error', lose);
        if (exchange.onText && status === 200) {
          response.setEncoding('utf8').on('data', (text: string) => {
            try {
              if (!settled) exchange.onText?.(text);
            } catch (error) {
              fail(error);
            }
          });
        } else {
          response.on('data', (chunk: Buffer) => chunks.push(chunk));
        }
        response.on('end', () => {
          settle();
          const bytes = Buffer.concat(chunks);
          const done = (body: Buffer): void => resolve({ status, headers, body: body.toString() });
          if (headers['content-encoding'] !== 'gzip') done(bytes);
          else decompress(bytes, { chunkSize: 1 << 18 }).then(done, (error) => reject(new ConnectionLost(error)));
        });
      });
      // As bytes: with a string, Node would encode the headers as UTF-8 a second time.
      request.end(exchange.body === undefined ? undefined : Buffer.from(exchange.body));
    });
  }

  private open(exchange: Exchange, { headers: identity, secureContext }: Credential): http.ClientRequest {
    const headers = { ...identity };
    headers.accept = exchange.accept ?? 'application/json';
    headers['user-agent'] = 'gateplan';
    if (exchange.gzip && this.compress) headers['accept-encoding'] = 'gzip';
    if (exchange.body !== undefined) {
      headers['content-type'] = exchange.contentType ?? 'application/json';
      headers['content-length'] = Buffer.byteLength(exchange.body);
    }
    const pools = this.pools.get(secureContext) ?? { shared: this.makeAgent(), urgent: this.makeAgent() };
    this.pools.set(secureContext, pools);
    const agent = exchange.urgent ? pools.urgent : pools.shared;
    const { method, path } = exchange;
    const options = { ...this.target, secureContext, agent, method, path: this.prefix + path, headers };
    return (this.target.protocol === 'https:' ? https : http).request(options);
  }
}
