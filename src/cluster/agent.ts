import { once } from 'node:events';
import http from 'node:http';
import https from 'node:https';
import net from 'node:net';
import tls from 'node:tls';
import { hostOf } from './proxy.js';

const POOL = { keepAlive: true, keepAliveMsecs: 15_000 };

/** Returns a maker of connection pools, direct or through a proxy. `closed` ends tunnels that are still opening. */
export async function agentMaker(server: URL, proxy: URL | undefined, closed: AbortSignal): Promise<() => http.Agent> {
  const secure = server.protocol === 'https:';
  const direct = (): http.Agent => new (secure ? https : http).Agent(POOL);
  if (!proxy) return direct;
  if (proxy.protocol.startsWith('socks')) {
    const createConnection = (
      options: tls.ConnectionOptions,
      done: (error: unknown, socket?: net.Socket) => void,
    ): void => {
      socksTunnel(proxy, options, closed)
        .then((socket) => (secure ? tls.connect({ ...options, socket }) : socket))
        .then((socket) => done(null, socket), done);
    };
    return () => Object.assign(direct(), { createConnection });
  }
  const { HttpProxyAgent, HttpsProxyAgent } = await import('hpagent');
  const options = { ...POOL, proxy, proxyRequestOptions: { signal: closed } as object };
  return () => (secure ? new HttpsProxyAgent(options) : new HttpProxyAgent(options));
}

// The socket is ours because socks-proxy-agent cannot abandon a handshake, which then holds the process for 30 s.
async function socksTunnel(
  proxy: URL,
  { host, port }: tls.ConnectionOptions,
  signal: AbortSignal,
): Promise<net.Socket> {
  const { SocksClient } = await import('socks');
  const address = { host: hostOf(proxy), port: Number(proxy.port) || 1080 };
  const socket = net.connect({ ...address, signal });
  await once(socket, 'connect');
  const [userId, password] = [proxy.username, proxy.password].map(decodeURIComponent);
  const tunnel = await SocksClient.createConnection({
    command: 'connect',
    proxy: { ...address, type: 5, userId, password },
    destination: { host: String(host), port: Number(port) },
    existing_socket: socket,
  });
  return tunnel.socket;
}
