import { X509Certificate } from 'node:crypto';
import { STATUS_CODES } from 'node:http';
import { GateplanError } from '../base/problem.js';
import { isJsonObject, type JsonObject, parseJson } from '../kube/json.js';
import { ApiError, type StatusCause } from './api-error.js';
import type { Credential } from './credentials.js';
import { addressOf, type Endpoint } from './endpoint.js';
import type { ConnectionLost, Response } from './transport.js';

/** A 404 for the whole path, which says nothing about whether the object exists. */
export class NoSuchRoute extends ApiError {}

const CAUSES: Record<string, string> = {
  ECONNREFUSED: 'the connection was refused',
  ECONNRESET: 'the connection was cut',
  EPIPE: 'the connection was cut',
  ENOTFOUND: 'the host name was not found',
  EAI_AGAIN: 'the host name could not be looked up',
  EHOSTUNREACH: 'there is no route to the host',
  ENETUNREACH: 'there is no route to the network',
};

export function objectIn(text: string): JsonObject | undefined {
  try {
    const value = parseJson(text);
    return isJsonObject(value) ? value : undefined;
  } catch {
    return undefined;
  }
}

/** Reads a refusal, which is a Status, or else plain text from the server's throttle or from a proxy. */
export function refusalIn({ status, body }: Pick<Response, 'status' | 'body'>): ApiError {
  const parsed = objectIn(body);
  const phrase = STATUS_CODES[status] ?? 'Unknown';
  const fallback = status === 500 ? 'InternalError' : phrase.replaceAll(' ', '');
  if (parsed?.kind !== 'Status') {
    const text = body.trimStart().startsWith('<') ? '' : body.trim().slice(0, 500);
    return new (status === 404 ? NoSuchRoute : ApiError)(status, fallback, text || `HTTP ${status} ${phrase}`);
  }
  const details = isJsonObject(parsed.details) ? parsed.details : {};
  const message = String(parsed.message || phrase);
  const unrouted = status === 404 && !details.name && message.includes('could not find the requested resource');
  const causes = (Array.isArray(details.causes) ? details.causes : []) as StatusCause[];
  return new (unrouted ? NoSuchRoute : ApiError)(status, String(parsed.reason || fallback), message, causes);
}

export function warningsIn({ headers }: Response): string[] {
  const quoted = headers.warning?.matchAll(/299 \S+ "((?:[^"\\]|\\.)*)"/g) ?? [];
  return Array.from(quoted, ([, text = '']) => Buffer.from(text.replace(/\\(.)/g, '$1'), 'latin1').toString());
}

export function isTlsFailure({ code }: ConnectionLost): boolean {
  return /CERT|^ERR_(TLS|SSL)_|^UNABLE_TO_|^EPROTO$|^INVALID_(CA|PURPOSE)$/.test(code);
}

function nameOf(endpoint: Endpoint): string {
  return `${addressOf(endpoint)} (context "${endpoint.context}")`;
}

export function unreachable(endpoint: Endpoint, proxy: URL | undefined, lost: ConnectionLost): GateplanError {
  const route = nameOf(endpoint) + (proxy ? ` through the proxy ${proxy.protocol}//${proxy.host}` : '');
  if (isTlsFailure(lost)) {
    const cause = /SSL routines:[^:]*:([^:]+)/.exec(lost.message)?.[1] ?? lost.message.trim();
    return new GateplanError({
      code: 'cluster-tls',
      message: `Cannot make a trusted connection to ${route}: ${cause}.`,
      next: 'Check "server", "certificate-authority" and "tls-server-name" in the kubeconfig. If the cluster was rebuilt, get a fresh one.',
    });
  }
  const cause = CAUSES[lost.code] ?? lost.message.replace(/^Bad response: /, 'the proxy answered ');
  return new GateplanError({
    code: 'cluster-unreachable',
    message: `Cannot reach the cluster at ${route}: ${cause}.`,
    next: 'Check that the cluster is running, that this is the right context, and any VPN or proxy that it needs.',
  });
}

export function notKubernetes(endpoint: Endpoint, cause: string): GateplanError {
  return new GateplanError({
    code: 'cluster-unreachable',
    message: `What answers at ${nameOf(endpoint)} is not a working Kubernetes API: ${cause}.`,
    next: 'Check "server" in the kubeconfig, and any gateway or sign-in page in front of the cluster.',
  });
}

export function tooOld(endpoint: Endpoint): GateplanError {
  return new GateplanError({
    code: 'cluster-unreachable',
    message: `The server at ${nameOf(endpoint)} has no aggregated discovery, which Kubernetes has from 1.30.`,
    next: 'Upgrade the cluster to 1.30 or later. If it is that new, have the gateway in front of it pass the Accept header on.',
  });
}

export function unauthorized(endpoint: Endpoint, { cert, authorization }: Credential): GateplanError {
  const validTo = cert ? new Date(new X509Certificate(cert).validTo) : undefined;
  let cause = 'they have expired, were revoked, or are for another cluster';
  if (validTo && validTo < new Date()) cause = `the client certificate expired at ${validTo.toISOString()}`;
  if (!cert && !authorization) cause = 'the context has none';
  if (endpoint.server.protocol === 'http:') cause = 'none are sent over plain http';
  return new GateplanError({
    code: 'unauthorized',
    message: `The cluster at ${nameOf(endpoint)} did not accept your credentials: ${cause}.`,
    next: 'Sign in to the cluster again, or get a fresh kubeconfig.',
  });
}
