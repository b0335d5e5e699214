// A stand-in for a database, on the simulated node. Each volume holds what a real one's would, and a server refuses what
// a real one refuses. `lab/database` on a pod says which of these programs it is.
import type { Api, KubeObject } from '../api.js';
import { knob, persist } from './cluster-notes.js';
import { variablesOf, volumeAt } from './volume-history.js';

export interface Data {
  /** The major version that wrote it. */
  version: string;
  password: string;
  writes: number[];
  /** One entry for each run, so a migration that ran twice is here twice. */
  migrations: string[];
  /** An upgrade has failed halfway. The old version starts on that, and finds nothing. */
  isHalfUpgraded?: boolean;
}

export interface DatabaseView {
  servers: { app: string; image: string; data: Data }[];
  /** How many writes the namespace's servers have acknowledged. They are numbered from 1. */
  acknowledged: number;
  refusals: string[];
}

interface Server {
  namespace: string;
  app: string;
  image: string;
  data: Data;
}

const majorOf = (image: string) => image.replace(/.*:/, '').replace(/\..*/, '');

export class Databases {
  /** By volume, or by snapshot. */
  private readonly contents = new Map<string, Data>();
  /** By the uid of each pod. */
  private readonly servers = new Map<string, Server>();
  private readonly logs = new Map<string, Omit<DatabaseView, 'servers'>>();

  /** Each server then takes one more write. */
  visit(namespace: string): DatabaseView {
    const servers = [...this.servers.values()].filter((one) => one.namespace === namespace);
    for (const server of servers) this.write(server);
    return { ...this.logOf(namespace), servers };
  }

  copy(from: string, to: string): void {
    if (this.contents.has(from)) this.contents.set(to, structuredClone(this.contents.get(from)));
  }

  /** Runs the pod's program. Returns its complaint, if it fails. */
  async run(api: Api, pod: KubeObject): Promise<string | undefined> {
    const { namespace, name, uid } = pod.metadata;
    if (pod.spec.containers[0].args?.[0] === 'copy')
      return void this.copy(await volumeAt(api, pod, '/from'), await volumeAt(api, pod, '/to'));
    const program = knob(pod, 'database');
    if (!program || this.servers.has(uid)) return undefined;
    const variables = await variablesOf(api, namespace, pod.spec.containers[0]);
    const refusal = await (program === 'server'
      ? this.serve(api, pod, variables)
      : program === 'upgrade'
        ? this.upgrade(api, pod)
        : this.asClient(api, pod, program, variables));
    if (refusal) this.logOf(namespace).refusals.push(`${name}: ${refusal}`);
    return refusal;
  }

  /** A server commits until the last moment. */
  stop(uid: string): void {
    const server = this.servers.get(uid);
    if (server) this.write(server);
    this.servers.delete(uid);
  }

  private async serve(api: Api, pod: KubeObject, { POSTGRES_PASSWORD: password }: Record<string, string>) {
    const { namespace, labels, uid } = pod.metadata;
    const [{ image }, volume] = [pod.spec.containers[0], await volumeAt(api, pod, '/data')];
    const data = this.contents.get(volume) ?? { version: majorOf(image), password, writes: [], migrations: [] };
    this.contents.set(volume, data);
    if (data.version !== majorOf(image)) return `the data is of version ${data.version}`;
    const server = { namespace, app: labels.app, image, data };
    this.servers.set(uid, server);
    this.write(server);
    return undefined;
  }

  private async upgrade(api: Api, pod: KubeObject) {
    const to = pod.spec.containers[0].args.at(-1);
    const data = this.contents.get(await volumeAt(api, pod, '/data'));
    if (!(Number(data?.version) < Number(to))) return `the data is of version ${data?.version}`;
    const fails = Number(knob(pod, 'exit-code')) > 0;
    Object.assign(data, { isHalfUpgraded: fails, version: fails ? data.version : to });
    return undefined;
  }

  private async asClient(api: Api, pod: KubeObject, program: string, variables: Record<string, string>) {
    const { namespace } = pod.metadata;
    const { data } = [...this.servers.values()].find((one) => one.namespace === namespace) ?? {};
    if (!data) return 'no server is running';
    if (program === 'set-password') {
      const secrets = pod.spec.volumes.flatMap(({ secret }) => secret?.secretName ?? []);
      const found = await Promise.all(secrets.map((name) => persist(() => api.get('Secret', name, namespace))));
      const [old, next] = found.map((one) => atob(one?.data.password ?? ''));
      if (![old, next].includes(data.password)) return 'neither password is right';
      data.password = next;
      return undefined;
    }
    if (variables.POSTGRES_PASSWORD !== data.password) return 'the password is wrong';
    const [migration] = pod.spec.containers[0].args ?? [];
    if (program === 'create-tables') data.writes = [];
    else if (program === 'migrate' || !data.migrations.includes(migration)) data.migrations.push(migration);
    return undefined;
  }

  private write({ namespace, data }: Server): void {
    data.writes.push(++this.logOf(namespace).acknowledged);
  }

  private logOf(namespace: string) {
    if (!this.logs.has(namespace)) this.logs.set(namespace, { acknowledged: 0, refusals: [] });
    return this.logs.get(namespace);
  }
}
