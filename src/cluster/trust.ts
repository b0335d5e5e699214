import { readFile } from 'node:fs/promises';
import { rootCertificates } from 'node:tls';
import { brokenKubeconfig, bytesField, type KubeconfigEntry } from './kubeconfig.js';

/** Where Debian, Red Hat, SUSE, and Alpine or macOS keep the authorities that the system trusts. */
const SYSTEM_BUNDLES = [
  '/etc/ssl/certs/ca-certificates.crt',
  '/etc/pki/tls/certs/ca-bundle.crt',
  '/etc/ssl/ca-bundle.pem',
  '/etc/ssl/cert.pem',
];

/** The cluster's own authority, or else the system's, as for kubectl. By itself Node trusts only those that it ships. */
export async function authoritiesOf(cluster: KubeconfigEntry, env: NodeJS.ProcessEnv): Promise<string[]> {
  const own = (await bytesField(cluster, 'certificate-authority'))?.toString();
  if (own && !own.includes('-----BEGIN')) throw brokenKubeconfig(cluster.file, 'its certificate authority is not PEM');
  if (own) return [own];
  const files = [...(env.SSL_CERT_FILE ? [env.SSL_CERT_FILE] : SYSTEM_BUNDLES), env.NODE_EXTRA_CA_CERTS ?? []].flat();
  const bundles = await Promise.all(files.map((file) => readFile(file, 'utf8').catch(() => [])));
  return [...bundles.flat(), ...rootCertificates];
}
