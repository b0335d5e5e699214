import { existsSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { isIPv6 } from 'node:net';
import { join } from 'node:path';
import { GateplanError } from '../base/problem.js';
import {
  brokenKubeconfig,
  type Kubeconfig,
  type KubeconfigEntry,
  type KubeconfigOptions,
  loadKubeconfig,
  textField,
} from './kubeconfig.js';

export interface EndpointOptions extends KubeconfigOptions {
  context?: string;
  /** Where a pod's service account is mounted. */
  serviceAccountDir?: string;
}

/** A resolved context: which server to speak to, and as whom. */
export interface Endpoint {
  context: string;
  server: URL;
  namespace: string;
  cluster: KubeconfigEntry;
  user: KubeconfigEntry;
}

const IN_CLUSTER = 'in-cluster';
const SERVICE_ACCOUNT_DIR = '/var/run/secrets/kubernetes.io/serviceaccount';

export async function findEndpoint(options: EndpointOptions): Promise<Endpoint> {
  const config = await loadKubeconfig(options);
  if (config.found.length > 0) return fromContext(config, options.context || config.currentContext);
  const inCluster = await fromServiceAccount(options);
  if (!inCluster) throw noKubeconfig(config.searched);
  if (options.context && options.context !== IN_CLUSTER) throw unknownContext(options.context, [IN_CLUSTER]);
  return inCluster;
}

/** The names that `connect` accepts as a context, sorted. Empty when there is no kubeconfig. */
export async function kubeconfigContexts(options: EndpointOptions = {}): Promise<string[]> {
  const config = await loadKubeconfig(options);
  if (config.found.length > 0) return [...config.contexts.keys()].sort();
  return (await fromServiceAccount(options)) ? [IN_CLUSTER] : [];
}

function fromContext(config: Kubeconfig, name: string | undefined): Endpoint {
  if (config.contexts.size === 0) throw noKubeconfig(config.found, 'There is no context in');
  const context = name === undefined ? undefined : config.contexts.get(name);
  if (name === undefined || !context) throw unknownContext(name, [...config.contexts.keys()].sort());
  const cluster = config.clusters.get(textField(context, 'cluster') ?? '');
  if (!cluster) throw brokenKubeconfig(context.file, `the cluster of context "${name}" is not defined`);
  const userName = textField(context, 'user');
  const user = userName ? config.users.get(userName) : { file: context.file, fields: {} };
  if (!user) throw brokenKubeconfig(context.file, `the user of context "${name}" is not defined`);
  const namespace = textField(context, 'namespace') ?? 'default';
  return { context: name, server: serverOf(cluster, name), namespace, cluster, user };
}

function serverOf(cluster: KubeconfigEntry, context: string): URL {
  const server = textField(cluster, 'server') ?? '';
  const url = URL.parse(server.includes('://') ? server : `https://${server}`);
  if (url?.protocol === 'https:' || url?.protocol === 'http:') return url;
  throw brokenKubeconfig(cluster.file, `the cluster of context "${context}" has no valid "server" address`);
}

async function fromServiceAccount(options: EndpointOptions): Promise<Endpoint | undefined> {
  const { env = process.env, serviceAccountDir = SERVICE_ACCOUNT_DIR } = options;
  // A mistyped path must not send a deploy to whichever cluster the CI runner happens to live in.
  if (options.kubeconfig !== undefined || env.KUBECONFIG) return undefined;
  const { KUBERNETES_SERVICE_HOST: host, KUBERNETES_SERVICE_PORT: port } = env;
  const file = join(serviceAccountDir, 'token');
  const server = host && port && URL.parse(`https://${isIPv6(host) ? `[${host}]` : host}:${port}`);
  if (!server || !existsSync(file)) return undefined;
  const mounted = await readFile(join(serviceAccountDir, 'namespace'), 'utf8').catch(() => '');
  return {
    context: IN_CLUSTER,
    server,
    namespace: env.POD_NAMESPACE || mounted.trim() || 'default',
    cluster: { file, fields: { 'certificate-authority': 'ca.crt' } },
    user: { file, fields: { tokenFile: 'token' } },
  };
}

/** The server's address for people to read, without any password in it. */
export function addressOf({ server }: Endpoint): string {
  return server.origin + server.pathname.replace(/\/+$/, '');
}

function noKubeconfig(files: string[], lead = 'There is no kubeconfig at'): GateplanError {
  // A common slip in CI is to put the file's content, credentials and all, where its path belongs.
  const isContent = files.some((file) => /[\n{]|[\w+=]{100}/.test(file));
  let message = files.length > 0 ? `${lead} ${files.join(' or ')}.` : 'There is no kubeconfig.';
  if (isContent) message = "The kubeconfig's path seems to be the content of a file, not the name of one.";
  return new GateplanError({
    code: 'no-kubeconfig',
    message,
    next: 'Name a kubeconfig file with --kubeconfig or KUBECONFIG, or put one at ~/.kube/config.',
  });
}

function unknownContext(name: string | undefined, known: string[]): GateplanError {
  return new GateplanError({
    code: 'unknown-context',
    message: name ? `There is no context named "${name}".` : 'The kubeconfig has no current context.',
    next: `Choose one with --context, or with "context" in gateplan.yaml: ${known.join(', ')}.`,
  });
}
