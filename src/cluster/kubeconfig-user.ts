import { readFile } from 'node:fs/promises';
import type { RequestOptions } from 'node:https';
import { GateplanError } from '../kube/problem.js';
import type { Identity } from './credentials.js';
import { brokenKubeconfig, bytesField, type Entry, mappingField, pathField, textField } from './kubeconfig.js';

// Projected tokens rotate on disk, and an auth provider's expire.
const REREAD_MS = 60_000;

/** The credentials that a kubeconfig's user holds, or gets from an auth provider. The one use of client-node. */
export async function readUser(entry: Entry): Promise<Identity> {
  const provider = mappingField(entry, 'auth-provider');
  const user = {
    name: 'user',
    token: await tokenOf(entry),
    certData: (await bytesField(entry, 'client-certificate'))?.toString('base64'),
    keyData: (await bytesField(entry, 'client-key'))?.toString('base64'),
    username: textField(entry, 'username'),
    password: textField(entry, 'password') ?? '',
    authProvider: provider?.fields,
  };
  const { KubeConfig } = await import('@kubernetes/client-node/dist/config.js');
  const config = new KubeConfig();
  // With no cluster, it has no say in addresses, proxies or whom to trust.
  config.loadFromOptions({
    clusters: [],
    users: [user],
    contexts: [{ name: 'context', user: user.name }],
    currentContext: 'context',
  });
  const options: RequestOptions & { headers: Record<string, string> } = { headers: {} };
  try {
    await config.applyToHTTPSOptions(options);
  } catch {
    throw new GateplanError({
      code: 'unauthorized',
      message: `The auth-provider in ${entry.file} could not renew its token.`,
      next: 'Sign in to the cluster again.',
    });
  }
  const basic = options.auth ? `Basic ${Buffer.from(options.auth).toString('base64')}` : undefined;
  return {
    authorization: options.headers.Authorization ?? basic,
    cert: options.cert?.toString(),
    key: options.key?.toString(),
    expires: provider || entry.fields.tokenFile ? Date.now() + REREAD_MS : Number.POSITIVE_INFINITY,
  };
}

async function tokenOf(entry: Entry): Promise<string | undefined> {
  const inline = textField(entry, 'token')?.trim();
  const path = pathField(entry, 'tokenFile');
  if (!path) return inline;
  const token = (await readFile(path, 'utf8').catch(() => '')).trim() || inline;
  if (!token) throw brokenKubeconfig(entry.file, 'the file that its "tokenFile" names is empty or cannot be read');
  return token;
}
