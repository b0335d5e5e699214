// The real Argo CD, without its API server: the application controller, the repo server and Redis. The CRDs are our own.
import { createConnection } from 'node:net';
import { join } from 'node:path';
import type { KubeObject } from '../lab/api.js';
import type { Lab } from '../lab/lab.js';
import { configMap, crd, merge, namespace, secret } from '../lab/manifests.js';
import { installCrds } from '../lab/operators/reconcile.js';
import { rendererPath } from '../lab/renderers.js';
import { inScratch, launch } from './daemons.js';
import { argoCdPrefix } from './programs.js';

export const APPLICATION = 'Application.argoproj.io';
export const ARGOCD = 'argocd';

export function argoDefinitionOf(kind: string): KubeObject {
  const definition = crd('argoproj.io', kind, { status: false });
  return merge(definition, { spec: { versions: [{ ...definition.spec.versions[0], name: 'v1alpha1' }] } });
}

const listens = (port: number) => () =>
  new Promise((resolve, reject) => {
    const socket = createConnection(port, '127.0.0.1', () => resolve(socket.destroy())).on('error', reject);
  });

export async function startArgoCd({ api, kubeconfig }: Lab): Promise<void> {
  await installCrds(api, ['Application', 'AppProject', 'ApplicationSet'].map(argoDefinitionOf));
  await api.create(namespace(ARGOCD));
  const metadata = { namespace: ARGOCD, labels: { 'app.kubernetes.io/part-of': 'argocd' } };
  const anywhere = { sourceRepos: ['*'], destinations: [{ server: '*', namespace: '*' }] };
  await api.create(configMap('argocd-cm', {}, { metadata }));
  await api.create(secret('argocd-secret', { 'server.secretkey': 'lab' }, { metadata }));
  await api.create({
    apiVersion: 'argoproj.io/v1alpha1',
    kind: 'AppProject',
    metadata: { ...metadata, name: 'default' },
    spec: anywhere,
  });

  const bin = join(await argoCdPrefix(), 'bin');
  const env = [
    `PATH=${await rendererPath({ helm: 3 })}`,
    `HOME=${inScratch()}`,
    `TMPDIR=${inScratch()}`,
    `KUBECONFIG=${kubeconfig}`,
    'ARGOCD_FAKE_IN_CLUSTER=true',
    'ARGOCD_GPG_ENABLED=false',
    `ARGOCD_PLUGINSOCKFILEPATH=${inScratch()}`,
  ];
  const server = (name: string, port: number, ...flags: string[]) =>
    launch(
      name,
      ['env', ...env, `ARGOCD_BINARY_NAME=${name}`, join(bin, 'argocd'), '--redis=127.0.0.1:6379', ...flags],
      listens(port),
    );
  await launch('redis', [join(bin, 'redis-server'), '--bind', '127.0.0.1', '--save', ''], listens(6379));
  await Promise.all([
    server('argocd-repo-server', 8081, '--address=127.0.0.1', '--disable-tls', '--revision-cache-expiration=1s'),
    server(
      'argocd-application-controller',
      8082,
      `--namespace=${ARGOCD}`,
      '--repo-server=127.0.0.1:8081',
      '--repo-server-plaintext',
    ),
  ]);
}
