import { randomInt } from 'node:crypto';
import { type AddressInfo, createServer, type Server } from 'node:net';

/** Listens on loopback, by default on any free port, and returns the port. */
export function listen(server: Server, port = 0): Promise<number> {
  return new Promise((resolve, reject) => {
    server.once('error', reject).listen(port, '127.0.0.1', () => resolve((server.address() as AddressInfo).port));
  });
}

/**
 * Reserves three ports for programs that cannot be handed a socket, until this process ends.
 * They lie below the range that outgoing connections draw from, in a block of four whose first port we hold:
 * that keeps other labs off them, even while the API server restarts.
 */
export async function reservePorts(): Promise<[number, number, number]> {
  for (let attempt = 0; attempt < 100; attempt++) {
    const first = 20_000 + 4 * randomInt(2500);
    const servers = [0, 1, 2, 3].map(() => createServer());
    const bound = await Promise.allSettled(servers.map((server, index) => listen(server, first + index)));
    const free = bound.every(({ status }) => status === 'fulfilled');
    await Promise.all(servers.slice(free ? 1 : 0).map((server) => new Promise((done) => server.close(done))));
    if (free) return [first + 1, first + 2, first + 3];
  }
  throw new Error('Found no free ports on 127.0.0.1 between 20000 and 30000');
}
