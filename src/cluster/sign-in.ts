// client-node loads a user's credentials. This hands it the user as kubectl would read it, where the two differ.
import { existsSync } from 'node:fs';
import type { RequestOptions } from 'node:https';
import type { User } from '@kubernetes/client-node/dist/config_types.js';
import { GateplanError } from '../base/problem.js';
import { type PluginContext, runExecPlugin } from './exec-plugin.js';
import { brokenKubeconfig, type KubeconfigEntry, mappingField, pathField, textField } from './kubeconfig.js';

/** The credentials that are valid until `expires` (epoch milliseconds). */
export interface Identity {
  authorization?: string;
  cert?: string;
  key?: string;
  expires: number;
}

// As in kubectl, any of these fields is used in place of a plugin.
const STATIC_FIELDS = ['token', 'tokenFile', 'username', 'client-certificate', 'client-certificate-data'];
// Projected tokens rotate on disk, and an auth provider's expire.
const REREAD_MS = 60_000;
const EXPIRY_MARGIN_MS = 10_000;

export async function signIn(context: PluginContext): Promise<Identity> {
  const { user: entry } = context.endpoint;
  const exec = STATIC_FIELDS.some((field) => entry.fields[field]) ? undefined : mappingField(entry, 'exec');
  if (exec) {
    const {
      token,
      clientCertificateData: cert,
      clientKeyData: key,
      expirationTimestamp,
    } = await runExecPlugin(exec, context);
    return {
      authorization: token ? `Bearer ${token}`.trim() : undefined,
      cert,
      key,
      expires: renewalTime(expirationTimestamp),
    };
  }

  const user = userOf(entry);
  const { headers, auth, cert, key } = await load(user).catch(({ code, path }: NodeJS.ErrnoException) => {
    throw path ? brokenKubeconfig(entry.file, `the file ${path} cannot be read (${code})`) : notRenewed(entry);
  });
  const bearer = headers.Authorization?.trim();
  return {
    authorization: bearer ?? (auth ? `Basic ${Buffer.from(auth).toString('base64')}` : undefined),
    cert: cert?.toString(),
    key: key?.toString(),
    expires: user.authProvider ? Date.now() + REREAD_MS : Number.POSITIVE_INFINITY,
  };
}

function renewalTime(expiry = ''): number {
  const lifetime = Date.parse(expiry) - Date.now();
  // A skewed clock makes every credential look expired; that must not start a process for each request.
  const usable = Math.max(lifetime - EXPIRY_MARGIN_MS, lifetime / 2, 1000);
  return Number.isNaN(usable) ? Number.POSITIVE_INFINITY : Date.now() + usable;
}

async function load(user: User): Promise<RequestOptions & { headers: Record<string, string> }> {
  const { KubeConfig } = await import('@kubernetes/client-node/dist/config.js');
  const config = new KubeConfig();
  // client-node is given no cluster, so it has no say in addresses, proxies or whom to trust.
  config.loadFromOptions({
    clusters: [],
    users: [user],
    contexts: [{ name: 'context', user: user.name }],
    currentContext: 'context',
  });
  const options = { headers: {} };
  await config.applyToHTTPSOptions(options);
  return options;
}

/** Paths are relative to the kubeconfig, data comes before a file, and a token's file before the token. */
function userOf(entry: KubeconfigEntry): User {
  const [certData, keyData] = ['client-certificate-data', 'client-key-data'].map((key) => textField(entry, key));
  const tokenFile = pathField(entry, 'tokenFile');
  const readsFile = tokenFile !== undefined && (existsSync(tokenFile) || !entry.fields.token);
  return {
    name: 'user',
    certData,
    keyData,
    certFile: certData ? undefined : pathField(entry, 'client-certificate'),
    keyFile: keyData ? undefined : pathField(entry, 'client-key'),
    token: readsFile ? undefined : textField(entry, 'token')?.trim(),
    username: textField(entry, 'username'),
    password: textField(entry, 'password') ?? '',
    authProvider: readsFile ? { name: 'tokenFile', config: { tokenFile } } : authProviderOf(entry),
  };
}

/** Returns the same object each time, since client-node keeps a renewed token in it. */
function authProviderOf(entry: KubeconfigEntry): object | undefined {
  const provider = mappingField(entry, 'auth-provider');
  const config: Record<string, unknown> | undefined = provider && mappingField(provider, 'config')?.fields;
  // client-node passes the issuer on unchanged, to a library that takes no string.
  if (config?.['idp-issuer-url']) config['idp-issuer-url'] = URL.parse(String(config['idp-issuer-url']));
  return provider?.fields;
}

function notRenewed({ file }: KubeconfigEntry): GateplanError {
  return new GateplanError({
    code: 'unauthorized',
    message: `The auth-provider in ${file} could not renew its token.`,
    next: 'Run any kubectl command with this context, which renews it in the file. If that fails too, sign in again.',
  });
}
