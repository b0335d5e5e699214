import { writeFileSync } from 'node:fs';
import { stringify } from 'yaml';

export interface Login {
  context: string;
  server: string;
  cert: string;
  token: string;
  namespace?: string;
}

/** Writes a kubeconfig whose current context is the first login, and returns its path. */
export function writeKubeconfig(path: string, logins: Login[]): string {
  const config = {
    apiVersion: 'v1',
    kind: 'Config',
    'current-context': logins[0]?.context,
    clusters: logins.map(({ context, server, cert }) => ({
      name: context,
      cluster: { server, 'certificate-authority-data': Buffer.from(cert).toString('base64') },
    })),
    contexts: logins.map(({ context, namespace }) => ({
      name: context,
      context: { cluster: context, user: context, namespace },
    })),
    users: logins.map(({ context, token }) => ({ name: context, user: { token } })),
  };
  writeFileSync(path, stringify(config, { lineWidth: 0 }), { mode: 0o600 });
  return path;
}
