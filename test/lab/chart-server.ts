// A stand-in for a chart repository and for an OCI registry, on loopback, with one chart in each.
import { createHash } from 'node:crypto';
import { createServer } from 'node:http';
import { listen } from './ports.js';

const digestOf = (content: Buffer): string => `sha256:${createHash('sha256').update(content).digest('hex')}`;

export async function serveChart(name: string, version: string, archive: Buffer) {
  const about = { apiVersion: 'v2', name, version };
  const config = Buffer.from(JSON.stringify(about));
  const blob = (mediaType: string, content: Buffer) => ({ mediaType, digest: digestOf(content), size: content.length });
  const manifestType = 'application/vnd.oci.image.manifest.v1+json';
  const manifest = Buffer.from(
    JSON.stringify({
      schemaVersion: 2,
      mediaType: manifestType,
      config: blob('application/vnd.cncf.helm.config.v1+json', config),
      layers: [blob('application/vnd.cncf.helm.chart.content.v1.tar+gzip', archive)],
    }),
  );
  const index = { apiVersion: 'v1', entries: { [name]: [{ ...about, urls: [`${name}-${version}.tgz`] }] } };
  const files: Record<string, Buffer> = {
    '/index.yaml': Buffer.from(JSON.stringify(index)),
    [`/${name}-${version}.tgz`]: archive,
    [`/v2/charts/${name}/manifests/${version}`]: manifest,
    [`/v2/charts/${name}/manifests/${digestOf(manifest)}`]: manifest,
    [`/v2/charts/${name}/blobs/${digestOf(config)}`]: config,
    [`/v2/charts/${name}/blobs/${digestOf(archive)}`]: archive,
  };
  const server = createServer(({ url = '' }, response) => {
    const content = files[url];
    if (!content) return void response.writeHead(404).end();
    const type = content === manifest ? manifestType : 'application/octet-stream';
    const headers = {
      'content-type': type,
      'content-length': content.length,
      'docker-content-digest': digestOf(content),
    };
    response.writeHead(200, headers).end(content);
  });
  const host = `127.0.0.1:${await listen(server)}`;
  return { repo: `http://${host}`, registry: `oci://${host}/charts`, close: () => void server.close() };
}
