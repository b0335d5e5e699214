import type { OutgoingHttpHeaders } from 'node:http';
import { createSecureContext, type SecureContext } from 'node:tls';
import type { PluginContext } from './exec-plugin.js';
import { brokenKubeconfig, type KubeconfigEntry, mappingField, textField, textsField } from './kubeconfig.js';
import { type Identity, signIn } from './sign-in.js';
import { authoritiesOf } from './trust.js';

/** An identity, made ready to send. */
export interface Credential extends Identity {
  headers: OutgoingHttpHeaders;
  /** The same object for as long as the certificate is the same. */
  secureContext?: SecureContext;
}

/** Keeps one credential, and renews it once for all the requests that find it expired or rejected. */
export class Credentials {
  private latest?: Credential;
  private renewal?: Promise<Credential>;

  constructor(
    private readonly context: PluginContext,
    private readonly onCredential?: (secret: string) => void,
  ) {}

  current(): Credential | Promise<Credential> {
    if (this.latest && Date.now() < this.latest.expires) return this.latest;
    this.renewal ??= this.renew().finally(() => {
      this.renewal = undefined;
    });
    return this.renewal;
  }

  reject(credential: Credential): void {
    credential.expires = 0;
  }

  private async renew(): Promise<Credential> {
    const { user, server } = this.context.endpoint;
    const headers = impersonationHeaders(user);
    // Like kubectl, send no credential in the clear.
    if (server.protocol === 'http:') {
      this.latest = { headers, expires: Number.POSITIVE_INFINITY };
      return this.latest;
    }
    const identity = await signIn(this.context);
    if (identity.authorization) {
      this.onCredential?.(identity.authorization.replace(/^\w+ /, ''));
      headers.authorization = headerValue(identity.authorization, user, 'its token');
    }
    const unchanged = this.latest?.cert === identity.cert ? this.latest?.secureContext : undefined;
    this.latest = { ...identity, headers, secureContext: unchanged ?? (await this.secureContextFor(identity)) };
    return this.latest;
  }

  private async secureContextFor({ cert, key }: Identity): Promise<SecureContext> {
    const { cluster, user } = this.context.endpoint;
    const ca = await authoritiesOf(cluster, this.context.env);
    if (cert && !key) throw brokenKubeconfig(user.file, 'its client certificate has no key');
    try {
      // kubectl also takes an intermediate certificate as its authority.
      return createSecureContext({ ca, cert, key, allowPartialTrustChain: true });
    } catch {
      throw brokenKubeconfig(user.file, 'its client certificate and key are damaged, or do not belong together');
    }
  }
}

function impersonationHeaders(user: KubeconfigEntry): OutgoingHttpHeaders {
  const headers: OutgoingHttpHeaders = {};
  const add = (name: string, values: (string | undefined)[]): void => {
    const given = values.flatMap((value) => (value ? [headerValue(value, user, 'a name to impersonate')] : []));
    if (given.length > 0) headers[`impersonate-${name}`] = given;
  };
  add('user', [textField(user, 'as')]);
  add('uid', [textField(user, 'as-uid')]);
  add('group', textsField(user, 'as-groups'));
  const extra = mappingField(user, 'as-user-extra') ?? { file: user.file, fields: {} };
  for (const key of Object.keys(extra.fields)) add(`extra-${encodeURIComponent(key)}`, textsField(extra, key));
  return headers;
}

/** Node writes headers as Latin-1, and the server reads them as UTF-8. */
function headerValue(text: string, user: KubeconfigEntry, what: string): string {
  if (/\p{Cc}/u.test(text)) throw brokenKubeconfig(user.file, `${what} has a line break or control character in it`);
  return Buffer.from(text).toString('latin1');
}
