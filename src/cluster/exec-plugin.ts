import { type ChildProcess, spawn } from 'node:child_process';
import { basename } from 'node:path';
import { Readable } from 'node:stream';
import { isatty } from 'node:tty';
import type { Credential, CredentialStatus } from '@kubernetes/client-node/dist/exec_auth.js';
import { GateplanError } from '../base/problem.js';
import { isJsonObject, type JsonObject } from '../kube/json.js';
import { addressOf, type Endpoint } from './endpoint.js';
import {
  brokenKubeconfig,
  bytesField,
  flagField,
  type KubeconfigEntry,
  pathField,
  textField,
  textsField,
} from './kubeconfig.js';

export interface PluginContext {
  endpoint: Endpoint;
  env: NodeJS.ProcessEnv;
  signal: AbortSignal;
  timeoutMs: number;
}

const SIGN_IN_MS = 300_000;
const SIGN_IN = 'Sign in with your provider again, and check that kubectl works with this context.';

/** What client-node 1.4.0 keeps private: how it starts a plugin, and the plugin's answer with its expiry. */
interface PluginRunner {
  execFn(): ChildProcess;
  getCredential(user: object): Promise<Credential>;
}

/** Gives client-node's runner what kubectl gives a plugin: its folder, KUBERNETES_EXEC_INFO, a terminal and a deadline. */
export async function runExecPlugin(exec: KubeconfigEntry, context: PluginContext): Promise<Partial<CredentialStatus>> {
  const named = textField(exec, 'command');
  if (!named) throw brokenKubeconfig(exec.file, 'its "exec" has no "command"');
  const command = basename(named) === named ? named : (pathField(exec, 'command') ?? named);
  const mode = textField(exec, 'interactiveMode');
  const interactive = mode !== 'Never' && isatty(0);
  if (mode === 'Always' && !interactive) {
    throw pluginFailed(command, 'needs a terminal', 'Run this in a terminal, or use credentials that need no prompt.');
  }
  const cluster = flagField(exec, 'provideClusterInfo') ? await clusterInfo(context.endpoint) : undefined;
  const info = { kind: 'ExecCredential', apiVersion: textField(exec, 'apiVersion'), spec: { cluster, interactive } };
  const env = { ...context.env, ...variablesOf(exec), KUBERNETES_EXEC_INFO: JSON.stringify(info) };
  const status = await run(command, exec, interactive, { ...context, env });
  if (status.token || (status.clientCertificateData && status.clientKeyData)) return status;
  throw pluginFailed(command, 'printed neither a token nor a certificate', SIGN_IN);
}

function variablesOf({ file, fields }: KubeconfigEntry): NodeJS.ProcessEnv {
  const variables = fields.env ?? [];
  if (!Array.isArray(variables) || !variables.every(isJsonObject)) {
    throw brokenKubeconfig(file, 'the "env" of its "exec" is not a list of names and values');
  }
  return Object.fromEntries(variables.map(({ name, value }) => [name, String(value ?? '')]));
}

async function clusterInfo(endpoint: Endpoint): Promise<JsonObject> {
  const { cluster } = endpoint;
  const extensions = Array.isArray(cluster.fields.extensions) ? cluster.fields.extensions.filter(isJsonObject) : [];
  return {
    server: addressOf(endpoint),
    'tls-server-name': textField(cluster, 'tls-server-name'),
    'insecure-skip-tls-verify': flagField(cluster, 'insecure-skip-tls-verify') || undefined,
    'certificate-authority-data': (await bytesField(cluster, 'certificate-authority'))?.toString('base64'),
    'proxy-url': textField(cluster, 'proxy-url'),
    config: extensions.find(({ name }) => name === 'client.authentication.k8s.io/exec')?.extension ?? null,
  };
}

async function run(
  command: string,
  exec: KubeconfigEntry,
  interactive: boolean,
  { env, signal, ...context }: PluginContext,
): Promise<Partial<CredentialStatus>> {
  const { ExecAuth } = await import('@kubernetes/client-node/dist/exec_auth.js');
  signal.throwIfAborted();
  const timeout = interactive ? SIGN_IN_MS : context.timeoutMs;
  const child = spawn(command, textsField(exec, 'args'), {
    env,
    signal,
    timeout,
    killSignal: 'SIGKILL',
    // A plugin prompts on stderr.
    stdio: interactive ? ['inherit', 'pipe', 'inherit'] : ['ignore', 'pipe', 'pipe'],
  });
  // The runner listens there in any case.
  child.stderr ??= Readable.from([]);
  // After a kill, what the plugin started must not keep us waiting.
  child.on('exit', () => child.killed && [child.stdout, child.stderr].map((stream) => stream?.destroy()));
  const runner = Object.assign(new ExecAuth() as unknown as PluginRunner, { execFn: () => child });
  try {
    return (await runner.getCredential({ exec: { command } })).status ?? {};
  } catch (error) {
    signal.throwIfAborted();
    // The parser's error would quote what it printed.
    if (child.exitCode === 0) return {};
    const { code, message } = error as NodeJS.ErrnoException;
    const installHint = textField(exec, 'installHint')?.trim() ?? 'Install it, or put its folder on PATH.';
    if (code)
      throw pluginFailed(command, code === 'ENOENT' ? 'was not found' : `could not start (${code})`, installHint);
    const end = child.signalCode ? `was ended by ${child.signalCode}` : `exited with status ${child.exitCode}`;
    const what = child.killed ? `did not finish within ${timeout / 1000} s` : end;
    throw pluginFailed(command, [what, message.trim().slice(-1000)].filter(Boolean).join(': '), SIGN_IN);
  }
}

function pluginFailed(command: string, what: string, next: string): GateplanError {
  const message = `The credential plugin ${command} ${what.replace(/\.$/, '')}.`;
  return new GateplanError({ code: 'credential-plugin', message, next });
}
