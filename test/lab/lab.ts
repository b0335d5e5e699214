import { randomUUID } from 'node:crypto';
import { statSync } from 'node:fs';
import { join } from 'node:path';
import { Api } from './api.js';
import { type AuditEvent, readAudit } from './audit.js';
import { type Endpoint, type LabDescriptor, tokenOf } from './descriptor.js';
import { writeKubeconfig } from './kubeconfig.js';
import { type ProcessOptions, type Result, startProcess } from './process.js';
import type { DatabaseView } from './simulation/databases.js';
import type { Mounting } from './simulation/volume-history.js';
import { hasStatus } from './transport.js';

/** One of a lab's clusters. */
export interface Member {
  endpoint: Endpoint;
  /** Acts as the admin, whose requests are not audited. */
  api: Api;
  /** Runs as the admin. A failure is a result, not an exception. */
  kubectl(args: string[], options?: Pick<ProcessOptions, 'input' | 'cwd'>): Promise<Result>;
  /** Signs in as a ServiceAccount, which is created if need be and has only the roles that you bind to it. */
  kubeconfigFor(identity: { serviceAccount: string; namespace: string }): Promise<string>;
  restartApiServer(): Promise<void>;
  /** Installs the stand-in VolumeSnapshot CRD and starts its controller. */
  enableSnapshots(): Promise<void>;
}

/** An administrator whom nobody else signs in as, so that the audit log can tell whose request was whose. */
export interface AuditedUser {
  name: string;
  token: string;
  kubeconfig: string;
}

/** A lab is its `main` cluster, and the way to the others. */
export interface Lab extends Member {
  descriptor: LabDescriptor;
  /** Removed with the lab. */
  dir: string;
  contexts: string[];
  kubeconfig: string;
  toolKubeconfig: string;
  member(context: string): Member;
  drawUser(): Promise<AuditedUser>;
  /** The requests of audited users and ServiceAccounts, to all clusters, in order of arrival. */
  audit(filter?: { users?: string[]; since?: AuditMark }): Promise<AuditEvent[]>;
  markAudit(): AuditMark;
  volumeHistory(namespaces: string[]): Promise<Mounting[]>;
  /** What the namespace's simulated databases have. Each takes one more write first. */
  visitDatabases(namespace: string): Promise<DatabaseView>;
}

export type AuditMark = number[];

export function connectLab(descriptor: LabDescriptor): Lab {
  const { dir, endpoints, secret } = descriptor;
  const kubeconfigOf = (user: string): string =>
    writeKubeconfig(
      newKubeconfigPath(dir),
      endpoints.map((endpoint) => ({ ...endpoint, token: tokenOf(secret, user) })),
    );
  const kubeconfig = kubeconfigOf('admin');
  const members = new Map(endpoints.map((each) => [each.context, connectMember(descriptor, each, kubeconfig)]));
  function member(context: string): Member {
    const found = members.get(context);
    if (!found) throw new Error(`This lab has no context ${context}, only ${[...members.keys()].join(', ')}`);
    return found;
  }
  return {
    ...member('main'),
    descriptor,
    dir,
    contexts: [...members.keys()],
    kubeconfig,
    toolKubeconfig: kubeconfigOf('tool'),
    member,
    async drawUser() {
      const name = await command(descriptor, 'main', 'draw-user');
      return { name, token: tokenOf(secret, name), kubeconfig: kubeconfigOf(name) };
    },
    async audit({ users, since } = {}) {
      const logs = endpoints.map(({ context, auditLog }, index) =>
        readAudit(context, auditLog, since?.[index] ?? 0, users),
      );
      return (await Promise.all(logs)).flat().sort((a, b) => a.time.localeCompare(b.time));
    },
    volumeHistory: async (namespaces) =>
      JSON.parse(await command(descriptor, 'main', `volume-history/${namespaces.join('/')}`)),
    visitDatabases: async (namespace) => JSON.parse(await command(descriptor, 'main', `visit-databases/${namespace}`)),
    markAudit: () => endpoints.map(({ auditLog }) => statSync(auditLog).size),
  };
}

function connectMember(descriptor: LabDescriptor, endpoint: Endpoint, kubeconfig: string): Member {
  const { dir, programs, secret } = descriptor;
  const api = new Api({ ...endpoint, token: tokenOf(secret, 'admin') });
  return {
    endpoint,
    api,
    kubectl: (args, options) =>
      startProcess(programs.kubectl, ['--context', endpoint.context, ...args], {
        ...options,
        env: { PATH: process.env.PATH, HOME: dir, KUBECONFIG: kubeconfig },
      }).finished,
    async kubeconfigFor({ serviceAccount: name, namespace }) {
      await api.create({ apiVersion: 'v1', kind: 'ServiceAccount', metadata: { name, namespace } }).catch((error) => {
        if (!hasStatus(error, 409)) throw error;
      });
      const path = `${await api.path('ServiceAccount', name, namespace)}/token`;
      const { status } = await api.http.json('POST', path, { body: { spec: { expirationSeconds: 86_400 } } });
      return writeKubeconfig(newKubeconfigPath(dir), [{ ...endpoint, token: status.token, namespace }]);
    },
    restartApiServer: async () => void (await command(descriptor, endpoint.context, 'restart-api-server')),
    enableSnapshots: async () => void (await command(descriptor, endpoint.context, 'enable-snapshots')),
  };
}

export function newKubeconfigPath(dir: string): string {
  return join(dir, `${randomUUID()}.kubeconfig`);
}

async function command({ controlUrl }: LabDescriptor, context: string, name: string): Promise<string> {
  const response = await fetch(`${controlUrl}/${context}/${name}`, { method: 'POST' });
  const answer = await response.text();
  if (!response.ok) throw new Error(answer);
  return answer;
}
