import { resolve } from 'node:path';
import { ApiError } from '../cluster/api-error.js';
import type { Cluster } from '../cluster/cluster.js';
import { connect } from '../cluster/connect.js';
import { GateplanError } from '../kube/problem.js';
import { Redactor } from '../report/redaction.js';
import { openTree } from '../source/open.js';
import type { SourceTree } from '../source/tree.js';
import type { CommonOptions } from './options.js';

/** What one command has open: its connections, and the secrets that it must not repeat. */
export class Session {
  readonly redactor = new Redactor();
  readonly cwd: string;
  private readonly connections = new Map<string | undefined, Promise<Cluster>>();

  constructor(readonly options: CommonOptions) {
    this.cwd = resolve(options.cwd ?? options.repo ?? '.');
  }

  /** With no context, the kubeconfig's current one. */
  connect(context: string | undefined): Promise<Cluster> {
    const { kubeconfig, concurrency, env } = this.options;
    const onCredential = (secret: string): void => this.redactor.learn(() => [secret]);
    const connection =
      this.connections.get(context) ?? connect({ kubeconfig, context, concurrency, env, onCredential });
    this.connections.set(context, connection);
    return connection;
  }

  openTree(at: { ref?: string; worktree?: boolean }): Promise<SourceTree> {
    return openTree({ repo: this.options.repo ?? this.cwd, ref: at.ref, worktree: at.worktree });
  }

  async close(): Promise<void> {
    for (const result of await Promise.allSettled(this.connections.values()))
      if (result.status === 'fulfilled') result.value.close();
  }
}

/** Runs a command. Whatever goes wrong in it comes out redacted, and its connections are closed. */
export async function inSession<T>(options: CommonOptions, command: (session: Session) => Promise<T>): Promise<T> {
  const session = new Session(options);
  try {
    return await command(session);
  } catch (error) {
    if (error instanceof ApiError) throw new GateplanError(session.redactor.problem(refusalOf(error)));
    if (error instanceof Error && !(error instanceof GateplanError) && error.name !== 'AbortError')
      error.message = session.redactor.text(error.message);
    throw error;
  } finally {
    await session.close();
  }
}

function refusalOf({ status, message }: ApiError): GateplanError['problems'][number] {
  if (status === 403)
    return {
      code: 'forbidden',
      message: `The cluster refused a request: ${message}`,
      next: 'Use credentials that have this permission.',
    };
  const next =
    status >= 500 || status === 429
      ? 'Try again once it answers. Nothing is assumed about what could not be read.'
      : undefined;
  return { code: 'api-error', message: `The cluster answered ${status}: ${message}`, next };
}
