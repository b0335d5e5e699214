// Bundles the command and the library into dist/. Unbundled, the Kubernetes client alone takes 0.5 s to import.
import { execFileSync } from 'node:child_process';
import { cpSync, rmSync } from 'node:fs';
import { createRequire } from 'node:module';
import { resolve } from 'node:path';
import { parseArgs } from 'node:util';
import { build } from 'esbuild';
import { compiledSchemas, credentialsOnly } from './build-plugins.mjs';

const root = resolve(import.meta.dirname, '..');
const { values } = parseArgs({
  options: { types: { type: 'boolean' }, outdir: { type: 'string', default: resolve(root, 'dist') } },
});

rmSync(values.outdir, { recursive: true, force: true });
await build({
  absWorkingDir: root,
  entryPoints: { gateplan: 'src/cli/main.ts', cli: 'src/cli/run.ts', index: 'src/index.ts' },
  outdir: values.outdir,
  chunkNames: 'chunks/[name]-[hash]',
  bundle: true,
  splitting: true,
  format: 'esm',
  platform: 'node',
  target: 'node20.19',
  minifyWhitespace: true,
  minifySyntax: true,
  legalComments: 'linked',
  plugins: [compiledSchemas, credentialsOnly],
  logLevel: 'warning',
  // CommonJS dependencies require() Node's own modules.
  banner: {
    js: "import{createRequire as __requireFrom}from'node:module';const require=__requireFrom(import.meta.url);",
  },
});

cpSync(resolve(root, 'src/profiles'), resolve(values.outdir, 'profiles'), { recursive: true });

if (values.types) {
  const tsc = createRequire(import.meta.url).resolve('typescript/bin/tsc');
  execFileSync(process.execPath, [tsc, '--emitDeclarationOnly', '--noCheck'], { cwd: root, stdio: 'inherit' });
}
