// Work that every start of the command would otherwise repeat.
import { dirname } from 'node:path';
import { build } from 'esbuild';

/** A `*-validator.ts` exports `ajv`, and the `validate` that it compiled. The bundle gets only the compiled code. */
export const compiledSchemas = {
  name: 'compiled-schemas',
  setup({ onLoad }) {
    onLoad({ filter: /-validator\.ts$/ }, async ({ path }) => {
      const contents = `import standalone from 'ajv/dist/standalone';
        import { ajv, validate } from ${JSON.stringify(path)};
        export default standalone(ajv, validate);`;
      const stdin = { contents, resolveDir: dirname(path) };
      const { outputFiles } = await build({ stdin, bundle: true, format: 'esm', write: false });
      const compiled = await import(`data:text/javascript,${encodeURIComponent(outputFiles[0].text)}`);
      return { contents: compiled.default };
    });
  },
};

/** What the Kubernetes client imports in order to read a kubeconfig and send requests. gateplan does both itself. */
const UNUSED = {
  'js-yaml': 'export default {}',
  'node-fetch': 'export let Headers',
  'socks-proxy-agent': 'export let SocksProxyAgent',
  './gen/index.js': 'export let createConfiguration, ServerConfiguration',
};

export const credentialsOnly = {
  name: 'credentials-only',
  setup({ onResolve, onLoad }) {
    onResolve({ filter: /./ }, ({ path, importer }) =>
      path in UNUSED && /client-node.dist.config\.js$/.test(importer) ? { path, namespace: 'unused' } : undefined,
    );
    onLoad({ filter: /./, namespace: 'unused' }, ({ path }) => ({ contents: UNUSED[path] }));
  },
};
