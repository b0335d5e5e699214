import http from 'node:http';
import https from 'node:https';

const POOL = { keepAlive: true, keepAliveMsecs: 15_000 };

/** Returns a maker of connection pools, direct or through a proxy. `closed` ends tunnels that are still opening. */
export async function agentMaker(server: URL, proxy: URL | undefined, closed: AbortSignal): Promise<() => http.Agent> {
  const secure = server.protocol === 'https:';
  if (!proxy) return () => new (secure ? https : http).Agent(POOL);
  if (proxy.protocol.startsWith('socks')) {
    const { SocksProxyAgent } = await import('socks-proxy-agent');
    // For kubectl, socks5 leaves name lookups to the proxy. This library calls that socks5h.
    const address = proxy.href.replace(/^socks5:/, 'socks5h:');
    return () => new SocksProxyAgent(address, { ...POOL, socketOptions: { signal: closed } as object });
  }
  const { HttpProxyAgent, HttpsProxyAgent } = await import('hpagent');
  const options = { ...POOL, proxy, proxyRequestOptions: { signal: closed } as object };
  return () => (secure ? new HttpsProxyAgent(options) : new HttpProxyAgent(options));
}
