// git's own HTTP backend, on loopback.
import { spawn } from 'node:child_process';
import { createServer, type RequestListener } from 'node:http';
import { createServer as createSecureServer } from 'node:https';
import { dirname } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { onPath } from './conda.js';
import { listen } from './ports.js';

const [GIT] = onPath('git');

interface Tokens {
  /** Default: anyone may. */
  read?: string;
  /** Default: nobody may. */
  write?: string;
}

/** Serves the repository in that folder as `shop.git`. */
export async function serveGit(repo: string, tokens: Tokens = {}, tls?: { cert: string; key: string }) {
  const serve: RequestListener = async (request, response) => {
    const { pathname, search } = new URL(request.url, 'http://localhost');
    // GitHub refuses two logins too.
    if (request.headersDistinct.authorization?.length > 1) return void response.writeHead(400).end();
    const has = (token?: string) =>
      token && request.headers.authorization === `Basic ${btoa(`x-access-token:${token}`)}`;
    const isPush = request.url.includes('git-receive-pack');
    if (!has(tokens.write) && (isPush || (tokens.read && !has(tokens.read))))
      return void response.writeHead(401, { 'www-authenticate': 'Basic' }).end();
    const env = {
      PATH: dirname(GIT),
      GIT_PROJECT_ROOT: repo,
      GIT_HTTP_EXPORT_ALL: '1',
      GIT_PROTOCOL: request.headers['git-protocol'] as string,
      REMOTE_USER: 'lab',
      PATH_INFO: pathname.replace('shop', ''),
      QUERY_STRING: search.slice(1),
      REQUEST_METHOD: request.method,
      CONTENT_TYPE: request.headers['content-type'],
      HTTP_CONTENT_ENCODING: request.headers['content-encoding'],
    };
    const backend = spawn(GIT, ['http-backend'], { env });
    request.pipe(backend.stdin.on('error', () => {}));
    const output = await buffer(backend.stdout);
    const end = output.indexOf('\r\n\r\n');
    const head = String(output.subarray(0, end));
    const type = /Content-Type: (\S+)/.exec(head)?.[1] ?? 'text/plain';
    response
      .writeHead(Number(/Status: (\d+)/.exec(head)?.[1] ?? 200), { 'content-type': type })
      .end(output.subarray(end + 4));
  };
  const server = tls ? createSecureServer(tls, serve) : createServer(serve);
  return {
    url: `${tls ? 'https' : 'http'}://127.0.0.1:${await listen(server)}/shop.git`,
    close: () => void server.close(),
  };
}
