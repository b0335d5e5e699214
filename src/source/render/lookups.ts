// A chart's `lookup` asks a server on loopback, which only reads. So Helm gets no credentials, and can be given decoys.
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { ApiError, hasStatus } from '../../cluster/api-error.js';
import { isJsonObject, type Json, leavesOf, stringifyJson } from '../../kube/json.js';
import { isKind, Kinds } from '../../kube/kinds.js';
import type { KubeObject } from '../../kube/object.js';
import { secretValuesOf } from '../../plan/secrets.js';
import type { ReadOnlyCluster } from '../reading.js';
import { withDecoys } from './decoys.js';
import type { Helm } from './helm-program.js';
import type { ProgramResult } from './programs.js';

type AnswerLookup = (path: string) => Promise<Json>;

const DISCOVERY = /^\/(version|api(\/v1)?|apis(\/[^/]+){0,2})$/;
const BARE_CLUSTER: Record<string, Json> = {
  '/version': { gitVersion: 'v1.999.0', major: '1', minor: '999' },
  '/api': { versions: [] },
  '/apis': { groups: [] },
};

/** The lookups of one chart. Every render of the chart gets the same answers. */
export class Lookups {
  private readonly answers = new Map<string, Promise<Json>>();
  readonly refusals = new Set<string>();
  /** The paths at which there was nothing. */
  readonly absent = new Set<string>();
  hasAsked = false;
  hasFound = false;

  constructor(
    private readonly cluster: Pick<ReadOnlyCluster, 'read'>,
    private readonly secrets: Set<string>,
  ) {}

  readonly truly: AnswerLookup = async (path) => {
    this.hasAsked ||= !DISCOVERY.test(path);
    if (!this.answers.has(path)) this.answers.set(path, this.ask(path));
    const answer = (await this.answers.get(path)) ?? null;
    for (const object of objectsIn(path, answer)) {
      this.hasFound = true;
      const values = isKind(object, Kinds.Secret) ? secretValuesOf(object) : leavesOf(object.data as Json);
      for (const value of values) this.secrets.add(value);
    }
    return answer;
  };

  private async ask(path: string): Promise<Json> {
    const answer = await this.cluster.read(path).catch((error) => {
      if (hasStatus(error, 404) && !DISCOVERY.test(path)) this.absent.add(path);
      if (!hasStatus(error, 403)) throw error;
      this.refusals.add(error.message);
      throw new ApiError(404, 'NotFound', '');
    });
    if (!DISCOVERY.test(path) && objectsIn(path, answer).length === 0) this.absent.add(path);
    return answer;
  }

  readonly withDecoys: AnswerLookup = async (path) => {
    const answer = await this.truly(path);
    const decoys = objectsIn(path, answer).map((object) => {
      const { apiVersion: _apiVersion, kind: _kind, metadata, ...content } = object;
      const {
        name: _name,
        namespace: _namespace,
        creationTimestamp: _created,
        managedFields: _fields,
        ...marks
      } = metadata;
      const paths = [
        ...Object.keys(content).map((field) => [field]),
        ...Object.keys(marks).map((field) => ['metadata', field]),
      ];
      return withDecoys(object, paths) as Json;
    });
    return isJsonObject(answer) && answer.items ? { ...answer, items: decoys } : (decoys[0] ?? answer);
  };
}

function objectsIn(path: string, answer: Json): KubeObject[] {
  if (DISCOVERY.test(path) || !isJsonObject(answer)) return [];
  const { apiVersion, kind, items } = answer;
  if (!Array.isArray(items)) return [answer as unknown as KubeObject];
  return items.map(
    (item) => ({ apiVersion, kind: String(kind).replace(/List$/, ''), ...(item as object) }) as KubeObject,
  );
}

/** Whether a render calls `lookup` at all. No cluster is asked. */
export async function callsLookup(helm: Helm, args: string[], dir: string): Promise<boolean> {
  let isCalled = false;
  await renderWithLookups(helm, args, dir, async (path) => {
    isCalled ||= !(path in BARE_CLUSTER);
    return BARE_CLUSTER[path] ?? Promise.reject(new ApiError(404, 'NotFound', ''));
  });
  return isCalled;
}

export async function renderWithLookups(
  helm: Helm,
  args: string[],
  dir: string,
  answer: AnswerLookup,
): Promise<ProgramResult> {
  // Helm sends no token over plain HTTP, so the address itself keeps this machine's other users out.
  const secret = randomUUID();
  const server = createServer(async ({ method, url = '' }, response) => {
    const [, given, path = ''] = /^\/([^/]*)([^?]*)/.exec(url) ?? [];
    const isAllowed = method === 'GET' && given === secret && /^\/(version$|apis?(\/|$))/.test(path);
    const [status, body] = await (isAllowed ? answer(path) : Promise.reject(new ApiError(403, 'Forbidden', ''))).then(
      (found) => [200, found] as const,
      (error) => [error.status ?? 500, statusOf(error)] as const,
    );
    response.writeHead(status, { 'content-type': 'application/json' }).end(stringifyJson(body));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  try {
    const [kubeconfig, releases] = [join(dir, `${secret}.kubeconfig`), join(dir, `${secret}.releases`)];
    const cluster = { server: `http://127.0.0.1:${(server.address() as AddressInfo).port}/${secret}` };
    const entries = { clusters: [{ name: 'it', cluster }], contexts: [{ name: 'it', context: { cluster: 'it' } }] };
    writeFileSync(kubeconfig, stringifyJson({ ...entries, 'current-context': 'it' }), { mode: 0o600 });
    writeFileSync(releases, '[]');
    // With releases in memory, Helm 4 leaves the objects unchecked. The plan checks them, and knows the CRDs to come.
    const env = {
      KUBECONFIG: kubeconfig,
      KUBECACHEDIR: join(dir, 'cache'),
      HELM_DRIVER: 'memory',
      HELM_MEMORY_DRIVER_DATA: releases,
    };
    return await helm(args.toSpliced(1, 0, '--dry-run=server'), env);
  } finally {
    server.close().closeAllConnections();
  }
}

function statusOf({ status = 500, reason, message }: ApiError): Json {
  return { apiVersion: 'v1', kind: 'Status', status: 'Failure', code: status, reason, message };
}
