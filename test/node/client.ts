import { join } from 'node:path';
import { eventually } from '../lab/eventually.js';
import { outputOf, startProcess } from '../lab/process.js';
import type { Scenario } from '../lab/scenario.js';
import { postgresPrefix } from './programs.js';

export interface Writer {
  /** The ids of the rows that the server has said are committed. */
  acknowledged(): number[];
  /** Resolves once this many more rows are acknowledged. */
  writeMore(rows: number): Promise<void>;
  disconnect(): Promise<void>;
}

/** A server by its pod or its Service, and a user with a database of that name. The Secret has the `password`. */
export type Login = ({ pod: string } | { service: string }) & {
  secret: string;
  user: string;
  namespace?: string;
  connectSeconds?: number;
};

async function psql(s: Scenario, login: Login) {
  const host =
    'pod' in login
      ? (await s.api.get('Pod', login.pod, login.namespace))?.status.podIP
      : (await s.get('Service', login.service))?.spec.clusterIP;
  if (!host) throw new Error(`No address for ${JSON.stringify(login)}`);
  const password = atob((await s.api.get('Secret', login.secret, login.namespace))?.data.password);
  return {
    program: join(await postgresPrefix(17), 'bin/psql'),
    args: ['--no-psqlrc', '--quiet', '--tuples-only', '--no-align', '--set=ON_ERROR_STOP=1'],
    env: { PGHOST: host, PGUSER: login.user, PGPASSWORD: password, PGCONNECT_TIMEOUT: `${login.connectSeconds ?? 10}` },
  };
}

export async function query(s: Scenario, login: Login, sql: string): Promise<string[]> {
  const { program, args, env } = await psql(s, login);
  return (await outputOf(program, args, { env, input: sql })).split('\n').filter(Boolean);
}

/** One session that commits a row about every 20 ms, until it is told to leave or is thrown out. */
export async function startWriter(s: Scenario, login: Login, table = 'orders'): Promise<Writer> {
  await query(s, login, `CREATE TABLE ${table} (id int PRIMARY KEY)`);
  const { program, args, env } = await psql(s, login);
  const session = startProcess(program, args, { env, input: null });
  const acknowledged = (): number[] => (session.output().match(/^\d+(?=\n)/gm) ?? []).map(Number);
  let sent = 0;
  const timer = setInterval(() => {
    if (acknowledged().length === sent)
      session.child.stdin?.write(`INSERT INTO ${table} VALUES (${++sent}) RETURNING id;\n`);
  }, 20);
  async function disconnect(): Promise<void> {
    clearInterval(timer);
    session.child.stdin?.end();
    await session.finished;
  }
  s.defer(disconnect);
  return {
    acknowledged,
    async writeMore(rows) {
      const goal = acknowledged().length + rows;
      await eventually(() => acknowledged().length >= goal || session.child.exitCode !== null, { timeoutMs: 120_000 });
      if (acknowledged().length < goal) throw new Error(`The session ended: ${(await session.finished).stderr}`);
    },
    disconnect,
  };
}
